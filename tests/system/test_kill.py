"""A job that is killed, or that aborts, leaves exact counts and says where it was."""
import os
import signal
import struct

import pytest

from harness import each_mpi, wait_for

STEPS = 25
LAUNCHER_NAMES = {"openmpi": "mpirun.openmpi", "hydra": "mpiexec.hydra"}

pytestmark = [
    each_mpi,
    pytest.mark.parametrize("form", ["around_mpirun", "around_ranks"]),
]


@pytest.fixture
def start(space, program, mpi, form):
    def start(scenario):
        command = [program("mpi_doomed.c", compiler=mpi.compiler, perfd=True), scenario]
        if form == "around_mpirun":
            return space.start_recording(*mpi.run(2), *command)
        return space.start_recording(*command, launcher=mpi.run(2))

    return start


def rank_pids(job):
    return {int(rank): int(pid) for rank, pid in job.wait_for_output(r"rank (\d) pid (\d+)", 2)}


def kill(job, mpi, victim):
    pids = rank_pids(job)
    if victim == "group":
        job.signal_group(signal.SIGKILL)
    elif victim == "mpirun":
        [launcher] = job.processes(LAUNCHER_NAMES[mpi.name])
        os.kill(launcher, signal.SIGKILL)
    else:
        os.kill(pids[0], signal.SIGKILL)
    assert job.wait() != 0
    return pids


def calls(recording):
    rows = recording.named("regions", "--by", "rank", key=("rank", "name"))
    return {key: (row["calls"], row["open"]) for key, row in rows.items()}


def stranded_calls():
    both = {"MPI_Init": (1, 0), "step": (STEPS, 0), "MPI_Sendrecv": (STEPS, 0)}
    return {
        **{(rank, name): counts for rank in (0, 1) for name, counts in both.items()},
        (0, "MPI_Recv"): (1, 0),
        (0, "last_words"): (1, 1),
        (1, "stranded"): (1, 1),
        (1, "MPI_Sendrecv_replace"): (1, 1),
    }


def places(recording):
    return {tuple(tuple(row[column] or ()) for column in ("ranks", "path", "waiting_on"))
            for row in recording.rows("stacks")}


def first_alert(recording):
    return recording.json("summary")["notes"][0]


@pytest.mark.parametrize("victim", ["rank", "mpirun", "group"])
def test_killed_job_keeps_exact_counts_and_its_last_places(space, start, mpi, form, victim):
    job = start("hang")
    pids = kill(job, mpi, victim)
    space.wait_until_idle()

    recording = job.recording
    assert recording.json("mpi")["complete"]
    assert calls(recording) == stranded_calls()
    assert recording.named("messages", key="sender")[0]["bytes"] == 100 * STEPS
    assert places(recording) >= {((0,), ("last_words",), ()),
                                 ((1,), ("stranded", "MPI_Sendrecv_replace"), (0,))}
    assert first_alert(recording).startswith("The job failed: ")
    if victim == "rank":
        assert f"rank 0 (mpi_doomed, pid {pids[0]} on" in first_alert(recording)
        assert "It was last seen in last_words." in recording.text()
    if victim == "rank" and form == "around_ranks":
        assert "killed by signal 9" in first_alert(recording)
    if victim == "mpirun" and form == "around_mpirun":
        assert job.returncode == -signal.SIGKILL
        assert f"perfd: The job failed: {LAUNCHER_NAMES[mpi.name]} " in job.stderr


def test_job_killed_at_full_speed_loses_no_call(space, start, mpi):
    steps = space.path / "steps"
    steps.write_bytes(bytes(16))
    steps.chmod(0o666)
    job = start("race")
    wait_for(lambda: min(struct.unpack("2Q", steps.read_bytes())) >= STEPS)
    kill(job, mpi, "rank")
    space.wait_until_idle()

    counted = calls(job.recording)
    for rank, finished in enumerate(struct.unpack("2Q", steps.read_bytes())):
        # The step that it died in is not among the finished ones.
        assert finished <= counted[rank, "MPI_Sendrecv"][0] <= counted[rank, "step"][0]
        assert counted[rank, "step"][0] <= finished + 1


def test_mpi_abort_is_named_with_its_rank(space, start, form):
    job = start("abort")
    assert job.wait() != 0
    space.wait_until_idle()

    assert calls(job.recording) == {**stranded_calls(), (0, "MPI_Abort"): (1, 1)}
    assert first_alert(job.recording).startswith("The job failed: rank 0 (mpi_doomed")
    assert "It was last seen in last_words > MPI_Abort." in job.recording.text()
    if form == "around_mpirun":
        assert job.returncode == 7
        assert "perfd: The job failed: rank 0" in job.stderr


def test_summary_of_a_crash_leads_with_the_rank_that_crashed(space, start, form):
    job = start("crash")
    assert job.wait() != 0
    space.wait_until_idle()

    summary = job.recording.text()
    assert calls(job.recording) == stranded_calls()
    assert summary.index("The job failed: rank 0") < summary.index("Where the threads were")
    assert "stranded > MPI_Sendrecv_replace" in summary
    if form == "around_ranks":
        assert f"killed by signal {signal.SIGABRT.value}" in first_alert(job.recording)


def test_job_outlives_its_killed_daemon(space, start):
    job = start("survive")
    job.wait_for_output("rank 0 pid")

    def recorded_steps():
        return calls(job.recording).get((0, "step")) == (STEPS, 0)

    wait_for(recorded_steps)
    os.kill(job.daemon_pid(), signal.SIGKILL)
    job.finish()
    space.wait_until_idle()

    assert job.stdout.endswith("done\n")
    assert job.stderr.count("the daemon has ended early") == 1
    assert not job.recording.json("regions")["complete"]
    assert recorded_steps()
    assert "ended early" in job.recording.text()
