"""The C interface and instrumented functions give exact calls and paths."""
import pytest

from harness.calls import (INSTRUMENT, calls_by_name, calls_by_path, each_compiler, open_paths,
                           record_unharmed, summary, timeline_calls)

NESTED_REGIONS = {"step": 10, "step/solve": 30, "step/solve/scope": 30, "step/solve/scope/rest": 10,
                  "step/scope": 10}


@pytest.fixture
def regions(program):
    return program("regions.c", perfd=True)


@pytest.mark.parametrize("compiler", ["gcc", "clang", "g++"])
def test_regions_have_exact_paths(space, program, compiler):
    job = program("regions.c", compiler=compiler, perfd=True)
    recording = record_unharmed(space, job, "nested")
    assert calls_by_path(recording) == NESTED_REGIONS
    assert timeline_calls(recording) == {"step": 10, "solve": 30, "scope": 40, "rest": 10}
    assert {(row["kind"], row["open"], row["estimated"])
            for row in recording.rows("regions")} == {("region", 0, False)}


def test_region_may_end_in_another_function(space, regions):
    assert calls_by_path(space.record(regions, "across_functions")) == {
        "phase": 5, "phase/scope": 5, "scope": 5}


def test_times_add_up(space, puppet):
    recording = space.record(puppet, *"+outer sleep:30 +inner sleep:10 -inner +inner sleep:40"
                             " -inner -outer".split())
    outer, inner = (recording.named("regions")[name] for name in ("outer", "inner"))
    [process] = recording.rows("processes")
    assert inner["call_min_s"] >= 0.01 and inner["call_max_s"] >= 0.04
    assert inner["total_s"] == pytest.approx(inner["call_min_s"] + inner["call_max_s"], abs=1e-6)
    assert outer["self_s"] == pytest.approx(outer["total_s"] - inner["total_s"], abs=1e-6)
    assert 0.03 <= outer["self_s"] < outer["total_s"] <= process["wall_s"]


def test_recursion_counts_the_outermost_calls_time(space, regions):
    recording = space.record(regions, "recursive")
    rows = recording.named("regions")
    assert calls_by_path(recording) == {"outer" + "/level" * depth: 1 for depth in range(5)}
    assert rows["level"]["calls"] == 4
    assert 0.02 <= rows["level"]["total_s"] <= rows["outer"]["total_s"]


def test_samples_belong_to_the_open_region(space, puppet):
    recording = space.record(puppet, *"+busy burn:100 -busy +idle idle_burn:100 -idle".split(),
                             options=["--rate", 999])
    assert {(row["region"], row["name"]) for row in recording.rows("hotspots", "--by", "region")
            if "burn" in row["name"]} == {("busy", "burn"), ("idle", "idle_burn")}


def test_marks_keep_their_order_and_region(space, puppet):
    recording = space.record(puppet, "mark:first", "+outer", "sleep:20", 'mark:a "b"; ü', "-outer",
                             "mark:", "mark:" + "x" * 5000)
    rows = recording.rows("marks", "--by", "region")
    assert [row["text"] for row in rows] == ["first", 'a "b"; ü', "", "x" * 1015]
    assert [row["region"] == "outer" for row in rows] == [False, True, False, False]
    assert rows[1]["time_s"] - rows[0]["time_s"] >= 0.02


def test_counters_keep_their_sums_and_extremes(space, regions):
    recording = space.record(regions, "counters", options=["--without", "node"])
    assert {name: [row[column] for column in ("total", "min", "mean", "max")]
            for name, row in recording.named("counters").items()} == {
        "written": [5050, 1, 50.5, 100], "residual": [None, -50, -25.25, -0.5]}
    assert recording.named("counters")["written"]["unit"] == "bytes"
    by_region = recording.named("counters", "--by", "region", key=("name", "region"))
    assert [by_region["written", region]["total"] for region in ("odd", "even")] == [2500, 2550]


def test_each_thread_has_its_own_regions(space, regions):
    recording = space.record(regions, "threads")
    assert calls_by_path(recording) == {"main": 1, "work": 10000}
    rows = recording.rows("regions", "--by", "thread")
    assert sorted(row["calls"] for row in rows) == [1, 1000, 2000, 3000, 4000]
    assert [row["thread"] for row in rows if row["name"] == "main"] == [0]
    assert recording.named("counters")["items"]["total"] == 20000


def test_interface_keeps_errno_and_needs_no_daemon(space, regions):
    record_unharmed(space, regions, "keeps_errno", options=["--lossless", "--ring-size", "4K"])
    assert [path.name for path in space.path.iterdir()] == ["run0.perfd"]


