"""The benchmarks on LAMMPS: its melt example with 32,000 atoms, on two ranks."""
import re
from dataclasses import dataclass
from pathlib import Path

from .rig import INSTRUMENT, MIB, MPIRUN, Command, Rig, Run, require

EXAMPLE = Path("/usr/share/lammps/examples/melt/in.melt")
RANKS = 2
RING_MIB = 1
STEPS = 300
LONG_STEPS = 10 * STEPS
LONG_ROUNDS_MAX = 2
SPIN_MS = 1000
MESSAGES = 5000  # Few enough for the ring, so that none is cheap for being dropped.


def melt_input(rig: Rig, steps: int) -> Path:
    text = EXAMPLE.read_text().replace("0 10 0 10 0 10", "0 20 0 20 0 20")
    path = rig.folder / f"in.melt.{steps}"
    path.write_text(re.sub(r"(?m)^run\s+\d+", f"run {steps}", text))
    return path


def melt(rig: Rig, steps: int) -> Command:
    return [*MPIRUN, RANKS, "lmp", "-log", "none", "-in", melt_input(rig, steps)]


def perf(rig: Rig) -> None:
    """LAMMPS at 999 Hz, beside perf record --call-graph dwarf"""
    data = rig.folder / "perf.data"
    rig.run(["perf", "record", "--no-buildid-cache", "-e", "cpu-clock:u", "-F", 999,
             "--call-graph", "dwarf", "-o", data, "--", *melt(rig, STEPS)])
    recording = rig.record(melt(rig, STEPS), ["--rate", 999])
    recording.require_samples()
    rig.show("perf's recording", data.stat().st_size / MIB, "MiB")
    rig.show("perfd's recording", recording.size_bytes() / MIB, "MiB")
    rig.at_least("perf / perfd", data.stat().st_size / recording.size_bytes(), "x", 50)

    def time_perf(*options: str) -> float:
        return rig.run(["perf", "report", "--stdio", *options, "-i", data],
                       DEBUGINFOD_URLS="").wall_s

    report_s = rig.interleave({
        "perf report": time_perf,
        "perf report --no-inline": lambda: time_perf("--no-inline"),
        "perfd report": lambda: rig.run([rig.perfd, "report", recording.path]).wall_s,
    })
    data.unlink()
    for name, value in report_s.items():
        rig.show(name, 1000 * value, "ms")
    perf_s, no_inline_s, perfd_s = report_s.values()
    rig.at_least("perf / perfd", perf_s / perfd_s, "x", 20)
    # Most of perf's time goes into finding inlined functions, which perfd does while recording.
    rig.show("perf with --no-inline / perfd", no_inline_s / perfd_s, "x")


@dataclass
class Melt:
    job_cpu_s: float
    mpi_calls: int
    daemon_cpu_s: float
    daemon_bytes: float


def record_melt(rig: Rig, steps: int) -> Melt:
    recording = rig.record(melt(rig, steps))
    recording.require_samples()
    return Melt(sum(row["cpu_s"] or 0 for row in recording.rows("processes")),
                sum(row["calls"] for row in recording.rows("mpi")),
                recording.fact("perfd.daemon_cpu_s"), recording.fact("perfd.daemon_max_rss_bytes"))


def added_by_perfd(rig: Rig, command: Command, cpu_time: bool = False) -> float:
    """How much the number that the command prints, or its CPU time, grows under perfd-run."""
    def result(run: Run) -> float:
        return run.cpu_s if cpu_time else run.number

    least = rig.interleave({"plain": lambda: result(rig.run(command)),
                            "perfd": lambda: result(rig.record(command).run)})
    require(least["perfd"] > least["plain"],
            "the machine's noise hides what perfd adds; run it when idle, or with more --rounds")
    return least["perfd"] - least["plain"]


def overhead(rig: Rig) -> None:
    """LAMMPS at the defaults"""
    # The job's own time swings by far more than 1%, so each way to take time is measured alone.
    sampling = added_by_perfd(rig, [rig.program("gaps"), SPIN_MS])
    messages = rig.program("messages", compiler="mpicc.openmpi")
    call_s = added_by_perfd(rig, [*MPIRUN, 1, messages, MESSAGES]) / 1e9
    start_s = added_by_perfd(rig, [rig.program("calls", INSTRUMENT), 2], cpu_time=True)
    rig.show("taken by samples, from a spinning thread", 100 * sampling, "%")
    rig.show("taken by each MPI call", 1e9 * call_s, "ns")
    rig.show("taken by perfd-run and the agent's start, per rank", 1000 * start_s, "ms")

    peak_bytes = []
    for steps, rounds in (STEPS, rig.rounds), (LONG_STEPS, min(rig.rounds, LONG_ROUNDS_MAX)):
        melts = [record_melt(rig, steps) for _ in range(rounds)]
        job_s = min(run.job_cpu_s for run in melts)
        daemon_s = min(run.daemon_cpu_s for run in melts)
        taken_s = sampling * job_s + call_s * melts[0].mpi_calls + start_s * RANKS
        peak_bytes.append(max(run.daemon_bytes for run in melts))
        rig.show(f"{steps} steps: the job's CPU time", job_s, "s")
        rig.show("  the daemon's CPU time", 1000 * daemon_s, "ms")
        rig.show("  taken from the job", 1000 * taken_s, "ms")
        rig.at_most("  both / the job's", 100 * (daemon_s + taken_s) / job_s, "%", 1, goal=0.5)
        rig.at_most("  the daemon's peak memory", peak_bytes[-1] / MIB, "MiB", 100)
    # Only the long run writes to every page of the rings, and they count as the daemon's too.
    growth_mib = (peak_bytes[1] - peak_bytes[0]) / MIB
    rig.show("the daemon's growth from the short run to the long", growth_mib, "MiB")
    rig.at_most("  beyond the size of the rings", max(growth_mib - RANKS * RING_MIB, 0), "MiB", 1)
