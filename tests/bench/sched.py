"""The benchmarks of the scheduler's data."""
import os
import subprocess
from contextlib import contextmanager
from functools import partial
from typing import Iterator

from .rig import TIMEOUT_S, Command, Recording, Rig, require

ROUNDS = 5000
SWITCHES = 20 * 2 * ROUNDS
ALL_BUT_SCHED = "sample,regions,mpi,cuda,openmp,node"
BARE_RECORDS = {"whole": "the same records with no perfd", "timed": "with only their time",
                "empty": "with nothing in them"}
# Root without these is like any other user, and can still read the build.
UNPRIVILEGED = ["setpriv", "--bounding-set=-bpf,-perfmon,-sys_admin"]


@contextmanager
def idle_job(rig: Rig, without: str) -> Iterator[None]:
    """While it lasts, perfd watches a job that sleeps."""
    command = [rig.perfd_run, "-q", "--force", "-o", rig.folder / "idle.perfd", "--without",
               without, "--", "sh", "-c", "echo; read line"]
    with subprocess.Popen([str(word) for word in command], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as job:
        assert job.stdout
        job.stdout.readline()
        yield
        job.communicate(b"\n", TIMEOUT_S)


def switches(rig: Rig) -> None:
    """Context switches between two threads on one CPU"""
    require(os.geteuid() == 0, "eBPF needs root")
    command = [rig.program("switches"), max(os.sched_getaffinity(0)), ROUNDS]
    daemon_s: dict[str, list[float]] = {}

    def record(state: str, without: str, before: Command = ()) -> float:
        path = rig.folder / "switches.perfd"
        recording = Recording(rig, path, rig.run(
            [*before, rig.perfd_run, "--force", "-o", path, "--without", without, "--", *command]))
        source = recording.row("sources", "source", "sched")
        require(source["state"] == state, f"sched is {source['state']}: {source['reason']}")
        # A record that finds no room costs less.
        if state != "off" and source["kept"] < 0.95 * SWITCHES:
            return float("inf")
        if without == ALL_BUT_SCHED:
            daemon_s.setdefault(state, []).append(recording.fact("perfd.daemon_cpu_s"))
        return recording.run.number

    def beside_job(without: str) -> float:
        with idle_job(rig, without):
            return rig.run(command).number

    def bare_records(fields: str) -> float:
        return rig.run([rig.program("records"), fields, *command]).number

    switch_ns = rig.interleave({
        "alone": lambda: rig.run(command).number,
        "bare": lambda: record("off", f"{ALL_BUT_SCHED},sched"),
        "bpf": lambda: record("on", ALL_BUT_SCHED),
        "outside, bare": lambda: beside_job(f"{ALL_BUT_SCHED},sched"),
        "outside": lambda: beside_job(ALL_BUT_SCHED),
        "records": lambda: record("fallback", ALL_BUT_SCHED, UNPRIVILEGED),
        "samples": lambda: record("off", "sched"),
        **{fields: partial(bare_records, fields) for fields in ("none", *BARE_RECORDS)},
    })

    def added_us(name: str, base: str) -> float:
        return (switch_ns[name] - switch_ns[base]) / 1000

    # Any perf event slows a switch, and perfd follows the job's tasks with one whatever is off.
    rig.show("a switch, without perfd", switch_ns["alone"] / 1000, "µs")
    rig.show("added to the job's, with every source off", added_us("bare", "alone"), "µs")
    rig.at_most("  on top of that, by eBPF", added_us("bpf", "bare"), "µs", 0.6)
    rig.at_most("  or by switch records", added_us("records", "bare"), "µs", 0.6)
    for fields, label in BARE_RECORDS.items():
        rig.show(f"    {label}", added_us(fields, "none"), "µs")
    rig.show("  or by the other sources", added_us("samples", "bare"), "µs")
    rig.show("added to anyone else's, with every source off", added_us("outside, bare", "alone"),
             "µs")
    rig.at_most("  on top of that, by eBPF", added_us("outside", "outside, bare"), "µs", 0.25)
    for state, name in ("on", "eBPF"), ("fallback", "switch records"):
        require(state in daemon_s, f"{name} lost switches in every round")
        rig.show(f"the daemon's CPU time per switch, with {name}",
                 1e6 * min(daemon_s[state]) / SWITCHES, "µs")
