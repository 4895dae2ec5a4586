"""libgptl in one process: what each call does, and what the files show."""
import re
import signal

import pytest
from pytest import approx

from harness import gptl
from harness.gptl import by_name, export, read_summary, read_trees

FAULTS = "perf::PAGE-FAULTS"
# A file has six decimals.
PRINTED = {"abs": 1.1e-6}


class Script:
    """Runs tests/programs/gptl_script.c. Steps are separated by blanks, and ~ stands for one."""

    def __init__(self, space, installation):
        self.space = space
        self.programs = {
            openmp: gptl.build(installation, "gptl_script.c", *["-fopenmp"] * openmp, perfd=True)
            for openmp in (False, True)}

    def command(self, steps, openmp=False):
        return [self.programs[openmp], *(step.replace("~", " ") for step in steps.split())]

    def raw(self, steps, openmp=False, **options):
        self.job = self.space.run(*self.command(steps, openmp), **options)
        return self

    @staticmethod
    def whole(steps, options):
        settings = " ".join(f"option,{option},{value}" for option, value in (options or {}).items())
        return f"option,{gptl.QUOTES},1 {settings} initialize {steps} pr,0 summary"

    def run(self, steps, options=None, before="", **more):
        return self.raw(f"{before} {self.whole(steps, options)}", **more)

    def record(self, steps, options=None, before="", flags=(), openmp=False, **more):
        command = self.command(f"{before} {self.whole(steps, options)} finalize", openmp)
        recording = self.space.record(*command, options=flags, **more)
        self.job = recording.job
        return recording

    def results(self, verb):
        return [int(line.split()[1]) for line in self.job.stdout.splitlines()
                if line.startswith(verb + " ")]

    def values(self, verb):
        return [[float(word) for word in line.split()[2:]] for line in self.job.stdout.splitlines()
                if line.startswith(verb + " 0 ")]

    @property
    def text(self):
        return (self.space.path / "timing.0").read_text()

    @property
    def trees(self):
        return read_trees(self.space.path / "timing.0")

    @property
    def timers(self):
        return by_name(self.trees[0])

    def outline(self, thread=0):
        return [(timer.depth, timer.name, timer.calls) for timer in self.trees[thread]]

    def counts(self):
        return {thread: {timer.name: timer.calls for timer in tree}
                for thread, tree in self.trees.items()}


@pytest.fixture
def script(space, installation):
    return Script(space, installation)


def timed(*names):
    """Steps that start these timers, each inside the one before, and stop them."""
    return " ".join([*(f"start,{name}" for name in names),
                     *(f"stop,{name}" for name in reversed(names))])


def test_start_and_stop_do_nothing_before_initialize_and_while_disabled(script):
    script.run("disable start,a stop,b start_handle,a give,a,1,1 prefix,p enable " + timed("c"),
               before="start,early stop,other stop_handle,x is_initialized")
    assert script.job.stderr == ""
    assert set(script.results("start") + script.results("stop") + script.results("give")) == {0}
    assert script.results("is_initialized") == [0]
    assert script.outline() == [(0, "c", 1)]


def test_timer_is_one_name_whatever_its_parents_and_counts_at_the_stop(script):
    script.run(f"{timed('a', 'x')} {timed('b', 'x')} {timed('x')} start,x query,x")
    assert script.values("query")[0][:2] == [3, 1]
    assert script.outline() == [(0, "a", 1), (0, "x", 3), (0, "b", 1)]
    assert script.timers["x"].has_parents and script.timers["x"].is_on
    assert not script.timers["a"].has_parents and not script.timers["a"].is_on
    parents = script.text.split("Multiple parent info for thread 0:\n")[1].split()
    assert parents == ["1", "a", "1", "b", "2", "GPTL_ROOT", "3", "x"]