def test_regions_can_be_turned_off(space, regions):
    recording = space.record(regions, "counters", options=["--without", "regions,node"])
    assert recording.rows("regions") == recording.rows("counters") == []


@each_compiler
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_functions_have_exact_paths(space, program, compiler, level):
    job = program("functions.c", compiler=compiler, flags=[*INSTRUMENT, level])

    def paths_under(scenario):
        recording = space.record(job, scenario)
        paths = calls_by_path(recording)
        assert paths.pop(scenario) == 1 and not open_paths(recording)
        return {path.removeprefix(scenario + "/"): calls for path, calls in paths.items()}

    assert paths_under("nested") == {"branch": 10, "branch/leaf": 30, "branch/other_leaf": 10,
                                     "leaf": 1}
    assert paths_under("inlined") == {"outer": 10, "outer/inner": 20, "outer/inner/leaf": 20,
                                      "inner": 10, "inner/leaf": 10}
    assert paths_under("odd_frames") == {
        "large_frame": 10, "large_frame/outer": 10, "large_frame/outer/inner": 20,
        "large_frame/outer/inner/leaf": 20, "large_frame/leaf": 10, "growing_frame": 10,
        "growing_frame/inner": 20, "growing_frame/inner/leaf": 20, "leaf": 10}


@each_compiler
def test_recursive_function_has_a_path_for_each_depth(space, program, compiler):
    expected = {"recursive": 1}
    pending = [("recursive/fibonacci", 15)]
    for path, number in pending:
        expected[path] = expected.get(path, 0) + 1
        pending += [(path + "/fibonacci", number - less) for less in (1, 2) if number >= 2]
    job = program("functions.c", compiler=compiler, flags=INSTRUMENT)
    assert calls_by_path(space.record(job, "recursive")) == expected


@each_compiler
def test_each_thread_has_its_own_functions(space, program, compiler):
    recording = space.record(program("functions.c", compiler=compiler, flags=INSTRUMENT), "threads")
    assert calls_by_path(recording) == {"threads": 1, "worker": 4, "worker/leaf": 10000}
    assert sorted(row["calls"] for row in recording.rows("regions", "--by", "thread")
                  if row["name"] == "leaf") == [1000, 2000, 3000, 4000]


@each_compiler
def test_regions_and_functions_share_one_tree(space, program, compiler):
    job = program("mixed.c", compiler=compiler, flags=INSTRUMENT, perfd=True)
    recording = space.record(job, "nested")
    assert calls_by_path(recording) == {"nested": 1, **{"nested/solve" + rest: 10 for rest in (
        "", "/scope", "/scope/leaf", "/scope/region", "/scope/region/leaf")}}
    assert [recording.named("regions")[name]["kind"] for name in ("solve", "scope")] == [
        "function", "region"]

    recording = space.record(job, "across_functions")
    assert calls_by_path(recording) == {"across_functions": 1, **{
        "across_functions/" + rest: 10 for rest in (
            "start_phase", "start_phase/phase", "phase/leaf", "phase/end_phase", "leaf")}}
    assert not open_paths(recording) and "out of order" not in summary(recording)


def test_leaving_a_region_that_is_not_open_is_named_once(space, puppet):
    recording = space.record(puppet, *"+outer -stray +inner -stray -inner -stray -outer".split())
    assert calls_by_path(recording) == {"outer": 1, "outer/inner": 1}
    assert summary(recording).count("Region 'stray' was left while not open 3 times") == 1
    assert not open_paths(recording)


def test_leaving_out_of_order_is_named_once(space, puppet):
    recording = space.record(puppet, *"+a +b -a +c sleep:10 -c -b +d -d".split() * 2)
    assert calls_by_path(recording) == {"a": 2, "a/b": 2, "b/c": 2, "d": 2}
    assert summary(recording).count("Region 'a' was left out of order 2 times") == 1
    assert recording.named("regions")["b"]["total_s"] >= 0.02 and not open_paths(recording)


def test_null_names_are_counted(space, puppet):
    recording = space.record(puppet, *"+outer + +inner -inner - mark add -outer".split())
    assert calls_by_path(recording) == {"outer": 1, "outer/inner": 1}
    assert summary(recording).count("unknown id was passed to perfd 4 times") == 1


def test_unknown_ids_are_counted(space, regions):
    recording = space.record(regions, "unknown_ids")
    assert calls_by_name(recording) == {"outer": 1, "scope": 1}
    assert summary(recording).count("unknown id was passed to perfd 3 times") == 1
