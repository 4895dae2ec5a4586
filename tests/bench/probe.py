"""What --probe adds to a call, and to the start of a job."""
import os

from .rig import Rig, require

CALLS = 40000


def probe(rig: Rig) -> None:
    """A function that is counted and timed through --probe"""
    require(os.geteuid() == 0, "uprobes need root")
    program = rig.program("uprobes", "-fcf-protection=none")

    def probed_ns() -> float:
        recording = rig.record([program, CALLS, 0], ["--probe", "uprobes:probed"])
        row = recording.row("regions", "name", "probed")
        require(row["calls"] == CALLS and row["total_s"], f"its row is {row}")
        return recording.run.number

    best = rig.interleave({
        "alone": lambda: rig.run([program, CALLS, 0]).number,
        "bare": lambda: rig.run([program, CALLS, 1]).number,
        "probed": probed_ns,
        "start": lambda: rig.record(["true"]).run.wall_s,
        "probed start": lambda: rig.record(["true"], ["--probe", "libc:exit"]).run.wall_s,
    })
    rig.show("added to a call by --probe", (best["probed"] - best["alone"]) / 1000, "µs")
    rig.show("by a uprobe and a uretprobe that only count", (best["bare"] - best["alone"]) / 1000,
             "µs")
    rig.show("  ratio", (best["probed"] - best["alone"]) / (best["bare"] - best["alone"]), "×")
    rig.show("added to a whole run of `true`, for a probe in libc",
             1000 * (best["probed start"] - best["start"]), "ms")
