"""NVTX ranges and marks are regions and marks, with exact counts and times."""
import signal
from collections import defaultdict

import pytest

from harness import ROOT
from harness.calls import INSTRUMENT, calls_by_name, calls_by_path, record_unharmed, summary
from harness.installation import run_tool

pytestmark = pytest.mark.usefixtures("cuda")

VARIABLE = "NVTX_INJECTION64_PATH"


@pytest.fixture(scope="module")
def flags():
    folders = run_tool(ROOT / "scripts" / "find-cuda", "--includes").split()
    return [*(f"-idirafter{folder}" for folder in folders), "-ldl"]


@pytest.fixture
def ranges(program, flags):
    return program("nvtx_ranges.c", flags=flags)


def assert_times_as_printed(recording, *names):
    """The job prints the least and the most that each range can have lasted."""
    bounds = defaultdict(list)
    for line in recording.job.stderr.splitlines():
        if line.split(" ")[0] in names:
            bounds[line.split()[0]].append([float(word) for word in line.split()[1:]])
    for name in names:
        row = recording.named("regions")[name]
        least, most = zip(*bounds[name])
        assert 0.99 * sum(least) <= row["total_s"] <= 1.01 * sum(most), name
        assert 0.99 * max(least) <= row["call_max_s"] <= 1.01 * max(most), name
        assert 0.99 * min(least) <= row["call_min_s"] <= 1.01 * min(most), name
        assert row["open"] == 0, name


def test_every_form_of_range_and_mark_is_recorded(space, ranges):
    recording = space.record(ranges, "forms")
    assert calls_by_path(recording) == {
        "narrow": 3, "narrow/wide é世😀": 3, "narrow/wide é世😀/registered": 3, "narrow/event": 3,
        "narrow/event/span": 9}
    assert {(row["kind"], row["open"]) for row in recording.rows("regions")} == {("region", 0)}
    assert [row["text"] for row in recording.rows("marks")] == ["first", "second", "registered"]
    assert 'name: "the conductor of this job"' in recording.decode()


def test_each_domain_has_its_own_stack(space, ranges):
    recording = space.record(ranges, "domains")
    assert calls_by_path(recording) == {
        "step": 2, "step/solver:step": 2, "solver:step/files:write": 2, "files:flush": 2}
    assert [row["text"] for row in recording.rows("marks")] == ["solver:converged"]
    assert "out of order" not in summary(recording)


def test_cpp_scopes_end_when_an_exception_leaves_them(space, program, flags):
    recording = record_unharmed(space, program("nvtx_scopes.cc", flags=flags))
    assert calls_by_path(recording) == {
        "step": 6, "step/physics:advance": 6, "step/physics:advance/forces": 6}
    assert [row["text"] for row in recording.rows("marks")] == ["physics:done"]


def test_overlapping_ranges_each_have_their_own_time(space, ranges):
    recording = space.record(ranges, "overlaps")
    assert calls_by_path(recording) == {"first": 1, "first/second": 1, "second/inside": 1}
    assert_times_as_printed(recording, "first", "second")
    assert "out of order" not in summary(recording)


def test_overlapping_ranges_of_one_name_count_their_time_once(space, ranges):
    recording = space.record(ranges, "same_name")
    assert calls_by_name(recording) == {"request": 2}
    assert_times_as_printed(recording, "request")


def test_range_may_end_on_another_thread_and_outlive_its_own(space, ranges):
    recording = space.record(ranges, "other_threads")
    assert calls_by_name(recording) == {"handed": 3, "after": 3, "orphan": 1}
    assert calls_by_path(recording)["after"] == 3
    assert_times_as_printed(recording, "handed", "orphan")


def test_killed_job_keeps_exact_ranges(space, ranges):
    recording = space.record(ranges, "killed", status=-signal.SIGKILL)
    rows = recording.named("regions")
    assert {name: (row["calls"], row["open"]) for name, row in rows.items()} == {
        "handed": (1, 0), "running": (2, 2), "orphan": (1, 1)}
    assert_times_as_printed(recording, "handed")
    [process] = recording.rows("processes")
    assert 0.07 <= rows["orphan"]["total_s"] <= rows["running"]["total_s"] <= process["wall_s"]


def test_threads_that_end_each_others_ranges_lose_none(space, ranges):
    recording = space.record(ranges, "races")
    assert calls_by_name(recording) == {
        "first": 1, "leg": 200000, **{letter: 12500 for letter in "abcdefghijklmnop"}}
    assert {row["open"] for row in recording.rows("regions")} == {0}


def test_ranges_lie_among_instrumented_functions(space, program, flags):
    job = program("nvtx_ranges.c", flags=[
        *flags, *INSTRUMENT, "-finstrument-functions-exclude-file-list=nvtx3"])
    recording = space.record(job, "overlaps")
    assert calls_by_path(recording) == {"overlaps": 1, "overlaps/first": 1,
                                        "overlaps/first/second": 1, "overlaps/second/inside": 1}


def test_range_may_end_in_a_coroutine(space, ranges):
    recording = space.record(ranges, "switches")
    assert calls_by_path(recording) == {"across": 1, "(switched stack)/away": 1, "back": 1}
    assert_times_as_printed(recording, "across")


def test_forked_child_counts_only_its_own_ranges(space, ranges):
    recording = space.record(ranges, "forks")
    assert calls_by_path(recording) == {
        "epoch": 1, "epoch/load": 1, "load/child": 1, "load/child/batch": 1}
    assert {row["open"] for row in recording.rows("regions")} == {0}


@pytest.mark.parametrize("name, spans", [("span", 3), ("pushed", 2)])
def test_capture_records_calls_of_a_range(space, ranges, name, spans):
    recording = space.record(ranges, "steps", options=["--capture", f"{name}:4-6"])
    assert calls_by_name(recording) == {"span": spans, "pushed": 3, "work": 4 + 5 + 6}


def test_names_with_a_changing_number_are_folded(space, ranges):
    recording = space.record(ranges, "numbered")
    assert calls_by_name(recording) == {
        **{f"step {number}": 1 for number in range(128)}, "step #": 100000 - 128,
        "aten::mm": 100000, "last": 1}
    assert "differ only in a number" in summary(recording)


def test_names_past_the_cap_keep_their_count(space, ranges):
    recording = space.record(ranges, "countless")
    calls = calls_by_name(recording)
    assert (len(calls), sum(calls.values())) == (16384 + 1, 100000)
    assert calls["(other ranges)"] == 100000 - 16384


def test_deep_stack_keeps_its_levels_and_counts(space, ranges):
    recording = space.record(ranges, "deep")
    assert calls_by_name(recording) == {"level": 3000, "after": 1}
    assert calls_by_path(recording)["after"] == 1
    assert "nvtxRangePop missing" in summary(recording)


def test_mistakes_are_named_and_change_nothing(space, ranges):
    recording = space.record(ranges, "mistakes")
    assert calls_by_path(recording) == {"twice": 1, "(unnamed)": 2}
    assert "popped where none was open" in summary(recording)
    assert "while not open" in summary(recording)


def test_nvtx_is_left_alone_without_regions(space):
    assert VARIABLE in space.record("env").job.stdout
    assert VARIABLE not in space.record("env", options=["--without", "regions"]).job.stdout


def test_another_tool_keeps_nvtx(space):
    job = space.record("printenv", VARIABLE, env={VARIABLE: "/opt/tool.so"}).job
    assert job.stdout == "/opt/tool.so\n"
    assert f"{VARIABLE} names another tool" in job.stderr
