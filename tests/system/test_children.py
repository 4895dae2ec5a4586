"""Jobs that start processes and threads, and the ways in which they end."""
import signal

import pytest

from harness.calls import (INSTRUMENT, calls_by_name, calls_by_path, open_paths, printed_counts,
                           record_unharmed)

MIB = 1 << 20


@pytest.fixture
def children(program):
    return program("children.c", flags=INSTRUMENT)


def daemon_peak_bytes(recording):
    return int(recording.facts()["perfd.daemon_max_rss_bytes"])


@pytest.mark.parametrize("scenario, start", [
    ("by_fork", "start_copy"), ("by_exec", "start_by_exec"), ("by_vfork", "start_by_vfork"),
    ("by_spawn", "start_by_spawn"), ("by_system", "start_by_system")])
def test_each_child_is_a_process_and_the_parent_counts_once(space, children, scenario, start):
    recording = record_unharmed(space, children, scenario)
    paths = {path: calls for path, calls in calls_by_path(recording).items()
             if not path.startswith("spin")}
    child = "by_fork/start_copy/child" if scenario == "by_fork" else "child"
    assert paths == {scenario: 1, f"{scenario}/in_parent": 10, f"{scenario}/{start}": 5,
                     child: 5, f"{child}/in_child": 35}
    processes = recording.rows("processes")
    assert len({row["pid"] for row in processes}) == len(processes) == 6


def test_calls_before_an_exec_are_kept(space, children):
    recording = record_unharmed(space, children, "replaced")
    assert calls_by_path(recording) == {"replaced": 1, "replaced/in_parent": 1, "child": 1,
                                        "child/in_child": 7}
    assert len(recording.rows("processes")) == 1


def test_child_that_outlives_its_parent_is_followed(space, children):
    job = space.start_recording(children, "outlived")
    assert job.wait() == 0
    assert not job.recording.json("processes")["complete"]
    job.close_input()
    job.wait_until_idle()
    assert calls_by_name(job.recording) == {"outlived": 1, "in_parent": 1, "child": 1,
                                            "in_child": 7}
    assert job.recording.json("processes")["complete"]


@pytest.mark.parametrize("scenario, status", [
    ("by_exit", 3), ("by_quick_exit", 4), ("by_abort", -signal.SIGABRT),
    ("by_fault", -signal.SIGSEGV), ("by_kill", -signal.SIGKILL)])
def test_sudden_end_keeps_the_counts_and_the_open_call(space, program, scenario, status):
    recording = record_unharmed(space, program("endings.c", flags=INSTRUMENT), scenario,
                                status=status)
    [process] = recording.rows("processes")
    assert calls_by_path(recording) == {scenario: 1, f"{scenario}/work": 1,
                                        f"{scenario}/work/leaf": 1000}
    assert open_paths(recording) == {scenario}
    assert 0.02 <= recording.named("regions")[scenario]["total_s"] <= process["wall_s"]
    assert (process["exit_code"] or -process["signal"]) == status


def test_regions_open_at_exit_run_to_the_end(space, puppet):
    recording = space.record(puppet, "+outer", "+inner", "sleep:20")
    assert open_paths(recording) == {"outer", "outer/inner"}
    assert recording.named("regions")["inner"]["total_s"] >= 0.02


def test_20000_short_threads_take_the_memory_of_a_few(space, children):
    recording = space.record(children, "short_threads")
    assert calls_by_path(recording) == {"short_threads": 1, "short_thread": 20000,
                                        "short_thread/in_thread": 40000}
    assert printed_counts(recording)["peak_kib"] * 1024 < 32 * MIB
    assert daemon_peak_bytes(recording) < 100 * MIB


def test_500_threads_at_once(space, children):
    recording = space.record(children, "threads_at_once")
    assert calls_by_path(recording) == {"threads_at_once": 1, "short_thread": 500,
                                        "short_thread/in_thread": 1000}
    assert recording.rows("processes")[0]["threads"] == 501
    assert printed_counts(recording)["peak_kib"] * 1024 < 64 * MIB


def test_2000_short_processes(space, children):
    recording = space.record(children, "short_processes")
    assert calls_by_name(recording) == {"short_processes": 1, "start_copy": 2000, "child": 2000,
                                        "in_child": 14000}
    assert len(recording.rows("processes")) == 2001
    assert daemon_peak_bytes(recording) < 100 * MIB
