"""However a job reaches MPI, each call counts once and the job sees what it would without perfd."""
import shutil
import sys

import pytest

from harness import HYDRA, OPEN_MPI, PROGRAMS, each_mpi
from harness.libraries import SHARED
from harness.traffic import POINT_TO_POINT, calls, messages, plain

each_linking = pytest.mark.parametrize("flags", ["-Wl,-z,lazy", "-Wl,-z,now -fno-plt",
                                                 "-no-pie -fno-pic"])


def assert_common_traffic(recording):
    both = {**plain(Comm_split=1, Irecv=1, Barrier=1, Comm_free=1), "Isend": (1, 20, 0),
            "Waitall": (1, 0, 20), "Allgather": (1, 8, 16)}
    assert calls(recording) == [{**both, "Send": (1, 12, 0)}, {**both, "Recv": (1, 0, 12)}]
    assert messages(recording) == {(0, 1): (2, 32), (1, 0): (1, 20)}
    totals = recording.named("mpi")
    assert totals["MPI_Init"]["calls"] == totals["MPI_Finalize"]["calls"] == 2


@each_mpi
@each_linking
def test_c_is_measured_however_it_is_linked(space, program, mpi, flags):
    job = program("mpi_traffic.c", compiler=mpi.compiler, flags=flags.split())
    assert_common_traffic(space.record(*mpi.run(2), job))


@each_mpi
def test_cxx_gives_the_same_counts_as_c(space, program, mpi):
    """A C++ compiler takes the C source as C++, and links MPI's C++ library."""
    job = program("mpi_traffic.c", compiler=f"mpicxx.{mpi.compiler.partition('.')[2]}")
    assert_common_traffic(space.record(*mpi.run(2), job))


@each_mpi
@pytest.mark.parametrize("binding", ["MPIF_H", "USE_MPI", "USE_MPI_F08"])
def test_fortran_gives_the_same_counts_as_c(space, program, mpi, binding):
    job = program("mpi_traffic.F90", compiler=mpi.fortran_compiler, flags=[f"-D{binding}"])
    assert_common_traffic(space.record(*mpi.run(2), job))


def test_mpi4py_gives_the_same_counts_as_c(space):
    script = shutil.copy(PROGRAMS / "mpi_traffic.py", space.path)
    assert_common_traffic(space.record(*OPEN_MPI.run(2), sys.executable, script))


def call_privately(*calls):
    """A command that loads each library with RTLD_LOCAL, and calls a function of it."""
    lines = [f"assert ctypes.CDLL('{library}').{call} == 0" for library, call in calls]
    return [sys.executable, "-c", "; ".join(["import ctypes", *lines])]


@pytest.fixture
def stub(program):
    return program("mpi_stub.c", flags=SHARED, name="libstub.so")


@each_mpi
def test_private_mpi_and_private_stubs_share_a_process(space, program, mpi, stub):
    solver = program("mpi_stub_user.c", flags=[*SHARED, stub])
    job = program("mpi_traffic.c", compiler=mpi.compiler, flags=SHARED)
    recording = space.record(*mpi.run(2), *call_privately(
        (solver, "use_stub()"), (job, "main(0, None)"), (solver, "use_stub()")))
    assert recording.job.stdout.count("level 5") == 8
    assert_common_traffic(recording)


def assert_large_counts(recording):
    both = {"Allgatherv": (1, 4, 12), "Ibcast": (1, 20, 0), **plain(Wait=1)}
    assert calls(recording) == [
        {**both, "Send": (1, 12, 0)},
        {**both, "Recv": (1, 0, 12), "Allgatherv": (1, 8, 12), "Ibcast": (1, 0, 20)}]
    assert messages(recording) == {(0, 1): (1, 12)}


@each_linking
def test_large_counts_are_measured_however_they_are_linked(space, program, flags):
    job = program("mpi_large.c", compiler=HYDRA.compiler, flags=flags.split())
    assert_large_counts(space.record(*HYDRA.run(2), job))


def test_large_counts_are_measured_in_a_private_library(space, program):
    job = program("mpi_large.c", compiler=HYDRA.compiler, flags=SHARED)
    assert_large_counts(space.record(*HYDRA.run(2), *call_privately((job, "main(0, None)"))))


def test_unknown_mpi_is_passed_through_with_a_note(space, program, stub):
    job = program("mpi_stub_user.c", flags=[stub])
    recording = space.record(job)
    assert recording.job.stdout == space.run(job).stdout
    assert recording.rows("mpi") == []
    assert f"MPI calls into {stub} are not measured" in recording.notes()


def test_unknown_mpi_is_a_finding(space, program, stub):
    [finding] = space.record(program("mpi_stub_user.c", flags=[stub])).rows("findings")
    assert finding["kind"] == "unknown_mpi" and "libstub.so" in finding["text"]


@each_mpi
def test_jobs_own_tool_in_a_library_still_runs(space, program, mpi):
    tool = program("mpi_tool.c", compiler=mpi.compiler, flags=SHARED, name="libtool.so")
    job = program("mpi_messages.c", compiler=mpi.compiler, flags=[tool])
    recording = space.record(*mpi.run(2), job, "exchanges")
    assert recording.job.stdout == "tool saw 1\n" * 2
    assert (*calls(recording), messages(recording)) == POINT_TO_POINT["exchanges"]


@each_mpi
def test_tool_inside_the_program_is_measured_by_what_it_calls(space, program, mpi):
    job = program("mpi_messages.c", "mpi_tool.c", compiler=mpi.compiler)
    recording = space.record(*mpi.run(2), job, "exchanges")
    assert recording.job.stdout == "tool saw 1\n" * 2
    assert calls(recording)[0].keys() == {"Irecv", "Send", "Wait", "Sendrecv_replace"}
    assert messages(recording) == POINT_TO_POINT["exchanges"][2]


def test_program_without_mpi_does_not_seem_to_have_one(space):
    names = ["MPI_Initialized", "PMPI_Initialized", "MPI_Finalized", "MPI_Comm_rank", "MPI_Send_c"]
    script = f"import ctypes; print([n for n in {names} if hasattr(ctypes.CDLL(None), n)])"
    assert space.record(sys.executable, "-c", script).job.stdout == "[]\n"


@each_mpi
def test_without_mpi_ranks_are_still_known(space, program, mpi):
    job = program("mpi_traffic.c", compiler=mpi.compiler)
    recording = space.record(*mpi.run(2), job, options=["--without", "mpi"])
    assert recording.rows("mpi") == []
    assert {row["rank"] for row in recording.rows("processes")} == {None, 0, 1}