def test_only_the_outermost_of_recursive_calls_is_timed(script):
    script.run(f"now start,r sleep,5 {timed('r', 'inner', 'r')} sleep,5 stop,r now")
    timer = script.timers["r"]
    [start_s], [end_s] = script.values("now")
    assert (timer.calls, timer.recursions, timer.has_parents) == (3, 2, False)
    assert timer.figures[0] == timer.figures[1] == timer.figures[2]
    assert 0.01 <= timer.figures[0] <= end_s - start_s + 1e-6


def test_overlapping_timers_each_get_their_own_time(script):
    recording = script.record(
        f"now start,a now sleep,9 now start,b now sleep,3 now stop,a now {timed('c')} sleep,20 "
        "now stop,b now " + timed("d"))
    now = [value for [value] in script.values("now")]
    regions = recording.named("regions")
    for name, (start, stop) in {"a": (0, 4), "b": (2, 6)}.items():
        for time_s in script.timers[name].figures[0], regions[name]["total_s"]:
            assert now[stop] - now[start + 1] - 2e-6 <= time_s <= now[stop + 1] - now[start] + 2e-6
    assert script.outline() == [(0, "a", 1), (1, "b", 1), (2, "c", 1), (0, "d", 1)]


def test_stop_of_a_timer_that_is_off_or_unknown_is_an_error_that_changes_nothing(script):
    script.run(f"start,a {timed('b')} wall,b stop,b stop,typo stop start wall,b "
               f"{timed('c')} stop,a")
    assert script.results("stop") == [0, -1, -1, -1, 0, 0] and -1 in script.results("start")
    assert script.values("wall")[0] == script.values("wall")[1]
    assert script.outline() == [(0, "a", 1), (1, "b", 1), (1, "c", 1)]
    lines = script.job.stderr.splitlines()
    assert len(lines) == 4 and "'b' is off already" in lines[0] and "'typo' was never" in lines[1]


def test_abort_on_error_ends_the_program(script):
    script.run("stop,none", {gptl.ABORT: 1}, status=1)
    assert "'none' was never started" in script.job.stderr and not script.results("stop")


def test_flood_of_errors_is_cut_short(script):
    script.run("stop,none " * 600)
    assert script.results("stop") == [-1] * 600
    assert script.job.stderr.count("\n") == 501 and "further errors" in script.job.stderr


@pytest.mark.parametrize("steps, verb, words", [
    ("option,99,1", "option", "99 is no option"),
    (f"option,{gptl.METHOD},5", "option", "from 1 to 4"),
    (f"initialize option,{gptl.CPU},1", "option", "before GPTLinitialize"),
    ("clock,7", "clock", "7 is no clock"),
    ("initialize initialize", "initialize", "called already"),
    ("finalize", "finalize", "GPTLinitialize first"),
    ("pr,0", "pr", "GPTLinitialize first"),
    ("initialize pr,-1", "pr", "0 or more"),
    ("set_mode,3", "set_mode", "3 is no mode"),
    ("initialize give,a,-1,1", "give", "-1 is no time"),
    ("initialize give,a,nan,1", "give", "is no time"),
    ("initialize query,a,7", "query", "thread 7 has no timer 'a'"),
    ("initialize region,0,9", "region", "no region 0"),
    (f"initialize {timed('a')} value,a,GPTL_IPC", "value", "is not on"),
    ("code,PAPI_NONSENSE", "code", "perfd list counters"),
    ("name,12345", "name", "no option or event"),
])
def test_wrong_call_returns_minus_one_and_says_why(script, steps, verb, words):
    script.raw(steps)
    assert script.results(verb)[-1] == -1
    assert script.job.stderr.count("\n") == 1 and words in script.job.stderr


def test_file_that_cannot_be_written_goes_to_standard_error(script):
    script.run(timed("precious") + " file,missing/timing file,/dev/full")
    assert script.results("file") == [-1, -1]
    assert script.job.stderr.count('"precious"') == 2
    assert "cannot write '/dev/full' (No space left" in script.job.stderr


