"""Instrumented code where it is least welcome: in handlers, in malloc, before main and after."""
import pytest

from harness.calls import (INSTRUMENT, calls_by_name, calls_by_path, each_compiler, open_paths,
                           printed_counts, record_unharmed)


@pytest.fixture
def interruptions(program):
    return program("interruptions.c", flags=INSTRUMENT)


@pytest.mark.parametrize("budget", ["2", "off"])
@pytest.mark.parametrize("scenario", ["alarms", "alarms_on_another_stack",
                                      "alarms_on_a_carved_stack", "own_profiler"])
def test_handler_that_interrupts_the_agent_is_counted(space, interruptions, scenario, budget):
    recording = record_unharmed(space, interruptions, scenario, options=["--budget", budget])
    made = printed_counts(recording)
    paths = calls_by_path(recording)
    assert calls_by_name(recording) == {scenario: 1, "after": 1, "in_handler": made["handler"],
                                        **made}
    assert (paths[f"{scenario}/leaf"], paths[f"{scenario}/after"]) == (made["leaf"], 1)
    assert not open_paths(recording)
    if scenario != "own_profiler":
        assert paths["(no path)/handler"] > 0


@pytest.mark.parametrize("budget", ["2", "off"])
def test_handler_may_jump_out_of_the_agent(space, interruptions, budget):
    scenario = "jumps_out_of_handlers"
    recording = record_unharmed(space, interruptions, scenario, options=["--budget", budget])
    rows = recording.named("regions")
    [process] = recording.rows("processes")
    assert calls_by_path(recording)[f"{scenario}/after"] == rows["in_handler"]["calls"] == 1000
    assert not open_paths(recording)
    assert rows["leaf"]["total_s"] <= rows[scenario]["total_s"] <= process["wall_s"]


@pytest.mark.parametrize("budget", ["2", "off"])
def test_handler_that_looks_like_a_jump_cannot_crash_the_job(space, interruptions, budget):
    record_unharmed(space, interruptions, "alarms_on_a_hidden_stack", options=["--budget", budget])


def test_job_keeps_its_own_fault_handler(space, interruptions):
    recording = record_unharmed(space, interruptions, "own_fault_handler")
    assert calls_by_name(recording) == {"own_fault_handler": 1, **dict.fromkeys(
        ["touch", "jumping_handler", "handler", "in_handler", "after"], 100)}
    assert calls_by_path(recording)["own_fault_handler/after"] == 100


def test_blocking_calls_are_never_interrupted(space, interruptions):
    recording = record_unharmed(space, interruptions, "blocking_calls", options=["--rate", 5000])
    assert calls_by_name(recording) == {"blocking_calls": 1, "leaf": 30}
    assert recording.sources()["sample"]["kept"] > 0


@each_compiler
def test_constructors_and_destructors_are_recorded(space, program, compiler):
    recording = record_unharmed(space, program("edges.c", compiler=compiler, flags=INSTRUMENT),
                                "edges")
    once = ["earliest", "constructor", "at_exit", "destructor"]
    thrice = ["local_destructor", "key_destructor"]
    assert calls_by_path(recording) == {
        "edges": 1, "worker": 3, "quitter": 3, "quitter/leave_thread": 3,
        **{name + rest: 1 for name in once for rest in ("", "/leaf")},
        **{name + rest: 3 for name in thrice for rest in ("", "/leaf")}}
    assert not open_paths(recording)


@each_compiler
def test_agent_never_enters_the_jobs_malloc(space, program, compiler):
    job = program("own_malloc.c", compiler=compiler, flags=[*INSTRUMENT, "-fno-builtin"])
    recording = record_unharmed(space, job)
    assert calls_by_name(recording) == printed_counts(recording)
    assert printed_counts(recording)["carve"] >= 300
