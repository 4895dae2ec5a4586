"""The benchmarks of instrumented functions."""
import shutil
from functools import partial

from .rig import INSTRUMENT, Command, Rig, require

TIMED_CALLS = 4_000_000
THINNED_CALLS = 40_000_000
TWIN_CALLS = 512 * 4096
TREE_ROUNDS = 10_000
TREE_CALLS = 1023
# On a virtual machine whole runs are half again as slow, about one in two.
REPEATS = 3


def time_stand_in(rig: Rig, hooks: str, calls: int) -> float:
    return rig.run([rig.program("calls", INSTRUMENT), calls],
                   LD_PRELOAD=rig.program(hooks, "-shared", "-fPIC")).number


def time_uftrace(rig: Rig) -> float:
    data = rig.folder / "uftrace.data"
    run = rig.run(["uftrace", "record", "--no-libcall", "--no-event", "-d", data,
                   rig.program("calls", INSTRUMENT), TIMED_CALLS])
    report = rig.run(["uftrace", "report", "-d", data, "-f", "call"])
    shutil.rmtree(data)
    require(str(TIMED_CALLS) in report.output.split(), "uftrace did not record every call")
    return run.number


def time_perfd(rig: Rig, calls: int, thinned: bool) -> float:
    options: Command = [] if thinned else ["--lossless"]
    recording = rig.record([rig.program("calls", INSTRUMENT), calls], options)
    row = recording.row("regions", "name", "empty")
    require(row["calls"] == calls, f"perfd counted {row['calls']} of {calls} calls")
    require(row["estimated"] == thinned, f"the calls were {'not ' if thinned else ''}thinned")
    if not thinned:
        recording.require_events(2 * calls)
    return recording.run.number


def timed(rig: Rig) -> None:
    """An enter and a leave, with the timeline on and nothing dropped"""
    call_ns = rig.interleave({
        "perfd": lambda: time_perfd(rig, TIMED_CALLS, thinned=False),
        "floor: two hooks that read the clock":
            lambda: time_stand_in(rig, "hooks_floor", TIMED_CALLS),
        "uftrace": lambda: time_uftrace(rig),
    }, REPEATS)
    for name, value in call_ns.items():
        rig.show(name, value, "ns")
    perfd, floor, uftrace = call_ns.values()
    rig.at_most("perfd / floor", perfd / floor, "x", 1.3, goal=1.1)
    rig.at_most("perfd / uftrace", perfd / uftrace, "x", 0.4)


def thinned(rig: Rig) -> None:
    """A thinned call, at the default budget"""
    call_ns = rig.interleave({
        "perfd": lambda: time_perfd(rig, THINNED_CALLS, thinned=True),
        "empty hooks": lambda: time_stand_in(rig, "hooks_empty", THINNED_CALLS),
        "uftrace": lambda: time_uftrace(rig),
    })
    for name, value in call_ns.items():
        rig.show(name, value, "ns")
    perfd, empty, uftrace = call_ns.values()
    rig.at_most("perfd / empty hooks", perfd / empty, "x", 2)
    rig.at_most("perfd / uftrace", 100 * perfd / uftrace, "%", 10)


def neighbours(rig: Rig) -> None:
    """An enter and a leave, while a second thread is busy in the same hooks (median batch)"""
    def time_beside(is_thread: bool, calls: int, options: Command) -> float:
        recording = rig.record([rig.program("neighbours", INSTRUMENT), calls, int(is_thread)],
                               options)
        counted = recording.row("regions", "name", "empty")["calls"]
        require(counted > 1.1 * calls, f"both together made only {counted} calls")
        return recording.run.number

    # A virtual machine's two CPUs are at times one core, so the peer must be just as busy.
    for what, calls, options in (("timed", TIMED_CALLS, ["--lossless"]),
                                 ("thinned", THINNED_CALLS, [])):
        process, thread = rig.interleave({
            "process": partial(time_beside, False, calls, options),
            "thread": partial(time_beside, True, calls, options)}, REPEATS).values()
        rig.show(f"{what}, beside another process", process, "ns")
        rig.show(f"{what}, beside another thread", thread, "ns")
        rig.at_most("  thread / process", thread / process, "x", 1.1)


def estimate_error(rig: Rig, cycle: int) -> tuple[float, float]:
    """Returns the time for which the job was kept from running, and the error in percent."""
    # The default budget would pay for timing every call of the slowest cycle.
    recording = rig.record([rig.program("twins", INSTRUMENT), TWIN_CALLS, cycle],
                           ["--budget", 0.5])
    row = recording.row("regions", "name", "measured")
    require(row["calls"] == TWIN_CALLS and row["estimated"], "the calls were not thinned")
    run = recording.run
    return run.wall_s - run.cpu_s, 100 * abs(float(row["total_s"]) * 1e9 / run.number - 1)


def accuracy(rig: Rig) -> None:
    """The error in a thinned function's time, against a twin with no hooks"""
    for cycle in 0, 2, 16, 256:
        what = f"one call in {cycle} takes 2000 ns" if cycle else "every call takes 200 ns"
        rounds = [estimate_error(rig, cycle) for _ in range(rig.rounds)]
        worst = max(error for _, error in rounds)
        # The round that counts is the least disturbed one, and not the luckiest.
        rig.at_most(f"{what} (worst round {worst:.1f}%)", min(rounds)[1], "%", 10)


def storing(rig: Rig) -> None:
    """The daemon, storing irregular calls on 1,023 paths"""
    events = 2 * TREE_ROUNDS * TREE_CALLS
    cpu_s, size_bytes = [], []
    for _ in range(rig.rounds):
        recording = rig.record([rig.program("tree", INSTRUMENT), 1, TREE_ROUNDS], ["--lossless"])
        recording.require_events(events)
        cpu_s.append(recording.fact("perfd.daemon_cpu_s"))
        size_bytes.append(recording.size_bytes())
    rig.at_least("events per second of its CPU time", events / min(cpu_s) / 1e6, "M", 50, goal=100)
    rig.at_most("size of an event", min(size_bytes) / events, "bytes", 3)
