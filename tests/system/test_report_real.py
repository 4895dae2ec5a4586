"""The reader and the daemon agree: on real recordings, whole and damaged."""
import os
import re
import struct

import pytest

from harness import OPEN_MPI, ROOT
from harness.handmade import CHECKPOINT, HEADER_SIZE, save


@pytest.fixture(scope="module")
def example(module_space, program):
    job = program(ROOT / "examples/imbalance.c", compiler=OPEN_MPI.compiler, flags=["-lm"])
    return module_space.record(*OPEN_MPI.run(2), job, options=["--lossless"])


def frames_of(data):
    """Yields the kind, start and end of each frame, by docs/format.md."""
    start = 0
    while start < len(data):
        size, _, kind = struct.unpack_from("<IIB", data, start + 40)
        yield kind, start, start + HEADER_SIZE + size
        start += HEADER_SIZE + size


def test_summary_of_the_example_shows_its_own_functions_and_not_mpis(example):
    hotspots = re.search(r"Hotspots outside MPI.*?\n\n", example.text(), re.DOTALL)[0]
    assert re.search(r"\n  compute_reaction .* 1\n", hotspots)
    assert "opal_progress" not in hotspots


def test_whole_timeline_adds_up_to_the_totals(example):
    for view, columns in [("mpi", "rank name calls sent_bytes received_bytes"),
                          ("messages", "sender receiver messages bytes"),
                          ("hotspots", "rank name module samples")]:
        totals = set(example.columns(view, columns, "--by=rank"))
        assert totals
        assert totals == set(example.columns(view, columns, "--by=rank", "--since=0"))

    totals = example.named("mpi")["MPI_Allreduce"]
    steps = example.columns("mpi", "calls total_s", "--region=MPI_Allreduce", "--by=time",
                            "--interval=10ms")
    assert sum(calls for calls, _ in steps) == totals["calls"]
    assert sum(time for _, time in steps) == pytest.approx(totals["total_s"], rel=0.001, abs=0.001)


def test_every_prefix_is_a_recording_whose_counts_only_grow(space, example):
    data = example.files()[0].read_bytes()
    counts = []
    for _, _, end in frames_of(data):
        recording = save(space, data[:end + 9])
        if counts or space.perfd("report", recording, status=None).returncode == 0:
            document = recording.json("mpi")
            assert document["complete"] == (end == len(data))
            counts.append(sum(row["calls"] for row in document["rows"]))
    assert counts == sorted(counts) and counts[0] < counts[-1]
    assert counts[-1] == sum(row["calls"] for row in example.rows("mpi"))


def test_last_checkpoint_makes_up_for_all_damage_before_it(space, example):
    data = bytearray(example.files()[0].read_bytes())
    for kind, _, end in frames_of(data):
        data[end - 1] ^= kind != CHECKPOINT
    recording = save(space, data)
    assert "The totals are whole" in recording.text()
    for view in "mpi", "samples", "processes":
        assert recording.rows(view) == example.rows(view)


def test_names_from_a_program_stay_plain_text(space, puppet):
    name = os.fsdecode(b'=a; "b" <script>\x1b[2J\xff')
    recording = space.record(puppet, f"+{name}", f"mark:{name}", f"-{name}", f"-{name}")
    kept = '=a; "b" <script>\x1b[2J\\xff'
    assert recording.columns("regions", "name calls") == [(kept, 1)]
    assert recording.columns("marks", "text") == [(kept,)]
    for text in recording.text(), recording.job.stderr:
        assert "<script>\\x1b[2J\\xff" in text and "\x1b" not in text
    assert "<script>" in recording.decode()
