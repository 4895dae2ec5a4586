"""Hot functions are thinned, and their counts stay exact."""
import os
import re
import signal

import pytest

from harness import process_state, wait_for
from harness.calls import (INSTRUMENT, calls_by_name, calls_by_path, kept_and_lost, summary,
                           timeline_calls)
from harness.processes import read_proc

BRIEF_CALLS = {"brief": 1, "tiny": 2_000_000}
ON_CUE_CALLS = {"on_cue": 1, "tiny": 100_000}


@pytest.fixture(scope="module")
def hot(program):
    return program("hot.c", flags=INSTRUMENT, perfd=True)


@pytest.fixture(scope="module")
def huge(module_space, hot):
    return module_space.record(hot, "huge")


def estimated(recording):
    return {row["name"] for row in recording.rows("regions") if row["estimated"]}


def test_200_million_calls_are_counted_exactly(huge):
    assert calls_by_path(huge) == {"huge": 1, "huge/tiny": 200_000_000, "huge/slow": 200}
    assert estimated(huge) == {"tiny"}
    assert all(row["self_s"] >= 0 for row in huge.rows("tree"))


def test_slow_neighbour_is_timed_on_every_call(huge):
    slow = huge.named("regions")["slow"]
    assert slow["call_min_s"] >= 0.001 and slow["total_s"] >= 200 * slow["call_min_s"]
    assert timeline_calls(huge)["slow"] == 200


def test_thinned_function_leaves_the_timeline(huge):
    kept, lost = kept_and_lost(huge)
    assert kept + lost < 4_000_000


def test_summary_states_the_cost_and_what_was_thinned(huge):
    for text in summary(huge), " ".join(huge.job.stderr.split()):
        assert "Thinned to keep the budget: 1 function (tiny)" in text
        assert re.search(r"Estimated cost of recording: [\d.]+%", text)
    assert "exceeded the budget of 2" in summary(huge)


def test_slow_child_of_a_thinned_function_is_timed(space, hot):
    recording = space.record(hot, "slow_under_tiny")
    assert calls_by_path(recording)["slow_under_tiny/tiny_parent/slow"] == 50
    assert estimated(recording) == {"tiny_parent"}
    rows = recording.named("regions")
    assert 0.05 <= rows["slow"]["total_s"] <= rows["tiny_parent"]["total_s"]
    assert rows["tiny_parent"]["total_s"] <= rows["slow_under_tiny"]["total_s"]


def test_thinned_function_comes_back_when_it_cools(space, hot):
    recording = space.record(hot, "cooling")
    assert calls_by_name(recording)["tiny"] == 5_002_100 and estimated(recording) == {"tiny"}
    cool_s = recording.named("marks", key="text")["cool"]["time_s"]
    assert timeline_calls(recording, cool_s)["tiny"] == 100


def test_hot_region_leaves_the_timeline_and_stays_timed(space, hot):
    recording = space.record(hot, "hot_region")
    assert calls_by_name(recording)["region"] == 5_000_000 and not estimated(recording)
    assert sum(kept_and_lost(recording)) < 2_000_000
    assert "The timeline leaves out" in summary(recording)


def test_budget_off_thins_nothing(space, hot):
    recording = space.record(hot, "brief", options=["--budget", "off"])
    assert calls_by_name(recording) == BRIEF_CALLS and not estimated(recording)
    assert sum(kept_and_lost(recording)) == 2 * sum(BRIEF_CALLS.values())
    assert "Thinned" not in summary(recording)


def test_lossless_keeps_every_event(space, hot):
    recording = space.record(hot, "brief", options=["--lossless", "--ring-size", "64K"])
    assert kept_and_lost(recording) == (2 * sum(BRIEF_CALLS.values()), 0)
    assert timeline_calls(recording) == calls_by_name(recording) == BRIEF_CALLS


@pytest.fixture
def waiting_job(space, hot):
    """A lossless job that waits for its stopped daemon, and that daemon's pid."""
    job = space.start_recording(hot, "on_cue", options=["--lossless", "--ring-size", "4K"])
    job.wait_for_output("ready")
    daemon, [pid] = job.daemon_pid(), job.processes("hot")
    os.kill(daemon, signal.SIGSTOP)
    wait_for(lambda: process_state(daemon) == "T")
    job.write("\n")
    wait_for(lambda: "nanosleep" in read_proc(pid, "wchan").decode())
    assert "done" not in job.stdout
    return job, daemon


def test_lossless_job_waits_for_a_stopped_daemon(space, waiting_job):
    job, daemon = waiting_job
    os.kill(daemon, signal.SIGCONT)
    job.finish()
    space.wait_until_idle()
    assert kept_and_lost(job.recording) == (2 * sum(ON_CUE_CALLS.values()), 0)


def test_lossless_job_does_not_wait_for_a_dead_daemon(waiting_job):
    job, daemon = waiting_job
    os.kill(daemon, signal.SIGKILL)
    assert job.finish().stdout == "ready\ndone\n"
