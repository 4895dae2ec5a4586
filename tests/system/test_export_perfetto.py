"""`perfd export --format perfetto`, read back by that format's rules: see harness/perfetto.py."""
from collections import Counter

import pytest

from harness import OPEN_MPI
from harness.handmade import CHECKPOINT, File, at, bits, frame, ns, save
from harness.lammps import MELT
from harness.perfetto import Trace
from harness.recording import exported_stack

CALLS = "mpi", "region", "function"
HOSTILE = ["a;b", "two\nlines\r", "\x1b[2J", "<img src=x>", "f<int, \"é\">::operator[]",
           "x" * 20000]
WORLD = 1


@pytest.fixture(scope="module")
def lammps(module_space):
    return module_space.record(*OPEN_MPI.run(2), *MELT, options=["--lossless"])


@pytest.fixture(scope="module")
def whole(lammps):
    return export(lammps)


def export(recording, *options):
    space = recording.workspace
    job = space.perfd("export", recording, "--format", "perfetto", "-o", "trace", *options)
    trace = Trace(space.path / "trace")
    trace.told = job.stderr
    return trace


def total(pairs):
    sums = Counter()
    for key, amount in pairs:
        sums[key] += amount
    return +sums


def spans(slices):
    return [(each.name, each.start / 1e9, each.end / 1e9) for each in slices]


def check_counts(trace, recording, *options):
    def rows(view, *more):
        return recording.rows(view, *options, *more)

    calls = [each for each in trace.of(*CALLS) if "start" not in each.arguments]
    assert calls
    assert Counter((each.track.rank, each.path) for each in calls) == total(
        ((row["rank"], tuple(row["path"])), row["calls"]) for row in rows("tree", "--by", "rank"))
    assert Counter((sample.track.rank, sample.stack) for sample in trace.samples) == total(
        ((row["rank"], exported_stack(row)), row["samples"])
        for row in rows("samples", "--by", "rank"))
    sends = [each for each in trace.of("message") if each.name == "send"]
    assert total((each.track.rank, each.arguments["bytes"]) for each in sends) == total(
        (row["rank"], row["sent_bytes"] or 0) for row in rows("mpi", "--by", "rank")
        if row["name"] in ("MPI_Send", "MPI_Sendrecv"))


def test_counts_equal_the_report(lammps, whole):
    check_counts(whole, lammps)
    assert {sample.module for sample in whole.samples} >= {"liblammps.so.0"}
    assert f"with {len(whole.of(*CALLS)):,} calls" in whole.told


def test_times_equal_the_report(lammps, whole):
    times = total((each.name, (each.end - each.start) / 1e9) for each in whole.of("mpi"))
    for row in lammps.rows("mpi"):
        # Totals are converted from ticks at one rate, and the timeline at the rate of the moment.
        assert times[row["name"]] == pytest.approx(row["total_s"], rel=0.01, abs=1e-5)
    states = total(((each.track.rank, each.name), (each.end - each.start) / 1e9)
                   for each in whole.of("sched"))
    assert states == pytest.approx(total(
        ((row["rank"], state), row[f"{state}_s"]) for row in lammps.rows("sched", "--by", "rank")
        for state in ("running", "runnable", "blocked")))


def test_every_message_is_a_flow_from_its_send_to_its_receive(lammps, whole):
    assert Counter((send.track.rank, receive.track.rank) for send, receive in whole.flows) == {
        (sender, receiver): count
        for sender, receiver, count in lammps.columns("messages", "sender receiver messages")}
    for send, receive in whole.flows:
        assert send.path[-2:] in (("MPI_Send", "send"), ("MPI_Sendrecv", "send"))
        assert receive.path[-2:] in (("MPI_Wait", "receive"), ("MPI_Sendrecv", "receive"))
        assert send.arguments == {**receive.arguments, "peer": receive.track.rank}


