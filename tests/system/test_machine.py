"""The job and its totals outlast an old kernel, a deleted folder, a set clock and stray writes."""
import os
import re
import shutil

import pytest

from harness import OTHER_USER, needs_root
from harness.calls import INSTRUMENT, calls_by_name, summary, timeline_calls
from harness.libraries import stepped_clock
from harness.needs import CPUS, needs_two_cpus
from harness.stepper import start_stepper


@needs_root
def test_lossless_job_does_not_wait_for_a_daemon_that_cannot_serve_it(space, stepper):
    job = space.start_recording("sh", "-c", "printenv PERFD_AGENT; read go; exit 0",
                                options=["--lossless"])
    [settings] = job.wait_for_output(".+")
    other = space.start(stepper, user=OTHER_USER, env={"PERFD_AGENT": settings})
    other.write("calls 300000\n")
    assert other.finish().stdout == "ok 1\n"
    assert calls_by_name(job.finish().recording) == {}


@pytest.mark.parametrize("missing", ["pidfd", "pidfd+perf"])
def test_kernel_without_pidfds_still_follows_each_process_to_its_end(space, program, missing):
    job = program("children.c", flags=INSTRUMENT)
    recording = space.record("sh", "-c", f"{job} by_exec; exit 3", status=3,
                             launcher=[program("forbid.c"), missing])
    assert recording.json()["complete"]
    assert calls_by_name(recording)["in_child"] == 35
    processes = recording.rows("processes")
    assert len(processes) == 7 and (processes[0]["state"], processes[0]["exit_code"]) == (
        "exited", 3)


@pytest.mark.parametrize("ending", ["exit", "kill -KILL $$"], ids=["exit", "kill"])
def test_job_leaves_nothing_but_its_recording(space, stepper, unshare, ending):
    script = f"""mount -t tmpfs none /dev/shm || exit
        perfd-run -q -o run.perfd -- sh -c 'echo calls 5 | {stepper} >/dev/null; {ending}'
        find . /dev/shm "$HOME" "$TMPDIR" -mindepth 1"""
    job = space.run(*unshare, "sh", "-c", script)
    space.wait_until_idle()
    assert re.fullmatch(r"\./run\.perfd\n\./run\.perfd/[^/\n]+\.0\.pb\.zst\n", job.stdout)
    assert calls_by_name(space.recording("run.perfd")) == {"step": 5}


@needs_two_cpus
def test_daemon_leaves_the_cpu_that_its_rank_is_bound_to(space):
    cpu = CPUS[0]
    job = start_stepper(space, launcher=["taskset", "-c", cpu])
    job.do("calls 1")
    assert os.sched_getaffinity(job.job.daemon_pid()) >= os.sched_getaffinity(0)
    assert [os.sched_getaffinity(pid) for pid in job.job.processes("stepper")] == [{cpu}]


def test_folder_that_vanishes_is_written_again(space):
    job = start_stepper(space)
    job.do("calls 100")
    job.await_calls(100)
    job.recording.path.rename(job.recording.path.with_name("doomed"))
    shutil.rmtree(job.recording.path.with_name("doomed"))
    job.do("calls 50")
    recording = job.finish()
    assert calls_by_name(recording) == timeline_calls(recording) == {"step": 150}
    assert "deleted during the run" in recording.job.stderr


def test_job_runs_on_when_the_folder_cannot_come_back(space, stepper):
    script = f"""until [ -s parent/run.perfd/*.zst ]; do :; done
        rm -r parent; echo calls 5 | {stepper}; exit 3"""
    space.run("mkdir", "parent")
    job = space.perfd_run("-q", "-o", "parent/run.perfd", "--", "sh", "-c", script, status=3)
    assert job.stdout == "ok 1\n"
    assert re.fullmatch(r"perfd: .* cannot be written again: .*\n", job.stderr)


def test_wall_clock_may_step_backward(space):
    library = stepped_clock(space)
    job = start_stepper(space, env={"LD_PRELOAD": library, "STEP_FILE": space.path / "step"})
    job.do("calls 10")
    job.await_calls(10)
    (space.path / "step").touch()
    job.do("burn 100")
    recording = job.finish()

    readings = [int(number) for number in re.findall(r"realtime_ns: (\d+)", recording.decode())]
    assert readings[-1] < readings[0] - 3000 * 10**9
    [wall_s] = [row["wall_s"] for row in recording.rows("processes")]
    for options in [], ["--since", "0"]:
        assert 0.1 <= recording.named("regions", *options)["busy"]["total_s"] <= wall_s < 600


@pytest.mark.parametrize("options", [[], ["--lossless"]], ids=["default", "lossless"])
@pytest.mark.parametrize("seed", range(4))
def test_stray_write_spoils_only_its_own_process(space, stepper, seed, options):
    script = f"""set -e
        echo calls 1000 scribble {seed} calls 300000 | {stepper}
        echo region 1234 | {stepper}"""
    recording = space.record("sh", "-c", script, options=options)
    assert recording.job.stdout == "ok 1\nok 2\nok 3\nok 1\n"
    assert recording.json()["complete"]
    assert calls_by_name(recording)["late"] == 1234
    if seed == 0:
        assert "stray write" in summary(recording)