def test_timers_past_the_depth_limit_are_not_recorded(script):
    recording = script.record(
        f"{timed('a', 'b', 'c', 'd')} {timed('c')} start,a start,b start,c stop,b give,g,1,1 "
        f"stop,c {timed('e')} stop,a", {gptl.DEPTH: 2})
    assert set(script.results("stop")) == {0}
    assert script.outline() == [(0, "a", 2), (1, "b", 2), (1, "e", 1), (0, "c", 1)]
    assert sorted(recording.columns("regions", "name calls")) == [
        ("a", 2), ("b", 2), ("c", 1), ("e", 1)]


def test_names_count_up_to_127_characters(script):
    stem = "n" * 126
    script.run(f"{timed(stem + 'a')} {timed(stem + 'b')} start,{stem}bc stop,{stem}bd "
               f"prefix,nn {timed(stem[2:] + 'bx')} unprefix startf,pad~~~~x,6 stopf,paddle,3")
    assert script.outline() == [(0, stem + "a", 1), (0, stem + "b", 3), (0, "pad", 1)]


def test_handle_holds_across_threads_prefixes_and_initializations(script):
    pair = "start_handle,h stop_handle,h"
    script.run(f"{pair} {pair} prefix,p: {pair} {pair} unprefix {pair} team,2 {pair} {pair} join",
               before=f"initialize {pair} start,old finalize", openmp=True)
    assert script.job.stderr == ""
    assert script.counts() == {0: {"h": 5, "p:h": 2}, 1: {"h": 2}}


def test_prefix_inside_a_parallel_region_follows_the_outer_one_for_that_thread(script):
    script.run(f"prefix,all: team,3 on,1,prefix,one: on,0,prefix,zero: meet {timed('t')} meet "
               f"unprefix {timed('u')} join query,u,2 unprefix {timed('v')}", openmp=True)
    assert script.counts() == {0: {"all:zero:t": 1, "all:u": 1, "v": 1},
                               1: {"all:one:t": 1, "all:u": 1}, 2: {"all:t": 1, "all:u": 1}}
    assert script.results("query") == [0]


def test_threads_are_numbered_as_openmp_numbers_them(script):
    """They come in reverse order, and the smaller team makes the runtime replace some."""
    turns = " meet ".join(f"on,{member},give,t{member},1,1" for member in (3, 2, 1, 0))
    recording = script.record(f"thread {timed('alien')} join team,4 {turns} join team,2 "
                              f"{timed('two')} join team,4 {turns} join query,t3,3", openmp=True)
    counts = {0: {"t0": 2, "two": 1}, 1: {"t1": 2, "two": 1}, 2: {"t2": 2}, 3: {"t3": 2},
              4: {"alien": 1}}
    assert script.counts() == counts
    assert script.values("query")[0][:3] == [2, 0, 2]
    exported = read_trees(export(script.space, recording)[0] / "timing.0")
    assert {thread: {timer.name: timer.calls for timer in tree}
            for thread, tree in exported.items()} == counts


def test_other_threads_are_numbered_in_order_of_first_use(script):
    script.run(f"{timed('main')} thread prefix,own: {timed('a')} join thread {timed('b')} "
               "regions join regions,1 regions,9")
    assert script.counts() == {0: {"main": 1}, 1: {"own:a": 1}, 2: {"b": 1}}
    assert script.values("regions") == [[1], [1], [0]]


@pytest.mark.parametrize("method, parents", [(1, "a"), (2, "c"), (3, "b"), (4, "abc")])
def test_tree_method_chooses_the_parent(script, method, parents):
    script.run(" ".join(timed(parent, "x", "y") for parent in "abbc"), {gptl.METHOD: method})
    lines = [(depth, name) for depth, name, _ in script.outline()]
    assert lines == [line for parent in "abc"
                     for line in [(0, parent), *[(1, "x"), (2, "y")] * (parent in parents)]]


