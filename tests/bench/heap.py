"""The benchmark of the heap."""
from .rig import Rig, require

PAIRS = 2_000_000
DEPTHS = {"1 call below main": 1, "30 calls below main": 30}


def heap(rig: Rig) -> None:
    """A malloc and a free under --with heap, each with its stack"""
    program = rig.program("blocks")

    def time_recorded(depth: int) -> float:
        recording = rig.record([program, PAIRS, depth], ["--with", "heap"])
        counted = sum(row["allocations"] for row in recording.rows("memory")
                      if row["path"][-1].startswith("time_pairs"))
        require(counted == PAIRS, f"of {PAIRS} allocations, perfd counted {counted}")
        return recording.run.number

    for name, depth in DEPTHS.items():
        pair_ns = rig.interleave({
            "plain": lambda: rig.run([program, PAIRS, depth]).number,
            "off": lambda: rig.record([program, PAIRS, depth]).run.number,
            "on": lambda: time_recorded(depth),
        })
        rig.show(f"{name}, without perfd", pair_ns["plain"], "ns")
        rig.show("  under perfd, with the source off", pair_ns["off"], "ns")
        rig.at_most("  added by the source", pair_ns["on"] - pair_ns["plain"], "ns", 60)
