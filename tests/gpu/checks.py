"""The checks. Each returns what it found, or raises Failed or Skipped."""
from __future__ import annotations

import json
import re
import shutil
import signal
from statistics import mean
from typing import Callable

from .rig import Recording, Rig, Skipped, require, require_equal

TIME_TOLERANCE = 0.02
SLOWDOWN_MAX = 0.02
FIXTURE_BYTES_MAX = 1 << 20
BUSY = "sm__cycles_active.avg.pct_of_peak_sustained_elapsed"
INTERVAL_S = 0.25
# What the source's reason says when the machine, and not perfd, is what stops the counters.
NO_COUNTERS_HERE = ("for administrators|(gives|has|are|samples) no counters|hides the counters|"
                    "holds the counters; end it|cannot sample (it|this architecture)|"
                    "cannot be sampled|does not know the chip|too old")

COPIES = {"in": "copy host to device", "out": "copy device to host",
          "within": "copy device to device", "pageable": "copy host to device, pageable",
          "set": "set"}


def require_launches(recording: Recording, kernel: str, place: str) -> None:
    row = recording.row("gpu-paths", "name", kernel)
    require_equal(f"launches of {kernel}", row["calls"], recording.count(kernel))
    require_equal(f"where {kernel} was launched", row["launched_from"], [place])


def launches(rig: Rig) -> str:
    """Exact counts of kernels from two threads, each under its NVTX range"""
    recording = rig.scenario("launches")
    require_launches(recording, "tick", "main thread")
    require_launches(recording, "tock", "other thread")
    return f"{recording.count('tick')} and {recording.count('tock')} launches"


def copies(rig: Rig) -> str:
    """Exact counts and bytes of copies in each direction, and of sets"""
    recording = rig.scenario("copies")
    for key, name in COPIES.items():
        row = recording.row("gpu", "name", name)
        require_equal(f"calls of '{name}'", row["calls"], recording.count(f"{key}_calls"))
        require_equal(f"bytes of '{name}'", row["bytes"], recording.count(f"{key}_bytes"))
    return f"{sum(recording.count(f'{key}_bytes') for key in COPIES)} bytes"


def graphs(rig: Rig) -> str:
    """Each kernel of each launch of a graph"""
    recording = rig.scenario("graphs")
    require_launches(recording, "node", "replay")
    require_equal("kernels from a graph", recording.row("gpu", "name", "node")["graph_calls"],
                  recording.count("node"))
    return f"{recording.count('node')} kernels"


def leak(rig: Rig) -> str:
    """Peaks of memory by range, and what was never freed"""
    recording = rig.scenario("leak")
    for name, leaked in ("tidy", 0), ("leaky", recording.count("leaked")):
        row = recording.row("memory", "path", [name])
        require_equal(f"peak of {name}", row["peak_bytes"], recording.count(f"{name}_peak"))
        require_equal(f"leak of {name}", row["leaked_bytes"], leaked)
    return f"{recording.count('leaked')} bytes leaked"


def timing(rig: Rig) -> str:
    """Kernel time within 2% of CUDA events"""
    recording = rig.scenario("timing")
    row = recording.row("gpu", "name", "spin")
    require_equal("launches of spin", row["calls"], recording.count("spin"))
    error = row["total_s"] / recording.number("events_s") - 1
    text = f"{row['total_s']:.6f} s, {error:+.2%} from CUDA events"
    require(abs(error) <= TIME_TOLERANCE, text)
    return text


def idle(rig: Rig) -> str:
    """Idle time, under the range that the host was in"""
    recording = rig.scenario("idle")
    row = recording.row("gpu", "kind", "idle")
    least_s, most_s = recording.number("least_s"), recording.number("most_s")
    require(least_s * (1 - TIME_TOLERANCE) <= row["total_s"] <= most_s,
            f"idle for {row['total_s']} s, not {least_s} to {most_s} s")
    require_equal("where the host was", row["launched_from"], ["think"])
    return f"{row['total_s']:.3f} s"


def killed(rig: Rig) -> str:
    """Exact counts from a job that is killed 3 s after its last kernel"""
    recording = rig.record([rig.workload, "killed"], status=-signal.SIGKILL).require_whole()
    require_launches(recording, "tick", "main thread")
    return f"{recording.count('tick')} launches"


def fixtures(rig: Rig) -> str:
    """CUPTI's buffers for a small job, kept with what they must hold"""
    folder = rig.folder / "fixtures"
    folder.mkdir()
    recording = rig.record([rig.workload, "sample"], PERFD_CUDA_KEEP=folder).require_whole()
    sizes = [path.stat().st_size for path in folder.iterdir()]
    require(0 < sum(sizes) <= FIXTURE_BYTES_MAX, f"the buffers have {sum(sizes)} bytes")
    (folder / "expected.json").write_text(json.dumps(
        {"printed": recording.printed, "gpu": recording.rows("gpu"),
         "memory": recording.rows("memory")}, indent=1))
    return f"{sum(sizes)} bytes in fixtures/"


