"""Usage: training.py train|steady [profiled]. PyTorch work that prints lines of KEY VALUE."""
from __future__ import annotations

import importlib
import sys
import time
from typing import Any, Callable

torch: Any = importlib.import_module("torch")

STEPS = 20
KERNELS = 15000
KERNEL_S = 100e-6


def profile(work: Callable[[], None]) -> None:
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profiler:
        work()
        torch.cuda.synchronize()
    print("profiled", sum(row.count for row in profiler.key_averages() if "spin_kernel" in row.key))


def train(profiled: bool) -> None:
    """Each step has one kernel of a known name. The profiler starts halfway."""
    torch.manual_seed(1)
    model = torch.nn.Sequential(torch.nn.Linear(512, 1024), torch.nn.ReLU(),
                                torch.nn.Linear(1024, 1)).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    losses = []

    def half() -> None:
        for _ in range(STEPS // 2):
            with torch.cuda.nvtx.range("step"):
                batch = torch.randn(256, 512).cuda()
                loss = (model(batch) - batch[:, :1]).square().mean()
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
                torch.cuda._sleep(1000)
                losses.append(loss.item())

    half()
    if profiled:
        profile(half)
    else:
        half()
    print(f"steps {STEPS}\nloss {losses[-1]:.5f}")


def time_kernels(count: int, cycles: int) -> float:
    torch.cuda.synchronize()
    start_s = time.perf_counter()
    for _ in range(count):
        torch.cuda._sleep(cycles)
    torch.cuda.synchronize()
    return time.perf_counter() - start_s


def steady(profiled: bool) -> None:
    """PyTorch's own kernel waits for cycles, so the result is relative to their measured rate."""
    time_kernels(1, 500_000_000)
    cycle_s = time_kernels(1, 500_000_000) / 500_000_000
    cycles = round(KERNEL_S / cycle_s)

    def loop() -> None:
        time_kernels(1, cycles)
        print("loop_s", time_kernels(KERNELS, cycles))

    if profiled:
        profile(loop)
    else:
        loop()
    print("spin", KERNELS + 3)


if __name__ == "__main__":
    {"train": train, "steady": steady}[sys.argv[1]]("profiled" in sys.argv)