@pytest.mark.parametrize("method", [1, 2, 3, 4])
def test_timers_that_enclose_each_other_are_all_printed(script, method):
    script.run(f"{timed('a', 'b')} {timed('b', 'a')} {timed('b', 'a')} {timed('a', 'b')} "
               f"{timed('b', 'a')}", {gptl.METHOD: method})
    assert script.counts() == {0: {"a": 5, "b": 5}}


@pytest.mark.parametrize("flags, steps", [
    (["--exclude", "timer*", "--max-depth", "1"], "many,3,40000"),
    (["--start-paused"], "many,3,20000 resume many,3,10000 pause many,3,10000"),
    (["--budget", "0.01", "--ring-size", "4K"], "many,3,40000"),
    (["--without", "regions"], "many,3,40000"),
])
def test_filters_pauses_and_budget_change_nothing_that_gptl_prints(script, flags, steps):
    recording = script.record(f"start,outer {steps} start,nap sleep,5 stop,nap stop,outer",
                              flags=flags)
    outline = [(0, "outer", 1), *((1, f"timer{i}", 40000) for i in range(3)), (1, "nap", 1)]
    assert script.outline() == outline
    assert script.timers["outer"].figures[0] > script.timers["nap"].figures[0] >= 0.005
    if "--without" not in flags:
        exported = read_trees(export(script.space, recording)[0] / "timing.0")[0]
        assert [(timer.depth, timer.name, timer.calls) for timer in exported] == outline


def test_reset_zeroes_the_timers_and_erases_none_of_perfds_totals(script):
    recording = script.record("many,1,7 give,g,2,3 start,on reset query,on stop,on many,1,2 "
                              + timed("after"))
    assert script.values("query")[0][:3] == [0, 0, 0] and script.results("stop")[0] == -1
    assert script.outline() == [(0, "timer0", 2), (0, "g", 0), (0, "on", 0), (0, "after", 1)]
    assert script.timers["g"].figures[:3] == [0, 0, 0]
    assert recording.named("tree", key="path")[("after",)]["calls"] == 1
    regions = recording.named("regions")
    assert (regions["timer0"]["calls"], regions["g"]["calls"], regions["g"]["total_s"]) == (9, 3, 2)
    assert read_summary(export(script.space, recording)[0] / "timing.summary")["timer0"][3] == 2


def test_queries_agree_with_the_files_and_the_report(script):
    names = ["a", "r", "g"]
    recording = script.record(
        f"start,a sleep,3 {timed('r', 'r', 'r')} stop,a start,a sleep,1 stop,a give,g,2.5,4 "
        "give,g,3,1 regions region,1,9 region,0,1 "
        + " ".join(f"query,{name} wall,{name},0" for name in names))
    summary = read_summary(script.space.path / "timing.summary")
    regions = recording.named("regions", "--by", "thread")
    for name, query, [wall_s] in zip(names, script.values("query"), script.values("wall"),
                                     strict=True):
        timer = script.timers[name]
        assert query[0] == timer.calls == summary[name][3] == regions[name]["calls"]
        assert query[2] == wall_s == approx(timer.figures[0], **PRINTED)
        assert wall_s == approx(summary[name][4], **PRINTED)
        assert wall_s <= regions[name]["total_s"] * 1.001 + 1e-6
        assert regions[name]["thread"] == 0
    assert regions["g"]["total_s"] == 5.5 and script.timers["g"].figures[:3] == [5.5, 3, 0.625]
    assert script.values("regions") == [[3]] and "region 0 r\nregion 0 a\n" in script.job.stdout


def test_report_has_the_time_that_a_query_gives(script):
    """Only a first call reads the clock apart for GPTL, after the agent has set things up."""
    recording = script.record("now start,a now sleep,20 now stop,a now wall,a")
    before, started, stopping, after = (value for [value] in script.values("now"))
    for time_s in script.values("wall")[0][0], recording.named("regions")["a"]["total_s"]:
        assert stopping - started - 2e-6 <= time_s <= after - before + 2e-6


