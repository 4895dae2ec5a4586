"""Real jobs that stream through real NATS servers, which meet with trouble."""
import base64
import re
import shlex
import signal
import stat
from pathlib import Path

import pytest

from harness import wait_for
from harness.collector import Collector, contents
from harness.handmade import save
from harness.installation import run_tool
from harness.nats import FRAMES, OWNERS, Nats, messages_of, recording_id, subject_of
from harness.noise import make_frames
from harness.streaming import Streaming, assert_equal_copies, local_names, steps

PATIENT = "--send-wait", "80s"


def await_copy(space, collector, name="copy.perfd"):
    wait_for(lambda: (collector.folder / name).exists()
             and contents(collector.folder / name) == contents(space.path / name),
             lambda: f"{name} at {collector.job}")


def stored(collector, name="job.perfd", host="node0"):
    return (collector.folder / name / f"{host}.0.pb.zst").read_bytes()


def test_config_file_is_the_whole_setup_and_nothing_stays_in_the_stream(space, program):
    nats = Nats(space)
    collector = Collector(space, "--nats", nats.url)
    assert stat.S_IMODE(collector.config.stat().st_mode) == 0o600
    streaming = Streaming(space, program, *collector.options)
    streaming.work()
    recording = collector.recording()
    streaming.await_arrival(recording)
    assert "still being written" in recording.text()
    assert f"Sent to {nats.url}" in streaming.job.finish().stderr and not local_names(space)

    nats.await_empty()
    assert steps(recording, "--since", 0) == 200 and recording.json()["complete"]
    collector.stop()
    assert nats.info()["state"]["consumer_count"] == 0
    assert nats.info()["config"]["discard"] == "new" and nats.info(OWNERS)["config"]["max_age"] > 0
    assert "lacks" not in collector.job.stderr and "dropped" not in collector.job.stderr


def test_attach_streams_too(space, spawner):
    nats = Nats(space)
    collector = Collector(space, "--nats", nats.url)
    job = spawner()
    attached = space.perfd("attach", job.pid, "--duration", "100ms", *collector.options)
    assert "Sent to nats://" in attached.stderr and not local_names(space)
    nats.await_empty()
    assert collector.recording().columns("processes", "pid state") == [(job.pid, "detached")]


def test_cluster_loses_its_leader_and_the_collector_has_a_successor(space, program):
    nats = Nats(space, 3, "max_payload: 8192")
    collector = Collector(space, "--nats", nats.url)
    stranger = Collector(space, "--nats", nats.url, folder="elsewhere")
    stranger.stop()
    assert [nats.info(stream)["config"]["num_replicas"] for stream in (FRAMES, OWNERS)] == [3, 3]
    streaming = Streaming(space, program, *collector.options, "-o", "copy.perfd", *PATIENT)
    streaming.work(20000)
    streaming.await_arrival(collector.recording())

    collector.stop(signal.SIGKILL)
    with collector.recording().files()[0].open("ab") as end:
        end.write(bytes(5000))
    stranger.start()
    streaming.work(20000)
    wait_for(lambda: nats.message_count() > 3)
    stranger.await_log("wait for the collector of another folder")
    collector.start()
    leader = nats.leader()
    nats.kill(leader)
    streaming.work(20000)
    streaming.await_arrival(collector.recording())

    # The server that was lost comes back, and has to serve what waits in the stream.
    collector.stop()
    streaming.work(20000)
    nats.start(leader)
    streaming.job.finish()
    nats.await_replicas()
    nats.kill(nats.leader(), signal.SIGINT)
    collector.start()
    await_copy(space, collector)
    assert_equal_copies(space, collector)
    assert steps(collector.recording(), "--since", 0) == 80000 and not stranger.names()
    nats.await_empty()


def test_cut_link_and_full_disk_do_not_hold_up_the_job_and_lose_nothing(space, cluster, program):
    login = cluster.on("login")
    nats = Nats(space, 3, before=login, host=cluster.address("login"))
    folder = space.path / "collected"
    folder.mkdir()
    run_tool(*login, "mount", "-t", "tmpfs", "-o", "size=4M,mode=777", "none", folder)
    collector = Collector(space, "--nats", nats.url, before=login)
    collector.folder = Path(f"/proc/{collector.job.pid}/root{folder}")
    streaming = Streaming(space, program, "--send-to", nats.url, "-o", "copy.perfd", *PATIENT,
                          before=cluster.on("node1"))
    streaming.work()
    collector.await_log("Receiving")

    space.run(*login, "sh", "-c", f"cat /dev/zero > {folder}/other", status=1)
    streaming.work(20000)
    collector.await_log("cannot store copy.perfd: No space left on device; its frames wait in NATS")
    for port in nats.ports:
        cluster.cut("node1", port)
    streaming.work(20000)
    streaming.await_arrival(space.recording("copy.perfd"))
    cluster.mend("node1")
    assert "perfd send" not in streaming.job.finish().stderr
    (collector.folder / "other").unlink()
    await_copy(space, collector)


