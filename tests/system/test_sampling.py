"""Samples are fair and whole by every method: perf_event per CPU, per thread, and ptrace."""
import pytest

from harness import needs_root
from harness.needs import needs_x86

OPTIMISED = ["-O2", "-fomit-frame-pointer"]
METHODS = ["inherited", "per_thread", "ptrace"]


@pytest.fixture
def shares(program):
    return program("shares.c", flags=OPTIMISED)


@pytest.fixture(params=[*METHODS[:2], pytest.param(METHODS[2], marks=needs_x86)])
def method(request):
    return request.param


@pytest.fixture
def record(space, program):
    def record(method, *command, **options):
        return space.record(
            *command, launcher=[program("forbid.c"), "perf"] if method == "ptrace" else [],
            options=["--max-perf-events", 1] if method == "per_thread" else [], **options)

    return record


def sample_source(recording):
    return recording.sources()["sample"]


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_function_that_burns_three_quarters_gets_as_many_samples(space, program, compiler):
    recording = space.record(program("shares.c", compiler=compiler, flags=OPTIMISED), "shares")
    hotspots = recording.hotspots("shares")
    samples = sum(row["samples"] for row in recording.rows("hotspots"))
    assert hotspots["heavy"]["samples"] / samples == pytest.approx(0.75, abs=0.05)
    assert hotspots["heavy"]["file"].endswith(("shares.c", "measured.h"))
    assert hotspots["heavy"]["line"] > 0
    assert sample_source(recording)["state"] == "on"


def test_every_method_finds_the_shares_and_the_callers(record, method, shares):
    recording = record(method, shares, "shares")
    hotspots = recording.hotspots("shares")
    share = hotspots["heavy"]["total_cpu_s"] / hotspots["both"]["total_cpu_s"]
    assert share == pytest.approx(0.75, abs=0.05)
    [cpu_s] = [row["cpu_s"] for row in recording.rows("processes")]
    sampled_s = sum(row["self_cpu_s"] for row in recording.rows("hotspots"))
    assert sampled_s == pytest.approx(cpu_s, rel=0.15)

    [row] = [row for row in recording.rows("samples") if row["path"][-1] == "heavy"]
    assert row["path"][0] == "_start" and row["path"][-4:] == ["main", "shares", "both", "heavy"]
    assert not row["cut"]


def test_every_method_reaches_new_threads_and_children(record, method, shares):
    recording = record(method, shares, "family")
    assert sorted(recording.columns("processes", "threads state exit_code")) == [
        (1, "exited", 0), (4, "exited", 0)]
    rows = [row for row in recording.rows("hotspots", "--by", "thread") if row["name"] == "both"]
    assert sum(row["total_cpu_s"] for row in rows) == pytest.approx(5 * 0.4, rel=0.25)
    assert len({row["thread"] for row in rows}) == 4


def test_every_method_goes_on_after_a_thread_calls_exec(record, method, shares):
    hotspots = record(method, shares, "replaced").hotspots("shares")
    assert hotspots["both"]["total_cpu_s"] == pytest.approx(2, rel=0.25)


def test_every_method_merges_samples_with_open_regions(record, method, puppet):
    recording = record(method, puppet,
                       "+outer", "+inner", "burn:300", "-inner", "idle_burn:300", "-outer")
    rows = recording.rows("hotspots", "--by", "region")
    assert {(row["name"], row["region"]) for row in rows
            if row["name"].endswith("burn") and row["samples"]} == {
        ("burn", "inner"), ("idle_burn", "outer")}


@pytest.mark.parametrize("method, words", [
    ("per_thread", "--max-perf-events"),
    pytest.param("ptrace", "ptrace", marks=needs_x86),
])
def test_fallback_is_named_with_its_reason(record, method, words):
    recording = record(method, "true")
    assert sample_source(recording)["state"] == "fallback"
    assert words in sample_source(recording)["reason"]
    assert words in recording.text()


def test_job_runs_with_neither_perf_event_nor_ptrace(space, program, puppet):
    forbid = [program("forbid.c"), "perf+ptrace"]
    recording = space.record(puppet, "+step", "-step", launcher=forbid)
    assert recording.named("regions")["step"]["calls"] == 1
    assert sample_source(recording)["state"] == "off"
    assert "no samples" in recording.job.stderr and "policy" in recording.job.stderr

    refused = space.run(*forbid, "perfd-run", "--require", "sample", "--", "true", status=125)
    assert "--require sample" in refused.stderr


@needs_x86
def test_ptrace_lets_no_interruption_through_and_loses_no_signal(record, shares):
    recording = record("ptrace", shares, "restless")
    assert recording.job.stdout == "done\n"
    assert recording.hotspots("shares")["restless"]["total_cpu_s"] > 0


@needs_x86
def test_ptrace_leaves_long_reads_whole(record, shares):
    recording = record("ptrace", shares, "bulky")
    assert recording.job.stdout == "done\n"
    assert sum(row["self_cpu_s"] for row in recording.rows("hotspots")) > 0.5


@pytest.mark.parametrize("user", [None, pytest.param("root", marks=needs_root)])
def test_time_in_the_kernel_is_shown_as_such(space, shares, user):
    recording = space.record(shares, "kernel", user=user)
    system_s = float(recording.job.stdout.split()[0])
    hotspots = recording.hotspots("shares")
    assert hotspots["[kernel]"]["self_cpu_s"] == pytest.approx(system_s, rel=0.2)
    if user:
        assert hotspots["ask_kernel"]["total_cpu_s"] == pytest.approx(system_s, rel=0.2)


def test_stack_deeper_than_the_copy_is_marked_as_cut(space, shares):
    [row] = [row for row in space.record(shares, "deep").rows("samples")
             if row["path"][-1] == "light"]
    assert row["cut"] and set(row["path"][1:-1]) == {"descend"}


def test_children_are_followed_with_samples_off(space, shares):
    recording = space.record(shares, "family", options=["--without", "sample"])
    assert sorted(recording.columns("processes", "threads")) == [(1,), (4,)]
    assert recording.rows("hotspots") == []
