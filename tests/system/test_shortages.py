"""The job and its totals outlast a lack of descriptors, of room and of memory to lock."""
import os
import shutil
import signal

from harness import wait_for
from harness.calls import calls_by_name, kept_and_lost, summary, timeline_calls
from harness.stepper import start_stepper


def record_60_at_once(space, stepper, descriptors, *options, held_until=lambda recording: True):
    script = f"""exec 3<&0
        for i in $(seq 60); do (echo calls 1000; read go <&3; echo region 5) | {stepper} & done
        wait"""
    job = space.start_recording("sh", "-c", script, options=options,
                                launcher=["prlimit", f"--nofile={descriptors}"])
    job.wait_for_output("ok 1", 60)
    wait_for(lambda: held_until(job.recording))
    job.finish()
    space.wait_until_idle()
    return job.recording


def test_daemon_keeps_its_last_descriptors_for_segments(space, stepper):
    recording = record_60_at_once(space, stepper, 150 + 5 * os.cpu_count())
    assert calls_by_name(recording) == {"step": 60000, "late": 300}


def test_binaries_leave_descriptors_for_segments(space, stepper):
    limit = 100 + 8 * os.cpu_count()
    for number in range(limit):
        with open(shutil.copy("/bin/true", space.path / f"tool{number}"), "ab") as tool:
            tool.write(bytes(number))
    job = space.start_recording(
        "sh", "-c", f"for tool in ./tool*; do $tool; done; read go; {stepper}; exit",
        launcher=["prlimit", f"--nofile={limit}"])
    wait_for(lambda: space.perfd("report", job.recording, status=None).returncode == 0
             and len(job.recording.rows("processes")) > limit)
    job.write("go\ncalls 1000\n")
    recording = job.finish().recording
    assert calls_by_name(recording) == {"step": 1000}
    assert "Some binaries have no names" in summary(recording)


def test_daemon_with_no_descriptor_left_takes_no_process_for_ended(space, stepper):
    recording = record_60_at_once(space, stepper, 64,
                                  held_until=lambda so_far: "raise `ulimit" in summary(so_far))
    calls = calls_by_name(recording)
    assert calls["late"] / 5 == calls["step"] / 1000


def test_lossless_job_does_not_wait_for_a_daemon_with_no_descriptor_left(space, stepper):
    recording = record_60_at_once(space, stepper, 64, "--lossless", "--ring-size", "4K")
    assert recording.job.stdout.count("ok 2") == 60
    assert "raise `ulimit" in summary(recording)


def test_timeline_past_the_size_limit_keeps_its_start_and_its_end(space):
    job = start_stepper(space, "--lossless", "--max-size", "1M")
    job.do("calls 3000000")
    job.do("region 10")
    recording = job.finish()

    assert calls_by_name(recording) == {"step": 3000000, "late": 10}
    assert sum(file.stat().st_size for file in recording.files()) <= 1 << 20
    kept, lost = kept_and_lost(recording)
    assert lost > 0 and kept + lost == 2 * 3000010
    assert timeline_calls(recording)["late"] == 10
    assert timeline_calls(recording)["step"] > 100000
    assert "--max-size" in summary(recording)


def test_end_of_a_cut_timeline_is_written_at_a_time_limit(space):
    job = start_stepper(space, "--lossless", "--max-size", "1M")
    job.do("calls 3000000")
    job.do("region 10")
    daemon = job.job.daemon_pid()
    os.kill(daemon, signal.SIGTERM)
    wait_for(lambda: timeline_calls(job.recording).get("late") == 10)
    os.kill(daemon, signal.SIGKILL)
    assert calls_by_name(job.finish()) == {"step": 3000000, "late": 10}


def test_full_disk_costs_the_timeline_and_not_the_totals(space, stepper, unshare):
    (space.path / "small").mkdir()
    script = f"""set -e
        mount -t tmpfs -o size=1M none small
        mount -t tmpfs -o size=4K none /dev/shm
        echo calls 3000000 | perfd-run --lossless -o small/run.perfd -- {stepper}
        cp -R small/run.perfd ."""
    job = space.run(*unshare, "sh", "-c", script)
    recording = space.recording("run.perfd")

    assert job.stdout == "ok 1\n" and "No space left on device" in job.stderr
    assert calls_by_name(recording) == {"step": 3000000}
    assert recording.json()["complete"]
    kept, lost = kept_and_lost(recording)
    assert kept > 0 and lost > 0 and kept + lost == 6000000
    assert "No space left on device" in summary(recording)


def test_disk_that_others_fill_still_takes_the_totals(space, stepper, unshare):
    (space.path / "small").mkdir()
    job = f"cat /dev/zero > small/other; echo calls 1000000 | {stepper}"
    script = f"""set -e
        mount -t tmpfs -o size=2M none small
        perfd-run --lossless -o small/run.perfd -- sh -c '
            until [ -s small/run.perfd/*.zst ]; do :; done; {job}'
        cp -R small/run.perfd ."""
    space.run(*unshare, "sh", "-c", script)
    assert calls_by_name(space.recording("run.perfd")) == {"step": 1000000}
    assert space.recording("run.perfd").json()["complete"]


def test_jobs_are_sampled_with_little_memory_to_lock(space):
    """Later jobs find the user's allowance taken by the first."""
    jobs = []
    for _ in range(3):
        jobs.append(start_stepper(space, launcher=["prlimit", "--memlock=65536:65536"]))
        jobs[-1].do("calls 10")
    for job in jobs:
        job.do("burn 300")
    for job in jobs:
        recording = job.finish()
        assert calls_by_name(recording) == {"step": 10, "busy": 1}
        assert recording.hotspots("stepper")["burn"]["samples"] > 0