def test_full_stream_fills_the_spool_and_the_totals_still_arrive(space, program):
    nats = Nats(space, 3, "max_payload: 16384")
    nats.make_stream(max_bytes=256 * 1024, num_replicas=3)
    collector = Collector(space, "--nats", nats.url)
    collector.stop()
    streaming = Streaming(space, program, *collector.options, "--spool-size", "64K", "--budget",
                          "off", "--ring-size", "64M", *PATIENT)
    while nats.info()["state"]["bytes"] < 230 * 1024:
        streaming.work(50000)
    streaming.work(500000)
    assert nats.info()["state"]["first_seq"] == 1
    collector.start()
    assert "raise --spool-size" in streaming.job.finish().stderr
    nats.await_empty()

    recording = collector.recording()
    source = recording.sources()["regions"]
    assert steps(recording) == streaming.calls and recording.json()["complete"]
    assert source["lost"] > 0 and source["kept"] + source["lost"] == 2 * streaming.calls
    assert "lacks" not in collector.job.stderr and not local_names(space)


def test_two_collectors_share_the_recordings_and_split_none(space):
    nats = Nats(space)
    collectors = [Collector(space, "--nats", nats.url, folder=name) for name in ("one", "two")]
    names = [f"job{number}.perfd" for number in range(6)]
    files = {f"node{number}": make_frames(5, host=f"node{number}") for number in range(8)}
    for end in 2, 5:
        for name in names:
            for sender, frames in enumerate(files.values()):
                nats.request(subject_of(name), *messages_of(name, frames[:end], sender, end))
        nats.await_empty()

    shares = [collector.names() for collector in collectors]
    assert all(shares) and sorted(shares[0] + shares[1]) == names
    for collector in collectors:
        for name in collector.names():
            assert contents(collector.folder / name) == {
                f"{host}.0.pb.zst": b"".join(frames) for host, frames in files.items()}


def test_recording_passes_within_a_folder_and_to_another_only_when_told(space):
    nats = Nats(space)
    first = Collector(space, "--nats", nats.url)
    frames = make_frames(4)

    def publish(number):
        nats.request(subject_of("job.perfd"),
                     *messages_of("job.perfd", [frames[0], frames[number]], parcel=number))

    publish(1)
    nats.await_empty()
    second = Collector(space, "--nats", nats.url)
    stranger = Collector(space, "--nats", nats.url, folder="elsewhere")
    first.stop()
    publish(2)
    nats.await_empty()
    assert stored(second) == b"".join(frames[:3]) and not stranger.names()

    second.stop()
    publish(3)
    nats.request(f"$KV.PERFD_OWNERS.{recording_id('job.perfd')}", b"")
    nats.await_empty()
    assert stored(stranger) == frames[0] + frames[3]
    stranger.await_log("lacks frames 1 to 2")


@pytest.mark.parametrize("server, stream", [
    ("max_payload: 2048", {}), ("", {"max_msg_size": 5000})], ids=["server", "stream"])
def test_largest_frames_pass_a_small_limit(space, server, stream):
    nats = Nats(space, settings=server)
    nats.make_stream(**stream)
    collector = Collector(space, "--nats", nats.url)
    recording = save(space, b"".join(make_frames(4, 128 * 1024)))
    space.perfd("send", recording, *collector.options)
    nats.await_empty()
    assert stored(collector) == recording.files()[0].read_bytes()


@pytest.mark.parametrize("window_ns", [10**8, 3600 * 10**9], ids=["past window", "within window"])
def test_sending_again_stores_nothing_twice_and_restores_what_was_lost(space, window_ns):
    nats = Nats(space)
    nats.make_stream(duplicate_window=window_ns)
    collector = Collector(space, "--nats", nats.url)
    frames = make_frames(40, 50000)
    whole = b"".join(frames[:20] + frames[21:])
    recording = save(space, b"".join(frames[:20]) + bytes(100) + b"".join(frames[21:]))
    for is_lost in False, True, False:
        assert "has arrived" in space.perfd("send", recording, *collector.options).stderr
        nats.await_empty()
        assert stored(collector) == whole
        if is_lost:
            collector.recording().files()[0].unlink()
    collector.await_log("lacks frames 20 to 20")


def test_each_message_has_its_own_id_for_the_duplicate_window(space):
    nats = Nats(space, settings="max_payload: 4096")
    nats.make_stream()
    space.perfd("send", save(space, b"".join(make_frames(4, 5000))), "--send-to", nats.url)
    count, ids = nats.message_count(), set()
    for number in range(1, count + 1):
        message = nats.api(f"MSG.GET.{FRAMES}", seq=number)["message"]
        header, data = (base64.b64decode(message[part]) for part in ("hdrs", "data"))
        [name] = re.findall(rb"Nats-Msg-Id: (\S+)", header)
        assert name.split(b"-") == data.split()[:3] and len(header + data) <= 4096
        ids.add(name)
    assert len(ids) == count > 3


