"""Runs an installed perfd on real programs, as a user who is not root.

    def test_every_send_is_counted(space, program):
        job = program("mpi_messages.c", compiler=OPEN_MPI.compiler)
        recording = space.record(*OPEN_MPI.run(2), job, "send_modes", options=["--rate", 999])
        assert recording.named("mpi")["MPI_Send"]["calls"] == 1

    def test_killed_job_is_recorded(space, program):
        job = space.start_recording(program("signal_log.c"))
        job.wait_for_output("pid")
        job.signal_group(signal.SIGKILL)
        space.wait_until_idle()
        assert job.recording.json("processes")["complete"]

To run some: BUILD_DIR=build-test python3 -m pytest tests/system -k killed [--keep]
"""
from .installation import PROGRAMS, ROOT, Installation
from .job import Job
from .launchers import HYDRA, LAUNCHERS, OPEN_MPI, each_mpi
from .processes import is_running, process_state, wait_for
from .recording import Recording
from .workspace import OTHER_USER, Workspace, needs_root

__all__ = [
    "HYDRA", "LAUNCHERS", "OPEN_MPI", "OTHER_USER", "PROGRAMS", "ROOT", "Installation", "Job",
    "Recording", "Workspace", "each_mpi", "is_running", "needs_root", "process_state", "wait_for",
]