def test_cpu_time_percentages_and_overhead_have_their_columns(script):
    script.run("start,whole start,busy spin,60 stop,busy start,idle sleep,60 stop,idle stop,whole "
               "query,busy stamp", {gptl.CPU: 1, gptl.PERCENT: 1, gptl.MEASURE: 1})
    assert ("RecurseUsr       sys       usr+sys      Wallclock          max          min%_of_whole "
            "     UTR Overhead \n") in script.text
    whole, busy, idle = (script.timers[name].figures for name in ("whole", "busy", "idle"))
    assert 0.059 <= busy[2] <= busy[3] + 0.001 and idle[2] < 0.03 and idle[3] >= 0.06
    assert whole[6] == 100 and busy[6] == approx(100 * busy[3] / whole[3], abs=0.01)
    assert script.values("query")[0][3:5] == approx(busy[:2], abs=0.00051)
    wall_s, user_s, system_s = script.values("stamp")[0]
    assert wall_s >= whole[3] and user_s + system_s >= 0.059
    costs_s = [float(re.search(rf"Overhead {kind} = +(\S+) wallclock", script.text)[1])
               for kind in ("sum", "estimate", "bound")]
    assert 0 < min(costs_s) and costs_s[1] <= costs_s[2]


def test_parts_of_the_file_can_be_left_out(script):
    steps = f"team,2 {timed('a', 'x')} {timed('x')} join"
    parts = ["kept by perfd", "Same stats", "Multiple parent", "Overhead", "Wallclock", '"']
    assert all(part in script.run(steps, openmp=True).text for part in parts)
    script.run(steps, dict.fromkeys([gptl.PREAMBLE, gptl.THREADSORT, gptl.MULTPARENT, gptl.WALL,
                                     gptl.QUOTES], 0), openmp=True)
    assert not any(part in script.text for part in parts) and "*   x    -       2" in script.text


def test_append_mode_keeps_what_the_files_had(script):
    script.run(f"{timed('a')} pr,0 pr,0 set_append is_append mode pr,0 summary set_write "
               "is_write set_mode,2", before="clock,1 clock,6")
    assert script.job.stderr == ""
    assert [script.results(verb) for verb in ("is_append", "mode", "is_write")] == [[1], [2], [1]]
    assert script.text.count("Stats for thread 0") == 3
    assert (script.space.path / "timing.summary").read_text().count('"a"') == 2


def test_memory_is_told_in_kib(script):
    script.raw("usage memory,here")
    size, resident, data = script.values("usage")[0]
    assert 500 < resident < size and data < size
    assert re.search(r"^here sysmem size=[\d.]+ MB rss=[\d.]+ MB", script.job.stdout, re.MULTILINE)


def test_counters_are_kept_for_each_timer_and_thread(script):
    recording = script.record(
        "start,all start,some touch,3000 stop,some team,2 start,each on,1,touch,1000 stop,each "
        f"join stop,all query,some counters,each,1 value,some,{FAULTS}",
        before=f"event,perf::TASK-CLOCK event,{FAULTS} event,perf::TASK-CLOCK,off", openmp=True,
        flags=["--counters", FAULTS])
    *_, faults, millions_per_s = script.timers["some"].figures
    assert faults == approx(3000, abs=50) == script.values("value")[0][0]
    assert script.values("query")[0][5:] == [faults, -1]
    assert millions_per_s == approx(faults / 1e6 / script.timers["some"].figures[0], abs=0.006)
    assert script.values("counters")[0][0] == approx(1000, abs=50)
    assert script.timers["each"].figures[-2] < 100
    assert "UTR Overhead PAGE-FAU e6_/_sec \n" in script.text
    for folder in script.space.path, export(script.space, recording)[0]:
        total, largest, _, thread = read_summary(folder / "timing.summary")["each"][11:15]
        assert (largest, thread) == (approx(script.values("counters")[0][0], rel=1e-3), 1)
        assert total >= largest