def test_job_that_ends_first_leaves_the_rest_and_says_how_to_send_it(space, program):
    nats = Nats(space)
    collector = Collector(space, "--nats", nats.url)
    streaming = Streaming(space, program, *collector.options, "--send-wait", "200ms")
    streaming.work()
    recording = collector.recording()
    streaming.await_arrival(recording)
    nats.kill()
    streaming.work()
    [advice] = re.findall(r"deliver it with: (.*)", streaming.job.finish().stderr)
    collector.await_log("cannot collect from .* keeps trying")

    nats.start()
    assert "lacks" not in space.run(*shlex.split(advice), cwd="/").stderr
    nats.await_empty()
    assert steps(recording, "--since", 0) == 400 and recording.json()["complete"]
    assert "lacks" not in collector.job.stderr


def test_pieces_that_repeat_stop_short_or_come_late_keep_the_order(space):
    nats = Nats(space)
    collector = Collector(space, "--nats", nats.url)
    frames, others = make_frames(7, 1000), make_frames(4, 1000, "node1")
    broken = messages_of("job.perfd", frames[:4], parcel=1, size=500)
    again = messages_of("job.perfd", frames[:4], parcel=2, size=700)
    later = messages_of("job.perfd", frames[:1] + frames[4:], parcel=3, size=700)
    other = messages_of("job.perfd", others, sender=2, size=900)

    def publish(*messages):
        for message in messages:
            nats.request(subject_of("job.perfd"), message)

    publish(*broken[:3], *other[:2], *again[:2], again[1], again[0], broken[3], *again[2:],
            *later[:2])
    wait_for(lambda: nats.message_count() == 4)
    assert stored(collector) == b"".join(frames[:4])
    collector.stop()
    publish(again[-1], *other[2:], *later[2:])
    collector.start()
    nats.await_empty()
    assert stored(collector) == b"".join(frames)
    assert stored(collector, host="node1") == b"".join(others)


def test_poison_is_logged_once_and_deleted(space):
    nats = Nats(space)
    collector = Collector(space, "--nats", nats.url)
    frames = make_frames(3)
    damaged = frames[1][:-5] + bytes(5)
    poison = [
        ("job.perfd", b"", "not from perfd"),
        ("job.perfd", b"1 1 0 ffffffffffffffff\nx", "sizes are wrong"),
        ("job.perfd", b"1 1 0 1\nx", "does not name a recording"),
        ("job.perfd", *messages_of("job.perfd", [frames[0][:-1]]), "cut short"),
        ("job.perfd", *messages_of("job.perfd", frames[1:]), "do not belong to its subject"),
        ("job.perfd", *messages_of("other.perfd", frames), "do not belong to its subject"),
        ("../out.perfd", *messages_of("../out.perfd", frames), "no plain name"),
        ("job.perfd", *messages_of("job.perfd", [frames[0], damaged]), "frame 1 is damaged"),
    ]
    numbers = [nats.request(subject_of(name), data)["seq"] for name, data, _ in poison]
    nats.request("perfd.v1.frames.stray", *messages_of("job.perfd", frames))
    nats.request(subject_of("job.perfd"), *messages_of("job.perfd", frames))
    nats.await_empty()

    for number, (_, _, cause) in zip(numbers, poison):
        assert len(re.findall(f"dropped message {number} of .*{cause}", collector.job.stderr)) == 1
    assert "frames.stray" in collector.job.stderr
    assert stored(collector) == b"".join(frames)
    assert collector.names() == ["job.perfd"] and not local_names(space)

    nats.request("perfd.v1.frames.null\0byte", b"")
    nats.request(subject_of("next.perfd"), *messages_of("next.perfd", frames))
    collector.recording("next.perfd")


def test_missing_full_or_unfit_stream_is_named(space):
    nats = Nats(space)
    recording = save(space, b"".join(make_frames(4, 50000)))

    def send():
        return space.perfd("send", recording, "--send-to", nats.url, "--send-wait", "1s",
                           status=1).stderr

    wait_for(lambda: "start `perfd collect --nats`" in send())
    nats.make_stream(max_bytes=20000, deny_delete=True)
    wait_for(lambda: "the stream is full" in send())
    assert "has deny_delete" in space.perfd("collect", "--dir", "d", "--nats", nats.url,
                                            status=1).stderr
    plain = Nats(space, jetstream=False)
    assert "with -js" in space.perfd("collect", "--dir", "d", "--nats", plain.url, status=1).stderr
    assert not (space.path / "d/collector.conf").exists()
