"""The benchmarks of the MPI wrappers and of the wait analysis."""
import json
import shutil
from dataclasses import dataclass
from pathlib import Path

from . import lammps, stencil
from .rig import Command, Recording, Rig, require

MPIRUN = [*lammps.MPIRUN, 2]
BATCHES = 400
TRIPS = 500
MESSAGES = 2 * BATCHES * TRIPS
CALLS = 2 * MESSAGES
# A virtual machine's cores are now near each other and now far apart, which triples the latency.
REPEATS = 4
KIB = 1024


def pingpong_command(rig: Rig) -> Command:
    return [rig.program("pingpong", compiler="mpicc.openmpi"), BATCHES, TRIPS]


def record_pingpong(rig: Rig) -> Recording:
    recording = rig.record([*MPIRUN, *pingpong_command(rig)], ["--lossless"])
    source = recording.row("sources", "source", "mpi")
    require(source["kept"] >= 3 * CALLS and not source["lost"], "perfd did not keep every call")
    return recording


def pingpong(rig: Rig) -> None:
    """An MPI call in a ping-pong, with every message in the timeline (median batch of a round)"""
    sizes_bytes = {}

    def time_perfd() -> float:
        recording = record_pingpong(rig)
        sizes_bytes["perfd"] = recording.size_bytes()
        return recording.run.number

    def time_eztrace() -> float:
        folder = rig.folder / "eztrace"
        folder.mkdir()
        run = rig.run([*MPIRUN, "eztrace", "-t", "openmpi", "-o", folder, *pingpong_command(rig)])
        sizes_bytes["EZTrace"] = sum(file.stat().st_size for file in folder.rglob("*"))
        shutil.rmtree(folder)
        require(sizes_bytes["EZTrace"] > CALLS, "EZTrace did not record every call")
        return run.number

    contenders = {
        "plain": lambda: rig.run([*MPIRUN, *pingpong_command(rig)]).number,
        "perfd": time_perfd,
        "EZTrace": time_eztrace,
    }
    plain, perfd, eztrace = rig.interleave(contenders, REPEATS).values()
    rig.show("latency with no tool", plain, "ns")
    # One way takes a send and a receive.
    rig.show("added to a call by perfd", (perfd - plain) / 2, "ns")
    rig.show("added to a call by EZTrace", (eztrace - plain) / 2, "ns")
    rig.at_most("perfd / EZTrace", 100 * (perfd - plain) / (eztrace - plain), "%", 33.3, goal=25)
    rig.show("size of a call with EZTrace", sizes_bytes["EZTrace"] / CALLS, "bytes")
    rig.at_most("size of a call with perfd", sizes_bytes["perfd"] / CALLS, "bytes", 10)


@dataclass
class Cost:
    cpu_s: float
    memory_bytes: int


def analyse(rig: Rig, path: Path, messages: int) -> Cost:
    costs = []
    for _ in range(rig.rounds):
        run = rig.run(["/usr/bin/time", "-f", "%M", "-o", "memory", rig.perfd, "report", path,
                       "--view", "waits", "--format", "json", "--limit", 10])
        matched = json.loads(run.output)["analysis"]["matched_messages"]
        require(matched == messages, f"the analysis matched {matched} of {messages} messages")
        costs.append(Cost(run.cpu_s, int((rig.folder / "memory").read_text()) * KIB))
    return min(costs, key=lambda cost: cost.cpu_s)


def analysis(rig: Rig) -> None:
    """The CPU time and memory of `perfd report --view waits`"""
    cost = analyse(rig, record_pingpong(rig).path, MESSAGES)
    rig.at_least("events per second, in a ping-pong", 3 * CALLS / cost.cpu_s / 1e6, "M", 5)

    folders = {chunks: rig.folder / f"stencil-{chunks}.perfd" for chunks in (2, 20)}
    stencil.generate(folders)
    costs = []
    for chunks, folder in folders.items():
        steps = stencil.RANKS * chunks * stencil.STEPS_PER_CHUNK
        millions = steps * stencil.EVENTS_PER_STEP / 1e6
        cost = analyse(rig, folder, steps)
        costs.append(cost)
        what = f"events per second, of {millions:.0f} million on {stencil.RANKS:,} ranks"
        # The short one's rate includes the fixed cost of loading totals and sorting rows.
        if chunks == max(folders):
            rig.at_least(what, millions / cost.cpu_s, "M", 5)
        else:
            rig.show(what, millions / cost.cpu_s, "M")
        rig.show("memory", cost.memory_bytes / KIB / KIB, "MiB")
    short, long = costs
    rig.at_most("time for ten times the events", long.cpu_s / short.cpu_s, "x", 12)
    rig.at_most("memory for them", long.memory_bytes / short.memory_bytes, "x", 1.25)
