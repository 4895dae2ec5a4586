"""Real jobs that stream to a real collector, which meets with trouble."""
import os
import re
import shlex
import shutil
import signal
import stat
import subprocess
from pathlib import Path

import pytest

from harness import OPEN_MPI, wait_for
from harness.collector import Collector, contents
from harness.installation import run_tool
from harness.lammps import MELT
from harness.processes import open_files, read_proc
from harness.streaming import Streaming, assert_equal_copies, local_names, steps
from harness.waits import assert_all_matched


def test_config_file_is_the_whole_setup_and_the_job_is_read_while_it_runs(space, program):
    collector = Collector(space)
    assert collector.settings["send-to"].startswith("perfd://127.0.0.1:")
    for name in "conf", "pem", "token":
        assert stat.S_IMODE((collector.folder / f"collector.{name}").stat().st_mode) == 0o600

    streaming = Streaming(space, program, *collector.options)
    streaming.work()
    recording = collector.recording()
    streaming.await_arrival(recording)
    assert "still being written" in recording.text()
    assert "puppet" in space.perfd("top", "--once", recording).stdout

    token = collector.settings["token"].encode()
    for pid in space.processes():
        assert token not in read_proc(pid, "cmdline") + read_proc(pid, "environ")
    ending = streaming.job.finish().stderr
    assert f"perfd report {recording.path}" in ending
    assert "Sent to perfd://" in ending and not local_names(space)
    assert recording.path.name.startswith("puppet-") and recording.json()["complete"]
    assert steps(recording, "--since", 0) == 200
    assert token not in (ending + collector.job.stderr).encode()
    assert token not in subprocess.check_output(["zstd", "-dc", *recording.files()])
    collector.stop()


@pytest.mark.parametrize("copy", [["-o", "copy.perfd"], []], ids=["local copy", "spool"])
def test_collector_that_is_killed_and_restarted_ends_up_with_everything(space, program, copy):
    collector = Collector(space)
    settings = collector.settings
    streaming = Streaming(space, program, *collector.options, *copy)
    streaming.work()
    recording = collector.recording()
    for damage in b"", b"\x5d\x2a\x4d\x18 half a header", bytes(5000):
        streaming.await_arrival(recording)
        collector.stop(signal.SIGKILL)
        [file] = recording.files()
        with file.open("ab") as end:
            end.write(damage)
        streaming.work()
        collector.start()
    streaming.job.finish()

    assert collector.settings == settings
    assert steps(recording, "--since", 0) == 800 and recording.json()["complete"]
    if copy:
        assert_equal_copies(space, collector)
    else:
        assert not local_names(space)


def test_copy_that_is_deleted_at_the_collector_is_sent_again(space, program):
    collector = Collector(space)
    streaming = Streaming(space, program, *collector.options, "-o", "copy.perfd")
    streaming.work()
    streaming.await_arrival(collector.recording())
    shutil.rmtree(collector.recording().path)
    streaming.job.finish()
    assert_equal_copies(space, collector)


def test_cut_link_does_not_hold_up_the_job_and_loses_nothing(space, cluster, program):
    collector = Collector(space, "--listen", ":0", before=cluster.on("login"))
    assert collector.settings["send-to"].startswith("perfd://login:")
    streaming = Streaming(space, program, *collector.options, "-o", "copy.perfd",
                          "--send-wait", "60s", before=cluster.on("node1"))
    streaming.work()
    streaming.await_arrival(collector.recording())

    cluster.cut("node1", collector.port)
    streaming.work(5000)
    streaming.await_arrival(space.recording("copy.perfd"))
    assert steps(collector.recording()) == 200
    cluster.mend("node1")
    streaming.job.finish()
    assert_equal_copies(space, collector)


def test_disk_that_is_full_for_a_while_loses_nothing(space, cluster, program):
    login = cluster.on("login")
    folder = space.path / "collected"
    folder.mkdir()
    run_tool(*login, "mount", "-t", "tmpfs", "-o", "size=2M,mode=777", "none", folder)
    collector = Collector(space, before=login)
    collector.folder = Path(f"/proc/{collector.job.pid}/root{folder}")
    streaming = Streaming(space, program, *collector.options, "-o", "copy.perfd", before=login)
    streaming.work()
    collector.await_log("Receiving")

    space.run(*login, "sh", "-c", f"cat /dev/zero > {folder}/other", status=1)
    streaming.work(20000)
    collector.await_log("cannot store copy.perfd: No space left on device", 2)
    streaming.work()
    (collector.folder / "other").unlink()
    streaming.job.finish()
    assert contents(collector.folder / "copy.perfd") == contents(space.path / "copy.perfd")
    assert steps(space.recording("copy.perfd"), "--since", 0) == 20400


def test_full_spool_sheds_and_counts_timeline_and_the_totals_arrive(space, program):
    collector = Collector(space)
    streaming = Streaming(space, program, *collector.options, "--spool-size", "64K",
                          "--budget", "off", "--ring-size", "64M", "--send-wait", "60s")
    streaming.work()
    recording = collector.recording()
    streaming.await_arrival(recording)

    def spool_bytes():
        files = open_files(streaming.job.daemon_pid()).values()
        return sum(size for name, size in files if "perfd-spool" in name)

    collector.stop(signal.SIGKILL)
    while spool_bytes() < 48 * 1024:
        streaming.work(20000)
    before = spool_bytes()
    streaming.work(500000)
    wait_for(lambda: spool_bytes() > before or before >= 64 * 1024)
    assert spool_bytes() < 512 * 1024
    collector.start()
    ending = streaming.job.finish().stderr

    source = recording.sources()["regions"]
    assert steps(recording) == streaming.calls
    assert source["lost"] > 0 and source["kept"] + source["lost"] == 2 * streaming.calls
    assert "raise --spool-size" in ending and "raise --spool-size" in recording.text()
    assert recording.json()["complete"] and not local_names(space)


