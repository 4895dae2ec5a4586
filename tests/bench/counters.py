"""What reading counters at each enter and leave costs."""
from .rig import Rig, linking, require

EVENTS = ["perf::PAGE-FAULTS", "perf::TASK-CLOCK", "perf::MINOR-FAULTS", "perf::MAJOR-FAULTS"]
READ_EVERY_CALL = ["--budget", "off", "--timeline", "off"]


def compare(rig: Rig, events: list[str]) -> None:
    program = rig.program("readings", "-Wl,--no-as-needed", "-lpapi", *linking(rig.agent))

    def counted() -> float:
        recording = rig.record([program], [*READ_EVERY_CALL, "--counters", ",".join(events)])
        recording.row("job", "key", "papi")
        require(not recording.row("counters", "name", events[0])["estimated"], "calls were skipped")
        return recording.run.number

    best = rig.interleave({
        "bare": lambda: rig.run([program, *events]).number,
        "plain": lambda: rig.record([program], READ_EVERY_CALL).run.number,
        "counted": counted,
    })
    reading_ns = (best["counted"] - best["plain"]) / 2
    what = f"{len(events)} event{'s' * (len(events) > 1)}"
    rig.show(f"a bare PAPI_read of {what}", best["bare"], "ns")
    rig.show(f"added to an enter or a leave by {what}", reading_ns, "ns")
    rig.at_most("as a multiple of PAPI_read", reading_ns / best["bare"], "x", 1.2)


def counters(rig: Rig) -> None:
    """A counter read in the agent, beside a bare PAPI_read"""
    compare(rig, EVENTS[:1])
    compare(rig, EVENTS)
