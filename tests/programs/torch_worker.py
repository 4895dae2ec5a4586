"""A rank that takes RANK + 1 steps, and has two children that load data, as a DataLoader does.

Usage: torch_worker.py LIBPERFD [fail-once]
"""
import ctypes
import multiprocessing
import os
import sys
import time

agent = ctypes.CDLL(sys.argv[1])


def work(name: bytes, cpu_s: float) -> None:
    end_s = time.process_time() + cpu_s
    agent.perfd_begin(name)
    while time.process_time() < end_s:
        pass
    agent.perfd_end(name)


if __name__ == "__main__":
    loaders = [multiprocessing.get_context("fork").Process(target=work, args=(b"load", 0.2)),
               multiprocessing.get_context("spawn").Process(target=work, args=(b"load", 0.2))]
    for loader in loaders:
        loader.start()
    for _ in range(int(os.environ["RANK"]) + 1):
        work(b"step", 0.01)
    for loader in loaders:
        loader.join()
    print("worker", os.environ["RANK"], os.getpid())
    sys.exit("fail-once" in sys.argv and os.environ["TORCHELASTIC_RESTART_COUNT"] == "0")
