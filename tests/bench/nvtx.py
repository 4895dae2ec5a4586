"""The benchmark of NVTX ranges."""
from .rig import ROOT, Rig

RANGES = 2_000_000


def nvtx(rig: Rig) -> None:
    """An NVTX range by its text, with the timeline on and nothing dropped"""
    folders = rig.run([ROOT / "scripts/find-cuda", "--includes"]).output.split()
    program = rig.program("ranges", *(f"-idirafter{folder}" for folder in folders))

    def time_range(spans: int) -> float:
        recording = rig.record([program, RANGES, spans], ["--lossless"])
        recording.require_events(2 * RANGES)
        return recording.run.number

    for name, value in rig.interleave({"push and pop": lambda: time_range(0),
                                       "start and end": lambda: time_range(1)}).items():
        rig.show(name, value, "ns")
