"""How tests build and record mpi_delays.c, and the waits that all its twins plant."""
from .delays import KEEP_FRAMES

BUILDS = {"unmodified": [], "regions": ["-DREGIONS"], "functions": ["-finstrument-functions"]}
SAMPLES = ["--rate", 999]

# The kind of each pattern's wait, and the call that it is in.
BASIC = {
    "receive": ("late_sender", "MPI_Recv"),
    "synchronous_send": ("late_receiver", "MPI_Ssend"),
    "allreduce": ("collective", "MPI_Allreduce"),
}


def delays_program(program, mpi, build="unmodified"):
    return program("mpi_delays.c", compiler=mpi.compiler, flags=KEEP_FRAMES + BUILDS[build],
                   perfd=build == "regions")
