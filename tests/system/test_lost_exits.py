"""Paths are right again after exceptions, longjmp and switches of stacks."""
import pytest

from harness.calls import (INSTRUMENT, calls_by_name, calls_by_path, each_compiler, open_paths,
                           record_unharmed)


@pytest.fixture(params=["gcc -O2", "clang -O2", "clang -O0"])
def jumps(request, program):
    compiler, level = request.param.split()
    return program("jumps.c", compiler=compiler, flags=[*INSTRUMENT, level])


@pytest.fixture(params=["g++", "clang++"])
def exceptions(request, program):
    relay = program("relay.c", flags=["-shared", "-fPIC"], name="librelay.so")
    return program("exceptions.cc", compiler=request.param, flags=[*INSTRUMENT, relay])


def paths_under(space, job, scenario, options=()):
    recording = record_unharmed(space, job, scenario, options=options)
    paths = calls_by_path(recording)
    assert paths.pop(scenario) == 1 and not open_paths(recording)
    return {path.removeprefix(scenario + "/"): calls for path, calls in paths.items()}


@pytest.mark.parametrize("scenario, inside", [
    ("caught", ["middle"]),
    ("rethrown", ["rethrower", "rethrower/handle", "rethrower/middle"]),
    ("library", ["through_library", "through_library/middle"]),
], ids=["caught", "rethrown", "library"])
def test_exception_closes_the_calls_that_it_leaves(space, exceptions, scenario, inside):
    inside = [*inside, inside[-1] + "/thrower", inside[-1] + "/guard::~guard", "handle", "after"]
    assert paths_under(space, exceptions, scenario) == {
        "catcher": 100, **{"catcher/" + path: 100 for path in inside}}


def test_inlined_thrower_ends_with_its_container_at_the_latest(space, exceptions):
    paths = paths_under(space, exceptions, "inlined")
    [handler] = [path for path in paths if path.endswith("/handle")]
    assert handler in ("inlining_catcher/handle", "inlining_catcher/inlined_thrower/handle")
    assert paths == dict.fromkeys(["inlining_catcher", "inlining_catcher/inlined_thrower",
                                   "inlining_catcher/inlined_thrower/thrower", handler, "after"],
                                  100)


def test_longjmp_closes_the_calls_that_it_leaves(space, jumps):
    assert paths_under(space, jumps, "jump") == {
        "lander": 300, "lander/middle": 300, "lander/middle/jumper": 300, "lander/after": 100,
        "lander/after_with_large_frame": 100, "after": 100}


def test_repeated_longjmp_does_not_deepen_the_path(space, jumps):
    assert paths_under(space, jumps, "jump_and_retry") == {
        "middle": 10000, "middle/jumper": 10000, "after": 1}


def test_longjmp_from_past_the_cap_on_depth(space, jumps):
    recording = record_unharmed(space, jumps, "jump_from_the_deep")
    assert calls_by_name(recording) == {"jump_from_the_deep": 1, "dive": 30000, "jumper": 3,
                                        "after": 3}
    assert calls_by_path(recording)["jump_from_the_deep/after"] == 3 and not open_paths(recording)


COROUTINE_CALLS = {"schedule": 1, "resume": 22, "between": 22, "coroutine": 2, "inside": 20,
                   "yield": 20, "after": 1}


@pytest.mark.parametrize("scenario, root", [("heap_stacks", "heap_stacks"),
                                            ("stacks_above", "thread_main")])
def test_coroutines_lie_under_a_marked_root(space, jumps, scenario, root):
    recording = record_unharmed(space, jumps, scenario)
    paths = calls_by_path(recording)
    assert calls_by_name(recording) == {scenario: 1, root: 1, **COROUTINE_CALLS}
    assert {path: calls for path, calls in paths.items()
            if not path.startswith("(switched stack)/")} == {
        scenario: 1, root: 1, f"{root}/schedule": 1, f"{root}/schedule/resume": 22,
        f"{root}/schedule/between": 22, f"{root}/after": 1}
    assert not open_paths(recording)


@each_compiler
def test_coroutines_inside_the_threads_own_stack_are_counted(space, program, compiler):
    job = program("jumps.c", compiler=compiler, flags=[*INSTRUMENT, "-O2"])
    recording = record_unharmed(space, job, "carved_stacks")
    assert calls_by_name(recording) == {"carved_stacks": 1, "carve": 1, **COROUTINE_CALLS}
    assert calls_by_path(recording)["carved_stacks/after"] == 1 and not open_paths(recording)
