"""Recordings that are cut, damaged, too new or absurd."""
import json
import os
import re

import pytest
import zstandard

from harness.handmade import (CHECKPOINT, FIRST, HEADER_SIZE, TIMELINE, UPDATE, File, frame, header,
                              message_type, save)
from harness.model_job import model_files

MEMORY_LIMIT = "--as=" + str(100 * 2**20)


def growing_frames():
    """A checkpoint with 1 call, a timeline, updates with 2 and 3, and a last checkpoint with 4."""
    file = File(finished=False)
    thread = file.rank(0)
    file.call(thread, "step", 1, 1)
    file.events(thread, (1, "enter", "step"), (2, "leave", "step"))
    frames = [frame(0, CHECKPOINT, file.rows), frame(1, TIMELINE, file.timeline)]
    for calls in 2, 3:
        update = message_type()()
        update.call_totals.add(thread=thread, path=1, calls=calls)
        frames.append(frame(len(frames), UPDATE, update))
    file.rows.call_totals[0].calls = 4
    file.node.finished = True
    return [*frames, frame(len(frames), CHECKPOINT, file.rows)]


def calls_and_notes(recording):
    document = recording.json("regions")
    assert document["complete"] == (not document["notes"])
    return sum(row["calls"] for row in document["rows"]), " ".join(document["notes"])


def flip(data, offset):
    return data[:offset] + bytes([data[offset] ^ 0x10]) + data[offset + 1:]


def test_cut_file_gives_its_last_whole_totals_and_says_so(space):
    """tests/unit/test_recording.c tries every byte."""
    frames = growing_frames()
    assert calls_and_notes(save(space, b"".join(frames))) == (4, "")
    for whole, expected in (1, 1), (2, 1), (3, 2), (4, 3):
        for extra in 0, 1, HEADER_SIZE, len(frames[whole]) - 1:
            calls, notes = calls_and_notes(
                save(space, b"".join(frames[:whole]) + frames[whole][:extra]))
            assert calls == expected
            assert "node0.0.pb.zst ended early" in notes
            assert ("cut short" in notes) == (extra > 0)


def test_cut_inside_the_last_checkpoint_is_noticed_between_its_frames(space):
    file = File()
    file.call(file.rank(0), "step", 7, 1)
    calls, notes = calls_and_notes(save(space, frame(0, CHECKPOINT, file.rows, flags=FIRST)))
    assert calls == 7 and "cut short" in notes


@pytest.mark.parametrize("offset", [3, 20, -2], ids=["signature", "header", "payload"])
def test_flipped_bit_costs_one_frame_and_says_what_is_missing(space, offset):
    for hit in range(5):
        frames = growing_frames()
        frames[hit] = flip(frames[hit], offset % len(frames[hit]))
        recording = save(space, b"".join(frames))
        calls, notes = calls_and_notes(recording)
        assert calls == (3 if hit == 4 else 4)
        assert "node0.0.pb.zst is damaged" in notes
        assert ("The totals are whole" in notes) == (hit != 4)
        assert len(recording.rows("regions", "--since", 0)) == (hit != 1)


def test_totals_whose_names_were_lost_still_count(space):
    recording = save(space, b"".join(growing_frames()[2:4]))
    assert recording.columns("regions", "name calls") == [("(unknown)", 3)]


def test_missing_node_is_named_by_its_ranks(space):
    recording = save(space, model_files()[1])
    assert recording.columns("mpi", "calls") == [(2,)]
    assert not recording.json("mpi")["complete"]
    assert "Ranks 0-1 of 3 are missing" in recording.text()
    assert "Ranks 0-1" in space.perfd("report", recording, "--view=mpi", "--format=csv").stderr


@pytest.mark.parametrize("make", [lambda path: path.touch(), lambda path: path.touch(0), os.mkfifo,
                                  os.mkdir, lambda path: path.symlink_to("nowhere")],
                         ids=["empty", "forbidden", "fifo", "folder", "dangling"])
def test_file_that_cannot_be_read_is_named_and_the_rest_is_read(space, make):
    recording = save(space, *model_files())
    make(recording.path / "gamma.0.pb.zst")
    document = recording.json("mpi")
    assert document["rows"][0]["calls"] == 6 and not document["complete"]
    assert "gamma.0.pb.zst" in document["notes"][0]