def counter(rig: Rig) -> str:
    """A GPU counter that moves with load"""
    recording = rig.record([rig.workload, "load"], ["--gpu-counters", f"busy={BUSY}"])
    source = recording.source("gpu-counters")
    if source["state"] == "off" and re.search(NO_COUNTERS_HERE, source["reason"]):
        raise Skipped(source["reason"])
    require(source["state"] == "on", f"gpu-counters is {source['state']}: {source['reason']}")
    marks = {row["text"]: row["time_s"] for row in recording.rows("marks")}
    rows = recording.rows("counters", "--by", "time", "--interval", f"{INTERVAL_S}s")

    def level(start: str, end: str) -> float:
        """That of the busiest GPU, since the job uses only one."""
        inside = [row for row in rows if row["name"].endswith("busy") and
                  marks[start] + INTERVAL_S <= row["time_s"] <= marks[end] - 2 * INTERVAL_S]
        require(inside, f"there are no readings from the {start} phase")
        return float(max(mean(row["mean"] for row in inside if row["name"] == name)
                         for name in {row["name"] for row in inside}))

    at_rest, at_work = level("idle", "busy"), level("busy", "end")
    text = f"SMs active for {at_rest:.1f}% at rest and {at_work:.1f}% under load"
    require(at_rest < 20 and at_work > 60, text)
    return text


def count_spins(recording: Recording, *options: str) -> int:
    return sum(row["calls"] for row in recording.rows("gpu", *options)
               if re.search(r"\bspin(_kernel)?$", row["name"]))


def torch(rig: Rig) -> str:
    """A PyTorch training loop, with the same loss and its kernels under its ranges"""
    rig.need_torch()
    plain = rig.printed([*rig.training, "train"])
    recording = rig.record([*rig.training, "train"]).require_whole()
    steps = recording.count("steps")
    require_equal("the output", recording.printed, plain)
    require_equal("steps", recording.row("regions", "name", "step")["calls"], steps)
    require_equal("marked kernels in steps", count_spins(recording, "--region", "step"), steps)
    kernels = sum(row["calls"] for row in recording.rows("gpu") if row["kind"] == "kernel")
    require(kernels > 5 * steps, f"only {kernels} kernels in {steps} steps")
    return f"{kernels} kernels in {steps} steps"


def torch_profiler(rig: Rig) -> str:
    """The same with torch.profiler, which must see all that it sees without perfd"""
    rig.need_torch()
    plain = rig.printed([*rig.training, "train", "profiled"])
    if plain["profiled"] == "0":
        raise Skipped("torch.profiler sees no kernels here, even without perfd")
    recording = rig.record([*rig.training, "train", "profiled"])
    require_equal("the output", recording.printed, plain)
    source = recording.source("cuda")
    require(source["state"] == "fallback" and source["reason"],
            f"cuda should say that it stepped back, and is {source['state']}: {source['reason']}")
    require_equal("marked kernels before the profiler", count_spins(recording),
                  recording.count("steps") // 2)
    return f"the profiler saw {plain['profiled']} marked kernels; perfd says: {source['reason']}"


def compare(rig: Rig, command: list[object], peers: dict[str, list[object]], rounds: int) -> str:
    """Contenders take turns, and each counts with its best round."""
    def under_perfd() -> float:
        recording = rig.record(command).require_whole()
        require_equal("launches", count_spins(recording), recording.count("spin"))
        shutil.rmtree(recording.path)
        return recording.number("loop_s")

    results = [{"perfd": under_perfd(),
                **{name: float(rig.printed(words)["loop_s"])
                   for name, words in {"plain": command, **peers}.items()}} for _ in range(rounds)]
    best_s = {name: min(result[name] for result in results) for name in results[0]}
    slowdowns = {name: best_s[name] / best_s["plain"] - 1 for name in ("perfd", *peers)}
    text = ", ".join(f"{name} {slowdown:+.2%}" for name, slowdown in slowdowns.items())
    text += f" on {best_s['plain']:.3f} s"
    require(slowdowns["perfd"] <= SLOWDOWN_MAX, text)
    return text


def slowdown(rig: Rig) -> str:
    """At most 2% slowdown on kernels of 100 us, beside Nsight Systems if that is on PATH"""
    command: list[object] = [rig.workload, "steady"]
    peer = ["nsys", "profile", "--trace=cuda", "--force-overwrite=true", "-o", "nsys", *command]
    if shutil.which("nsys"):
        return compare(rig, command, {"Nsight Systems": peer}, 3)
    return compare(rig, command, {}, 3) + "; nsys is not on PATH"


def torch_slowdown(rig: Rig) -> str:
    """The same from PyTorch, beside its profiler"""
    rig.need_torch()
    command = [*rig.training, "steady"]
    return compare(rig, command, {"torch.profiler": [*command, "profiled"]}, 2)


CHECKS: dict[str, Callable[[Rig], str]] = {
    check.__name__.replace("_", "-"): check
    for check in (launches, copies, graphs, leak, timing, idle, killed, fixtures, counter, slowdown,
                  torch, torch_profiler, torch_slowdown)}