def test_job_that_ends_first_leaves_the_rest_and_says_how_to_send_it(space, program):
    collector = Collector(space)
    streaming = Streaming(space, program, "--config", "collected/collector.conf",
                          "--send-wait", "200ms")
    streaming.work()
    recording = collector.recording()
    streaming.await_arrival(recording)
    collector.stop()
    streaming.work()
    [advice] = re.findall(r"deliver it with: (.*)", streaming.job.finish().stderr)
    assert steps(space.recording()) == 400 and steps(recording) == 200

    assert "Connection refused" in space.run(*shlex.split(advice), "--send-wait", "1s",
                                             status=1).stderr
    collector.start()
    assert "has arrived" in space.run(*shlex.split(advice), cwd="/").stderr
    assert steps(recording, "--since", 0) == 400 and recording.json()["complete"]
    whole = contents(recording.path)
    assert "0 B of it was new" in space.run(*shlex.split(advice)).stderr
    assert contents(recording.path) == whole and len(collector.names()) == 1


def test_collector_that_stands_still_is_not_waited_for(space, program):
    collector = Collector(space)
    collector.job.signal(signal.SIGSTOP)
    job = space.perfd_run(*collector.options, "--send-wait", "200ms", "sh", "-c", "exit 3",
                          status=3)
    assert "it does not answer" in job.stderr and "perfd send" in job.stderr
    job.wait_until_idle()
    assert space.recording().json()["complete"]


def test_warning_of_a_time_limit_puts_the_spool_on_disk(space, program):
    collector = Collector(space)
    collector.stop()
    streaming = Streaming(space, program, *collector.options, "--send-wait", "200ms")
    streaming.work()
    assert "the job runs on" in streaming.job.wait_for_output(".*cannot send.*", stream="stderr")[0]
    assert not local_names(space)
    daemon = streaming.job.daemon_pid()
    os.kill(daemon, signal.SIGTERM)
    wait_for(lambda: local_names(space))
    streaming.await_arrival(space.recording())
    os.kill(daemon, signal.SIGKILL)
    assert steps(space.recording(), "--since", 0) == 200


def test_rest_goes_under_tmpdir_if_the_working_folder_is_closed(space):
    collector = Collector(space)
    collector.stop()
    job = space.perfd_run(*collector.options, "--send-wait", "0", "true", cwd="/")
    [path] = Path(space.environment["TMPDIR"]).glob("true-*.perfd")
    assert f"perfd send {path}" in job.stderr


def test_send_passes_over_damage_and_names_what_it_cannot_send(space, program):
    collector = Collector(space)
    streaming = Streaming(space, program, "-o", "local.perfd")
    recording = space.recording("local.perfd")
    # Then whole frames follow the second one.
    for _ in range(2):
        streaming.work()
        streaming.await_arrival(recording)
    streaming.job.finish().wait_until_idle()
    [file] = recording.files()
    content = bytearray(file.read_bytes())
    second = content.index(content[:14], 1)
    content[second + 70] ^= 1
    file.write_bytes(content)
    (recording.path / "other.0.pb.zst").write_bytes(content[second:])

    refusal = space.perfd("send", recording, *collector.options, status=1).stderr
    assert "other.0.pb.zst lacks its first frame" in refusal and "1 of the 2 files" in refusal
    assert "neither here nor at" in refusal
    assert steps(collector.recording(recording.path.name)) == streaming.calls


def test_attach_streams_too(space, spawner):
    collector = Collector(space)
    job = spawner()
    attached = space.perfd("attach", job.pid, "--duration", "100ms", *collector.options)
    assert "Sent to perfd://" in attached.stderr and not local_names(space)
    assert collector.recording().columns("processes", "pid state") == [(job.pid, "detached")]


def test_lammps_across_two_nodes_arrives_as_one_recording(space, cluster):
    collector = Collector(space, "--listen", ":0", before=cluster.on("login"))
    space.run(*cluster.open_mpi("node1", "node2"), "perfd-run", *collector.options, "--", *MELT)
    recording = collector.recording()
    assert [path.name for path in recording.files()] == ["node1.0.pb.zst", "node2.0.pb.zst"]
    assert recording.json("processes")["complete"] and not local_names(space)
    assert_all_matched(recording, 1000)


def test_deadlock_across_nodes_is_found_from_the_collectors_copy(space, cluster, program):
    collector = Collector(space, "--listen", ":0", before=cluster.on("login"))
    job = space.start(*cluster.open_mpi("node1", "node2"), "perfd-run", *collector.options, "--",
                      program("mpi_stuck.c", compiler=OPEN_MPI.compiler), "receive_first")
    job.wait_for_output("stuck", 2)
    recording = collector.recording()

    def stuck():
        return sorted((row["ranks"], row["waiting_on"]) for row in recording.rows("stacks")
                      if row["deadlocked"])

    wait_for(lambda: stuck() == [([0], [1]), ([1], [0])], stuck)
    text = space.run(*cluster.on("login"), "perfd", "stacks", recording).stdout
    assert "ask_left" in text and "ask_right" in text
