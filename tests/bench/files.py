"""The benchmark of the I/O module."""
from .rig import Rig, require

CALLS = 1_000_000
OPENS = 50_000
ADDED_NS_MAX = 60


def added_ns(rig: Rig, call: str, count: int) -> float:
    command = [rig.program("transfers"), count, call]

    def recorded() -> float:
        recording = rig.record(command, ["--with", "io"])
        calls = recording.row("io", "file", "/dev/zero")["calls"]
        require(calls >= count, f"of {count} calls of {call}, perfd counted {calls}")
        return recording.run.number

    each_ns = rig.interleave({"plain": lambda: rig.run(command).number, "perfd": recorded})
    return each_ns["perfd"] - each_ns["plain"]


def io(rig: Rig) -> None:
    """What --with io adds to a call on /dev/zero, of up to 16 bytes"""
    for call in "write", "pread", "fwrite", "fprintf", "fputc":
        rig.at_most(call, added_ns(rig, call, CALLS), "ns", ADDED_NS_MAX)
    rig.show("open and close, with asking the kernel for the name", added_ns(rig, "open", OPENS),
             "ns")
