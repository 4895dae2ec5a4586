"""Where the timeline lacks one side of a message, the analysis says so and invents nothing."""
import re

import pytest

from harness import OPEN_MPI, each_mpi, wait_for
from harness.delays import Delays
from harness.planted import SAMPLES, delays_program
from harness.stopping import stopped
from harness.timeline import message_sizes

FLOOD = 20000
ROUNDS = 2


@pytest.fixture
def delays_job(program):
    return delays_program(program, OPEN_MPI)


def assert_matching_resumes(recording, messages):
    delays = Delays(recording)
    delays.check("receive", "late_sender", "MPI_Recv")
    delays.check("allreduce", "collective", "MPI_Allreduce")
    sent, received = message_sizes(recording)
    analysis = delays.waits["analysis"]
    assert analysis["messages"] == messages
    assert 0 < analysis["matched_messages"] == len(sent.keys() & received.keys()) < messages
    assert re.search(r"%.* messages|messages.*%", " ".join(delays.waits["notes"]))
    return analysis


def test_matching_resumes_after_the_daemon_was_stopped(space, delays_job):
    job = space.start_recording(
        *OPEN_MPI.run(2), delays_job, 1, "long",
        "hold", "flood", "hold", "receive", "allreduce",
        options=["--ring-size", "64K", *SAMPLES])
    job.wait_for_output("holding")
    with stopped(job.daemon_pid()):
        job.write("\n")
        job.wait_for_output("holding", 2)
    # It has emptied the rings by the time that it writes these totals.
    wait_for(lambda: job.recording.named("mpi").get("MPI_Recv", {}).get("calls") == FLOOD)
    job.write("\n")
    job.finish()
    space.wait_until_idle()
    assert_matching_resumes(job.recording, FLOOD + ROUNDS)


def test_matching_resumes_after_one_rank_was_paused(space, delays_job):
    recording = space.record(
        *OPEN_MPI.run(2), delays_job, 1, "long",
        "pause", "flood", "broadcast", "resume", "receive", "allreduce", options=SAMPLES)
    analysis = assert_matching_resumes(recording, FLOOD + ROUNDS)
    assert analysis["matched_messages"] == ROUNDS
    assert analysis["matched_collectives"] < analysis["collectives"]


@each_mpi
def test_one_recorded_rank_changes_nothing_and_blames_nobody(space, program, mpi):
    job = [program("mpi_delays.c", compiler=mpi.compiler), 1, "long", "receive", "fence",
           "duplicate", "nonblocking_collective"]
    space.run(*mpi.run(1), "perfd-run", *job, ":", "-np", 1, *job)
    delays = Delays(space.recording())
    assert [len(rounds) for rounds in delays.rounds.values()] == [ROUNDS] * 8
    analysis = delays.waits["analysis"]
    assert analysis["messages"] >= ROUNDS and analysis["matched_messages"] == 0
    assert delays.waits["rows"] == [] and delays.waits["notes"]
    assert "imbalance" not in [row["kind"] for row in delays.recording.rows("findings")]