def test_rank_and_window_select(lammps, whole):
    sends = [each.start // 1000 for each in whole.of("message") if each.name == "send"]
    since_us, until_us = sends[len(sends) // 3], sends[len(sends) * 2 // 3]
    options = "--rank", 1, "--since", f"{since_us}us", "--until", f"{until_us}us"
    trace = export(lammps, *options)
    check_counts(trace, lammps, *options)
    assert {track.rank for track in trace.tracks.values()} == {None, 1}
    times = [*(time for each in trace.slices for time in (each.start, each.end)),
             *(sample.time for sample in trace.samples),
             *(time for track in trace.tracks.values() for time, _ in track.values)]
    assert (min(times), max(times)) == (since_us * 1000, until_us * 1000)


def test_hosts_with_equal_pids_and_late_numbers(space):
    sender, receiver = File("node0"), File("node1")
    sender.events(sender.rank(0), *(
        event for number in (1, 2, 3) for event in (
            (number, "enter", "MPI_Send"), (number, "send", 2, 8, WORLD, 10 * number, number),
            (number + 0.5, "leave", "MPI_Send"))))
    # The last is received first, and learns its number only when the others have come.
    receiver.events(
        receiver.rank(1),
        (0.5, "enter", "MPI_Wait"), (0.5, "receive", 1, 8, WORLD, 30, 0, 7),
        (4, "leave", "MPI_Wait"),
        (4, "enter", "MPI_Waitall"), (4, "receive", 1, 8, WORLD, 20, 0, 6),
        (4, "receive", 1, 8, WORLD, 10, 1, 5), (4, "number", 2, 6), (4, "number", 3, 7),
        (5, "leave", "MPI_Waitall"))
    trace = export(save(space, sender, receiver))
    assert [track.name for track in trace.tracks.values() if track.name.startswith("rank")] == [
        "rank 0: app on node0", "rank 1: app on node1"]
    assert sorted((send.start, send.arguments["bytes"], receive.arguments, receive.parent.name)
                  for send, receive in trace.flows) == [
        (ns(number), 10 * number, {"peer": 0, "tag": 7, "bytes": 10 * number}, call)
        for number, call in ((1, "MPI_Waitall"), (2, "MPI_Waitall"), (3, "MPI_Wait"))]


def test_what_was_not_seen_is_marked(space):
    file = File()
    file.events(file.thread(file.process(rank=0), events_kept=4, events_lost=4),
                (1, "enter", "lost"), (2, "gap", 4), (3, "restate", "open"),
                (4, "polls", file.path("open/MPI_Test"), 9, 500, 100))
    trace = export(save(space, file))
    assert [(*spans([each])[0], each.arguments) for each in trace.slices] == [
        ("lost", 1, 2, {"end": "unseen"}), ("(events lost)", 2, 2, {"events": 4}),
        ("open", 3, 10, {"start": "unseen", "end": "never"}),
        ("MPI_Test", 4, 4, {"calls": 9, "since_first_ns": 500, "inside_ns": 100})]
    assert "The timeline has 50.0% of the run's events" in trace.told


def test_counters(space):
    file = File()
    thread = file.rank(0)
    residual, cells, memory, sent = (
        file.define("sites", kind="COUNTER", name=name, unit=unit) for name, unit in (
            ("residual", ""), ("cells", ""), ("memory", "bytes"), ("sent", "bytes")))
    file.events(thread, (1, "set", residual, bits(0.5)), (1, "add", cells, bits(3)),
                (2, "set", residual, bits(0.25)), (2, "add", cells, bits(4)))
    level = file.add("series", site=memory, kind="LEVEL", process=1).id
    amount = file.add("series", site=sent, kind="AMOUNT").id
    for series, start, end, value in [(level, 1, 1, 7), (level, 1, 3, 7), (level, 3, 3, 9),
                                      (amount, 1, 3, 10), (amount, 3, 4, 2), (amount, 6, 7, 1)]:
        file.timeline.series_chunks.add(start_ns=at(end), delta_ns=[0], series=[series],
                                        span_ns=[ns(end - start)], values=[value])
    recording = save(space, file)

    def counters(*options):
        return {(track.parent.name, track.name, track.unit):
                [(time / 1e9, value) for time, value in track.values]
                for track in export(recording, *options).tracks.values() if track.is_counter}

    assert counters() == {
        ("thread 0", "residual", ""): [(1, 0.5), (2, 0.25)],
        ("thread 0", "cells", ""): [(1, 3), (2, 7)],
        ("rank 0: app on node0", "memory", "bytes"): [(1, 7), (3, 9)],
        ("node0", "sent per second", "bytes/s"): [(1, 5), (3, 2), (4, 0), (6, 1), (7, 0)]}
    assert counters("--since", "2.5s", "--until", "3.5s") == {
        ("rank 0: app on node0", "memory", "bytes"): [(2.5, 7), (3, 9)],
        ("node0", "sent per second", "bytes/s"): [(2.5, 5), (3, 2), (3.5, 0)]}


def test_spells_that_overlap_or_come_late_keep_their_times(space):
    file = File()
    thread = file.rank(0)
    thief = file.add("thieves", kind="OTHER", command="backup").id
    spells = [("runnable", 1, 3), ("running", 2, 4), ("blocked", 4, 5),
              *(("running", 9 - step / 8, 9.125 - step / 8) for step in range(30))]
    for state, start, end in spells:
        file.timeline.sched_chunks.add(
            start_ns=at(end), delta_ns=[0], time_ns=[ns(end - start)], threads=[thread], paths=[0],
            states=[["running", "runnable", "blocked"].index(state)], subjects=[thief],
            preemptions=[0], migrations=[0])
    slices = export(save(space, file)).slices
    assert sorted(spans(slices)) == sorted(spells)
    assert {(each.track.name, each.parent) for each in slices} == {("thread 0: scheduler", None)}
    assert [each.arguments for each in slices[:3]] == [{"taken_by": "backup"}, {"cpu": 1}, {}]


def test_gpu_streams_and_launches(space, gpu):
    recording = gpu.record(space, """
        enter solve
        kernel axpy +10 12 stream=7 grid=4 block=32
        kernel dot +11 14 stream=7
        copy htod +10 13 stream=8 bytes=4096 device=1
        leave solve
        sync
    """)
    trace = export(recording)
    work = {each.name: each for each in trace.of("gpu_kernel", "gpu_copy")}
    rows = [row for row in recording.rows("gpu") if row["kind"] != "idle"]
    assert {name: (each.end - each.start) / 1e9 for name, each in work.items()} == pytest.approx(
        {row["name"]: row["total_s"] for row in rows})
    assert sorted((each.track.name, each.arguments.get("bytes")) for each in work.values()) == [
        ("GPU 0 stream 7", None), ("GPU 0 stream 7", None), ("GPU 1 stream 8", 4096)]
    assert work["axpy"].arguments.items() >= {"grid": "4x1x1", "block": "32x1x1"}.items()
    assert {end.name: launch.path for launch, end in trace.flows} == dict.fromkeys(
        work, ("solve", "launch"))
    assert Counter(each.name for each in trace.of("gpu_call", "gpu_sync", "gpu_overhead")) == total(
        recording.columns("gpu-calls", "name calls"))


def test_hostile_names_stay_as_they_are(space):
    file = File()
    thread = file.thread(file.process(HOSTILE[1], rank=0), name=HOSTILE[2])
    for time, name in enumerate(HOSTILE):
        file.events(thread, (time, "enter", [name]), (time + 1, "leave", [name]))
        file.sample_at(time, thread, [name], 0.01)
        file.mark(thread, time, name)
    file.events(thread, (8, "enter", "not ?? UTF-8"))
    rows = file.rows.SerializeToString().replace(b"not ?? ", b"not \xff\xfe ")
    trace = export(save(space, file.frames()[0] + frame(1, CHECKPOINT, rows)))
    assert [each.name for each in trace.of("region")] == [*HOSTILE, r"not \xff\xfe UTF-8"]
    assert [each.name for each in trace.of("mark")] == HOSTILE
    assert [sample.stack for sample in trace.samples] == [(name,) for name in HOSTILE]


def test_full_disk_is_an_error(lammps):
    job = lammps.workspace.perfd("export", lammps, "--format", "perfetto", "-o", "/dev/full",
                                 status=1)
    assert "cannot write /dev/full: No space left" in job.stderr
    assert "Wrote" not in job.stderr
