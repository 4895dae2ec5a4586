"""The benchmark of Python's perf map."""
from .rig import ROOT, Rig

SCRIPT = """
import time
def call(depth): return depth and call(depth - 1) + call(depth - 1)
start = time.thread_time_ns()
call(21)
print((time.thread_time_ns() - start) / 2**22)
"""


def python(rig: Rig) -> None:
    """A call of a Python function that does next to nothing, with and without its name"""
    own = ROOT / "build-python/bin/python3.12"
    command = [str(own) if own.exists() else own.name, "-c", SCRIPT]

    for name, value in rig.interleave({"alone": lambda: rig.run(command).number,
                                       "perfd": lambda: rig.record(command).run.number}).items():
        rig.show(name, value, "ns")
