"""What --probe adds to a call, and to the start of a job."""
import os

from .rig import Rig, require

CALLS = 40000


def probe(rig: Rig) -> None:
    """A function that is counted and timed through --probe"""
    require(os.geteuid() == 0, "uprobes need root")
    require(os.uname().machine == "x86_64", "only x86-64 is timed")
    program = rig.program("uprobes")

    def probed_ns() -> float:
        recording = rig.record([program, CALLS, 0], ["--probe", "uprobes:probed"])
        row = recording.row("regions", "name", "probed")
        require(row["calls"] == CALLS and row["total_s"], f"its row is {row}")
        return recording.run.number

    best = rig.interleave({
        "alone": lambda: rig.run([program, CALLS, 0]).number,
        "uretprobe": lambda: rig.run([program, CALLS, 1]).number,
        "bare": lambda: rig.run([program, CALLS, 2]).number,
        "probed": probed_ns,
        "start": lambda: rig.record(["true"]).run.wall_s,
        "probed start": lambda: rig.record(["true"], ["--probe", "libc:exit"]).run.wall_s,
    })
    added_us = {name: (best[name] - best["alone"]) / 1000
                for name in ("probed", "bare", "uretprobe")}
    rig.show("added to a call by --probe", added_us["probed"], "µs")
    rig.show("by bare uprobes on the same instructions", added_us["bare"], "µs")
    rig.at_most("  ratio", added_us["probed"] / added_us["bare"], "x", 1.5)
    rig.show("by a bare uretprobe, which exceptions cannot pass", added_us["uretprobe"], "µs")
    rig.show("added to a whole run of `true`, for a probe in libc",
             1000 * (best["probed start"] - best["start"]), "ms")
