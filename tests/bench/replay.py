"""One daemon on a node of 256 ranks, which replay what a rank of LAMMPS gives it."""
import tempfile
from dataclasses import dataclass

from . import lammps
from .rig import MIB, Rig, linking, require, tell_goal

RANKS = 256
RATE_HZ = 199
SECONDS = 8
ROUNDS_MAX = 2
# Two ranks exchange halos along one axis, and many along all three.
AXES = 3


@dataclass
class Replay:
    daemon_share: float
    daemon_bytes: float
    lost: int
    own_lost: int


def run_replay(rig: Rig, rate_hz: int, calls_per_s: int) -> Replay:
    program = rig.program("replay", *linking(rig.agent), "-fno-omit-frame-pointer",
                          "-l:liblammps.so.0")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        recording = rig.record(
            [program, lammps.melt_input(rig, lammps.STEPS), SECONDS, rate_hz, calls_per_s],
            LD_PRELOAD=rig.program("replay_cpus", "-shared", "-fPIC"), REPLAY_FOLDER=folder,
            OMPI_MCA_ess_singleton_isolated=1, OMPI_MCA_btl="self", OMPI_MCA_pml="ob1")
    share, reached_hz, samples, calls = map(float, recording.run.output.split())
    require(reached_hz >= 0.97 * rate_hz, f"the ranks made only {reached_hz} samples a second")
    counted = recording.row("mpi", "name", "MPI_Send")["calls"]
    require(abs(3 * counted - calls) <= 3 * RANKS, f"of {calls} calls, {counted} were sends")
    if rate_hz:
        top = recording.rows("hotspots")[0]
        require("PairLJCut" in top["name"], f"the replayed samples are mostly in {top['name']}")
    # The replay's own samples are in the recording too, and rank 0 also ran LAMMPS.
    kept = sum(row["samples"] for row in recording.rows("samples", "--rank", f"1-{RANKS - 1}")
               if any("lammps" in name.lower() for name in row["path"]))
    lost = {row["source"]: row["lost"] or 0 for row in recording.rows("sources")}
    # The kernel tells only of those own samples, which 256 processes get on one CPU all at once.
    own_lost = lost.pop("sample")
    require(kept <= samples, f"{kept} replayed samples were kept, of {samples}")
    return Replay(share, recording.fact("perfd.daemon_max_rss_bytes"),
                  round(samples) - kept + sum(lost.values()), own_lost)


def replay(rig: Rig) -> None:
    """One daemon at the defaults, for 256 ranks that replay LAMMPS's samples and MPI calls"""
    melt = lammps.record_melt(rig, lammps.STEPS)
    calls_per_s = round(AXES * melt.mpi_calls / melt.job_cpu_s)
    rounds = [(run_replay(rig, RATE_HZ, calls_per_s), run_replay(rig, 0, calls_per_s))
              for _ in range(min(rig.rounds, ROUNDS_MAX))]
    whole = min(sampled.daemon_share for sampled, _ in rounds)
    rest = min(unsampled.daemon_share for _, unsampled in rounds)
    rig.show("samples per second", RANKS * RATE_HZ, "")
    rig.show("MPI calls per second", RANKS * calls_per_s, "")
    rig.at_most("the daemon's share of a core", 100 * whole, "%", 50)
    rig.show("  with no samples", 100 * rest, "%")
    sample_us = 1e6 * (whole - rest) / (RANKS * RATE_HZ)
    rig.show("  so each sample takes", sample_us, "µs", tell_goal(5, sample_us <= 5))
    rig.at_most("replayed samples and events lost", sum(run.lost for run, _ in rounds), "", 0)
    rig.show("lost samples of the replay itself", sum(run.own_lost for run, _ in rounds), "")
    rig.show("its peak memory, with the kernel's buffers", rounds[0][0].daemon_bytes / MIB, "MiB")