def test_files_of_two_jobs_are_noticed(space):
    assert "different jobs" in save(space, File("a"), File("b", job_key="other")).text()


def test_newer_format_is_refused_by_name(space):
    recording = save(space, File("old"), frame(0, CHECKPOINT, b"anything", version=2))
    job = space.perfd("report", recording, status=1)
    assert job.stdout == ""
    assert re.fullmatch(r"perfd: .*node1\.1\.pb\.zst has format version 2, .*newer perfd\n",
                        job.stderr)


def test_unknown_fields_frames_and_records_are_skipped(space):
    file = File()
    thread = file.rank(0)
    file.events(thread, (1, "enter", "MPI_Send"), (1, "gap", 7, 7), (1, "send", 2, 1, 0, 64, 9),
                (2, "leave", "MPI_Send"))
    file.timeline.event_chunks[0].codes[1] += 50 << 6
    field_1000 = b"\xc2\x3e\x03new"
    recording = save(space, frame(0, 9, b"not protobuf") + frame(1, TIMELINE, file.timeline) +
                     frame(2, CHECKPOINT, file.rows.SerializeToString() + field_1000))
    assert recording.json("mpi")["complete"]
    assert recording.columns("mpi", "calls total_s sent_bytes", "--since", 0) == [(1, 1, 64)]


def zstd_bomb():
    compressor = zstandard.ZstdCompressor().compressobj()
    return b"".join(compressor.compress(bytes(2**20)) for _ in range(256)) + compressor.flush()


def report_in_little_memory(space, recording, *options):
    job = space.run("prlimit", MEMORY_LIMIT, "perfd", "report", recording, "--format=json",
                    *options)
    return json.loads(job.stdout)


@pytest.mark.parametrize("make", [
    lambda: header(5, UPDATE, 2**32 - 1, 10),
    lambda: header(5, UPDATE, 10, 2**32 - 1) + bytes(10),
    lambda: frame(5, UPDATE, bytes(128 * 1024 + 1)),
    lambda: header(5, UPDATE, len(zstd_bomb()), 1000) + zstd_bomb(),
    lambda: frame(5, UPDATE, b"\x0a\xff\xff\xff\xff\x07"),
    lambda: frame(2**64 - 2, UPDATE, b""),
], ids=["payload", "message", "past the limit", "bomb", "field", "sequence"])
def test_frame_that_claims_a_huge_size_is_refused_in_little_memory(space, make):
    recording = save(space, b"".join(growing_frames()) + make())
    document = report_in_little_memory(space, recording, "--view=regions")
    assert document["rows"][0]["calls"] == 4
    assert "is damaged" in document["notes"][0]


def test_huge_ids_counts_and_cycles_take_little_memory(space):
    most = 2**32 - 1
    file = File(world_size=most)
    file.rows.processes.add(id=most, parent=most, rank=2**31 - 1, thread_count=most)
    file.rows.threads.add(id=most, process=most, number=2**31 - 1)
    file.rows.sites.add(id=most, kind="MPI", name="MPI_Huge", module=most)
    file.rows.paths.add(id=most, parent=most, site=most)
    file.rows.stacks.add(id=most, parent=most, site=most)
    file.rows.call_totals.add(thread=most, path=most, calls=2**64 - 1, total_ns=2**64 - 1)
    file.rows.sample_totals.add(thread=most, stack=most, samples=2**64 - 1, cpu_ns=2**64 - 1)
    file.rows.traffic_totals.add(thread=most, path=most, peer=2**31 - 1, bytes=2**64 - 1)
    file.rows.positions.add(thread=most, path=most, peers=f"{2**31 - 1},0-{2**64}/0")
    recording = save(space, file)
    documents = {view: report_in_little_memory(space, recording, "--view", view)
                 for view in space.view_names()}
    assert documents["mpi"]["rows"][0]["calls"] == 2**63 - 1
    assert "Ranks 0-2147483646" in documents["mpi"]["notes"][0]


def test_path_deeper_than_the_limit_keeps_its_calls(space):
    file = File()
    thread = file.rank(0)
    site = file.measured_site("again")
    for parent in range(5000):
        file.add("paths", parent=parent, site=site)
        file.rows.call_totals.add(thread=thread, path=parent + 1, calls=1)
    assert save(space, file).columns("regions", "name calls") == [("again", 5000)]