def test_events_have_papis_codes(script):
    script.raw("code,PAPI_TOT_CYC name,-2147483589 code,GPTL_L3MRT name,17")
    assert script.values("code") == [[0x8000003b - 2**32], [26]]
    assert "name 0 PAPI_TOT_CYC\n" in script.job.stdout and "name 0 GPTL_IPC\n" in script.job.stdout


def test_derived_metric_is_a_ratio_of_counters_or_is_refused_with_the_reason(script):
    script.run("start,a spin,20 stop,a counters,a value,a,GPTL_IPC", {gptl.IPC: 1})
    if script.results("option")[-1] == -1:
        assert re.search("PAPI_TOT_(INS|CYC) cannot be counted: .+; see", script.job.stderr)
        assert len(script.timers["a"].figures) == 4
        pytest.skip("this machine has no hardware counters; only the refusal was checked")
    instructions, cycles = script.values("counters")[0]
    assert script.values("value")[0][0] == approx(instructions / cycles)
    assert script.timers["a"].figures[-1] == approx(instructions / cycles, rel=0.01)


def test_forked_child_goes_on_from_a_copy(script):
    recording = script.record("many,1,2 start,a fork many,1,5 stop,a pr,1 join many,1,1 stop,a")
    child = read_trees(script.space.path / "timing.1")[0]
    assert {timer.name: timer.calls for timer in child} == {"timer0": 7, "a": 1}
    assert script.counts() == {0: {"timer0": 3, "a": 1}}
    assert recording.named("regions")["timer0"]["calls"] == 8


def test_timers_past_the_segments_caps_are_still_printed(script):
    command = script.command(Script.whole("many,3000,2", {}))
    recording = script.space.record("prlimit", "--fsize=2000000", *command)
    assert script.counts() == {0: {f"timer{i}": 2 for i in range(3000)}}
    _, told = export(script.space, recording)
    assert "will lack timers" in told


def test_killed_program_is_exported_with_its_counts_up_to_then(script):
    recording = script.record("start,run many,2,1000 start,r start,r stop,r sleep,30 die",
                              status=-signal.SIGKILL)
    summary = read_summary(export(script.space, recording)[0] / "timing.summary")
    assert {name: (row[0], row[3]) for name, row in summary.items()} == {
        "run": (True, 0), "timer0": (False, 1000), "timer1": (False, 1000), "r": (True, 1)}
    assert summary["run"][4] > summary["r"][4] >= 0.029


def test_every_fortran_call_works_in_fixed_form(space, installation):
    job = space.run(gptl.build(installation, "gptl_fixed.f", "-Wall", "-Werror=line-truncation",
                               compiler="gfortran"))
    assert job.stderr == "" and job.stdout.startswith("now sysmem size=")
    assert "p:one" in (space.path / "own.txt").read_text()
    assert "p:one" in (space.path / "timing.summary").read_text()


def test_header_include_file_and_library_have_the_same_calls_and_constants(space, installation):
    header = (installation.prefix / "include" / "gptl.h").read_text()
    include = (installation.prefix / "include" / "gptl.inc").read_text()
    calls = re.findall(r"^int (GPTL\w+)\(", header, re.MULTILINE)
    assert re.findall(r"(GPTL\w+) = (\d+)", header) == re.findall(r"(GPTL\w+) = (\d+)", include)
    assert [call.lower() for call in calls] == re.findall(r"external :: (\w+)", include)
    symbols = space.run("nm", "-D", "--defined-only", "-j", installation.libdir / "libgptl.so")
    assert sorted(symbols.stdout.split()) == sorted(calls + [call.lower() + "_" for call in calls])
