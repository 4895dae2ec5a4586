"""The benchmark of the MPI wrappers."""
import shutil

from .rig import MPIRUN, Command, Recording, Rig, require

TWO_RANKS = [*MPIRUN, 2]
BATCHES = 400
TRIPS = 500
MESSAGES = 2 * BATCHES * TRIPS
CALLS = 2 * MESSAGES
# A virtual machine's cores are now near each other and now far apart, which triples the latency.
REPEATS = 4


def pingpong_command(rig: Rig) -> Command:
    return [rig.program("pingpong", compiler="mpicc.openmpi"), BATCHES, TRIPS]


def record_pingpong(rig: Rig) -> Recording:
    recording = rig.record([*TWO_RANKS, *pingpong_command(rig)], ["--lossless"])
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
        run = rig.run([*TWO_RANKS, "eztrace", "-t", "openmpi", "-o", folder,
                       *pingpong_command(rig)])
        sizes_bytes["EZTrace"] = sum(file.stat().st_size for file in folder.rglob("*"))
        shutil.rmtree(folder)
        require(sizes_bytes["EZTrace"] > CALLS, "EZTrace did not record every call")
        return run.number

    contenders = {
        "plain": lambda: rig.run([*TWO_RANKS, *pingpong_command(rig)]).number,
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
