"""Where a collector puts the frames that it is sent, and that it keeps each once."""
import os
import signal
import threading

import pytest

from harness.collector import Collector, contents, deliver, frames_of
from harness.handmade import CHECKPOINT, UPDATE, File, frame


@pytest.fixture
def collector(space):
    return Collector(space)


def test_another_job_or_daemon_gets_a_place_of_its_own(collector):
    first, other_job, other_host = frames_of(), frames_of(key="other"), frames_of("node1")
    again = File("node0")
    again.node.job_key, again.node.daemon_pid = "job", 99
    other_daemon = [frame(0, CHECKPOINT, again.rows)]
    for frames in first, other_job, other_host, other_daemon, other_job, first:
        deliver(collector, "job.perfd", frames)
    assert contents(collector.folder / "job.perfd") == {
        "node0.0.pb.zst": b"".join(first), "node0.1.pb.zst": other_daemon[0],
        "node1.0.pb.zst": b"".join(other_host)}
    assert contents(collector.folder / "job.2.perfd") == {"node0.0.pb.zst": b"".join(other_job)}


def test_frames_are_stored_once_whoever_sends_them(collector):
    frames = frames_of(count=8)
    one, other = collector.sender().hello(), collector.sender().hello()
    assert one.open("job.perfd", frames[0]).next == 1
    assert one.send(frames[1:4]).receipt().next == 4
    assert other.open("job.perfd", frames[0]).next == 4
    assert one.send(frames[4:6]).receipt().next == 6
    assert other.send(frames[2:]).receipt().next == 8
    assert one.send([frame(5, UPDATE, b"something else")]).receipt().next == 8
    assert contents(collector.folder / "job.perfd") == {"node0.0.pb.zst": b"".join(frames)}


def test_batches_that_end_near_the_end_of_a_turn_are_answered(collector):
    frames = frames_of(count=1)
    sender = collector.sender().hello()
    sender.open("job.perfd", frames[0])
    for size in range(87_000, 93_000, 200):
        batch = [frame(len(frames) + index, UPDATE, os.urandom(size)) for index in range(3)]
        frames += batch
        collector.job.signal(signal.SIGSTOP)
        sending = threading.Thread(target=sender.send, args=[batch])
        sending.start()
        sending.join(0.02)
        collector.job.signal(signal.SIGCONT)
        sending.join()
        assert sender.receipt().next == len(frames)
    assert contents(collector.folder / "job.perfd") == {"node0.0.pb.zst": b"".join(frames)}


def test_damage_after_a_crash_is_cut_off_only_where_it_can_be_sent_again(collector):
    frames = frames_of(count=6)
    deliver(collector, "job.perfd", frames)
    collector.stop()
    [file] = collector.recording().files()
    damaged = bytearray(b"".join(frames))
    for number in 1, 4:
        damaged[len(b"".join(frames[:number + 1])) - 6] ^= 1
    file.write_bytes(damaged)
    collector.start()
    assert collector.sender().hello().open("job.perfd", frames[0], resend_from=3).next == 4
    assert file.read_bytes() == damaged[:len(b"".join(frames[:4]))]
