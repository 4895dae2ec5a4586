"""perfd diff on real runs. Where a verdict needs a relation between two runs' loads, they share a
CPU, so that whatever else runs on the machine slows both alike."""
import os
import signal
from types import SimpleNamespace

import pytest

from harness import OPEN_MPI, lammps, wait_for
from harness.diff import Diff

ONE_CPU = ["taskset", "-c", max(os.sched_getaffinity(0))]
GATE = "--fail-if-slower"


def build(program, percent=100):
    return program("revised.c", flags=["-finstrument-functions", f"-DPERCENT={percent}"])


def finish(job):
    job.finish()
    job.wait_until_idle()
    return job.recording


@pytest.fixture(scope="module")
def runs(module_space, program):
    """The slower one shares its CPU with `old`, and then with `again`, which ends alone."""
    def start(binary):
        return module_space.start_recording(*ONE_CPU, binary, "work", options=["--rate", 999])

    usual, revised = build(program), build(program, 130)
    slower = start(revised)
    slower.wait_for_output("started")
    old = start(usual)
    old.wait_for_output("done")
    again = start(usual)
    return SimpleNamespace(old=finish(old), again=finish(again), slower=finish(slower))


def test_function_made_30_percent_slower_is_named_and_exits_3(runs):
    diff = Diff(runs.old, runs.slower, GATE, 5, status=3)
    assert diff.significant == {("job", "wall_s"), ("regions", "work"), ("regions", "revised"),
                                ("hotspots", "revised")}, diff
    assert diff.rows["hotspots", "revised"]["change_fraction"] == pytest.approx(0.3, abs=0.1)
    assert "- revised takes" in diff.text and diff.text.startswith("Failed: the wall time")
    assert None not in diff.facts["build_id.revised"]


def test_region_is_judged_alone(runs):
    assert "Failed: revised" in Diff(runs.old, runs.slower, GATE, 5, "--region", "revised",
                                     status=3).stderr
    assert "Passed: steady" in Diff(runs.old, runs.slower, GATE, 20, "--region", "steady").text


def test_faster_run_passes(runs):
    diff = Diff(runs.slower, runs.old, GATE, 0)
    assert "The job is faster" in diff.text and ("hotspots", "revised") in diff.significant, diff


def assert_same(one, other):
    for pair in (one, other), (other, one):
        diff = Diff(*pair, GATE, 10)
        assert diff.significant == set(), diff
        assert "Nothing changed beyond noise" in diff.text


def test_nothing_is_found_between_two_runs_of_the_same_work(runs):
    assert_same(runs.old, runs.again)
    assert Diff(runs.old, runs.again).facts == {}


def test_nothing_is_found_when_a_program_that_runs_by_the_clock_gets_less_cpu(space, program):
    binary = build(program)
    for _ in range(2):
        space.start(*ONE_CPU, binary, "timed")
    crowded = space.start_recording(*ONE_CPU, binary, "timed")
    free = space.start_recording(binary, "timed")
    assert_same(finish(crowded), finish(free))


def assert_never_passes(good, bad, reason):
    for pair in (good, bad), (bad, good), (bad, bad):
        diff = Diff(*pair, GATE, 1000000, status=1)
        assert reason in diff.stderr and "Cannot judge" in diff.stderr
    assert "Passed" not in Diff(good, bad, GATE, 1000000, "--region", "revised", status=1).text
    assert "Nothing changed" not in Diff(bad, bad, status=1).text


@pytest.mark.parametrize("script, status, reason", [
    ("exec $0 crash", -signal.SIGSEGV, "killed by signal 11"),
    ("exec $0 fail", 1, "exited with code 1"),
    ("$0 crash; true", 0, "killed by signal 11"),
])
def test_run_that_failed_never_passes(runs, space, program, script, status, reason):
    assert_never_passes(runs.old, space.record("sh", "-c", script, build(program), status=status),
                        reason)


def test_run_that_goes_on_or_was_killed_never_passes(runs, space, program):
    job = space.start_recording(build(program), "hold")
    wait_for(lambda: "revised" in space.perfd("report", job.recording, "--view", "regions",
                                              status=None).stdout)
    assert_never_passes(runs.old, job.recording, "still being written")
    job.signal_group(signal.SIGKILL)
    space.wait_until_idle()
    assert_never_passes(runs.old, job.recording, job.recording.path.name)


def test_run_whose_file_is_cut_never_passes(runs, space):
    [file] = runs.again.files()
    cut = space.recording("cut.perfd")
    cut.path.mkdir()
    (cut.path / file.name).write_bytes(file.read_bytes()[:-20])
    assert_never_passes(runs.old, cut, "cut")


def test_lammps_is_compared_across_rank_counts(space):
    one, two = (space.record(*OPEN_MPI.run(ranks), *lammps.MELT)
                for ranks in (1, 2))
    diff = Diff(one, two)
    assert diff.facts["ranks"] == ("1", "2")
    assert "... -np 1 ... ... -np 2 ..." in diff.text and "On 2 ranks in place of 1" in diff.text
    send, force = diff.rows["mpi", "MPI_Send"], "LAMMPS_NS::PairLJCut::compute"
    assert send["old_s"] == 0
    assert send["new_s"] == pytest.approx(two.named("mpi")["MPI_Send"]["rank_mean_s"])
    assert 2 * send["new_calls"] == two.named("mpi")["MPI_Send"]["calls"]
    assert diff.rows["hotspots", force]["new_s"] > 0
