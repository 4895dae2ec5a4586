"""OpenMP's constructs and waits, with GCC's libgomp and through OMPT with LLVM's libomp."""
import collections
import re
import shutil

import pytest

from harness import PROGRAMS
from harness.calls import (calls_by_name, each_compiler, open_paths, printed_counts,
                           record_unharmed, summary, timeline_calls)

PASSIVE = {"OMP_WAIT_POLICY": "passive", "OMP_CANCELLATION": "true"}
SLOW_S = 0.1
THREADS = 3
FIBONACCI_TASKS = 1972
CLOCK_ERROR = 0.01

LOAD_AND_RUN = """
import ctypes, sys
libraries = [ctypes.CDLL(path, mode=int(sys.argv[1])) for path in sys.argv[2:]]
for library in libraries:
    library.main(2, (ctypes.c_char_p * 2)(b"", b"constructs"))
"""


@pytest.fixture(scope="module")
def build(program):
    return lambda compiler, *flags: program("openmp.c", compiler=compiler,
                                            flags=["-fopenmp", *flags])


@pytest.fixture(scope="module", params=["gcc", "clang"])
def uneven(request, module_space, build):
    recording = module_space.record(build(request.param), "uneven", env=PASSIVE)
    recording.compiler = request.param
    return recording


def place(mark, source="openmp.c"):
    lines = (PROGRAMS / source).read_text().splitlines()
    [number] = [number for number, line in enumerate(lines, 1)
                if line.endswith((f"/* {mark} */", f"! {mark}"))]
    return f"({source}:{number})"


def constructs(calls):
    """Sums calls by name into such as {"parallel": 3, "for wait": 6}."""
    sums = collections.Counter()
    for name, count in calls.items():
        if match := re.fullmatch(r"omp ([a-z ]+?)( in .*)? \(.*\)", name):
            sums[match[1]] += count
    return sums


def source(recording):
    return recording.sources()["openmp"]


def imbalances(recording):
    return [row["text"] for row in recording.rows("findings") if row["kind"] == "thread_imbalance"]


def by_thread(recording):
    return recording.named("regions", "--by", "thread", key=("name", "thread"))


def uneven_loop(compiler, suffix=""):
    """A pattern. Some versions of Clang leave no trace of the function that a loop was in."""
    construct = {"gcc": f"parallel{suffix} in solve", "clang": f"for{suffix}(?: in solve)?"}
    return f"omp {construct[compiler]} {re.escape(place('uneven'))}"


def uneven_waits(recording, compiler):
    """In OpenMP's order, with the slow worker last. perfd numbers threads as it first sees them."""
    return sorted((row for (name, _), row in by_thread(recording).items()
                   if re.fullmatch(uneven_loop(compiler, " wait"), name)),
                  key=lambda row: (row["thread"] > 0, -row["total_s"]))


def assert_waits_are_the_planted_ones(recording, compiler, steps):
    """Each lies between the planted sleeps and what the program measured around the barrier."""
    measured_us = printed_counts(recording)
    rows = uneven_waits(recording, compiler)
    assert len(rows) == THREADS
    for thread, row in enumerate(rows):
        least_s = steps * SLOW_S if thread < THREADS - 1 else 0
        most_s = measured_us[f"wait{thread}"] / 1e6
        assert row["calls"] == steps and not row["open"]
        assert least_s * (1 - CLOCK_ERROR) <= row["total_s"] <= most_s * (1 + CLOCK_ERROR) + 1e-5


def test_each_thread_has_its_waiting_time_and_not_its_idle_time(uneven):
    steps = by_thread(uneven)[f"omp parallel in solve {place('uneven')}", 0]["calls"]
    assert steps >= 3
    assert_waits_are_the_planted_ones(uneven, uneven.compiler, steps)


def test_finding_names_the_loop_the_slow_thread_and_the_waiting_time(uneven):
    [text] = imbalances(uneven)
    slow = uneven_waits(uneven, uneven.compiler)[-1]["thread"]
    match = re.match(rf"2 threads waited ([\d.]+) (m?s) each for thread {slow} at the end of "
                     rf"{uneven_loop(uneven.compiler)}\. .*schedule\(dynamic\)", text)
    assert match, text
    measured_us = printed_counts(uneven)
    wait_s = float(match[1]) / (1000 if match[2] == "ms" else 1)
    assert 0.98 * 3 * SLOW_S <= wait_s <= 1.02 * (measured_us["wait0"] + measured_us["wait1"]) / 2e6
    assert text in summary(uneven)


def test_timeline_agrees_with_the_totals(uneven):
    assert timeline_calls(uneven) == calls_by_name(uneven)
    assert not open_paths(uneven)


@each_compiler
def test_pause_leaves_out_regions_and_keeps_the_waits_before_it(space, build, compiler):
    recording = space.record(build(compiler), "paused", env=PASSIVE)
    assert constructs(calls_by_name(recording))["parallel"] == 2 * THREADS
    assert_waits_are_the_planted_ones(recording, compiler, 2)


def test_ompt_names_the_uneven_one_of_two_loops(space, build):
    recording = space.record(build("clang"), "inner_loop", env=PASSIVE)
    [row] = [row for (name, thread), row in by_thread(recording).items()
             if name.startswith("omp for wait") and name.endswith(place("first")) and thread == 0]
    assert row["calls"] == 3 and row["total_s"] >= 3 * SLOW_S * (1 - CLOCK_ERROR)


@each_compiler
def test_constructs_are_counted_exactly(space, build, compiler):
    recording = space.record(build(compiler), "constructs", env=PASSIVE)
    expected = {"parallel": THREADS, "parallel wait": THREADS, "task": FIBONACCI_TASKS,
                "taskwait": FIBONACCI_TASKS // 2, "critical wait": THREADS,
                "lock wait": 3 * THREADS + 1, "sections wait": THREADS}
    if compiler == "clang":
        expected.update({"for": THREADS, "sections": THREADS, "single": 1})
    counts = constructs(calls_by_name(recording))
    assert {name: counts[name] for name in expected} == expected
    assert source(recording)["state"] == {"gcc": "fallback", "clang": "on"}[compiler]
    assert not open_paths(recording)


@pytest.mark.parametrize("compiler, scenario, regions", [
    ("gcc", "forms", 5 * THREADS), ("gcc", "nested", 22), ("clang", "nested", 22),
    ("g++", "cancelled", 3 * THREADS),
    ("gcc", "forked", 5), ("clang", "forked", 5)])
def test_unusual_regions_work_and_are_counted(space, build, compiler, scenario, regions):
    recording = space.record(build(compiler), scenario, env=PASSIVE)
    assert constructs(calls_by_name(recording))["parallel"] == regions
    assert not open_paths(recording)


@each_compiler
def test_tiny_regions_are_thinned_to_keep_the_budget(space, build, compiler):
    recording = space.record(build(compiler), "tiny", options=["--budget", "0.1%"])
    counts = constructs(calls_by_name(recording))
    assert counts["parallel"] == counts["task"] == counts["critical wait"] == 300_000
    assert {row["estimated"] for row in recording.rows("regions")
            if row["calls"] == 300_000} == {True}
    assert "Thinned to keep the budget" in summary(recording)


def test_fortran_regions_and_locks_are_named(space, program):
    recording = record_unharmed(space, program("openmp.f90", flags=["-fopenmp"]), env=PASSIVE)
    calls = calls_by_name(recording)
    assert [count for name, count in calls.items() if name.startswith("omp parallel in")
            and name.endswith(place("region", "openmp.f90"))] == [THREADS]
    assert constructs(calls)["lock wait"] == constructs(calls)["for wait"] == THREADS


@pytest.mark.parametrize("way", ["linked", "LD_PRELOAD", "OMP_TOOL_LIBRARIES"])
def test_own_ompt_tool_keeps_working(space, program, build, way):
    tool = program("openmp_tool.c", compiler="clang", flags=["-shared", "-fPIC"])
    job = build("clang", tool) if way == "linked" else build("clang")
    recording = record_unharmed(space, job, "constructs", env={**PASSIVE, way: tool})
    assert recording.job.stdout == "the tool saw a region\ndone\n"
    assert "has no other tool" in source(recording)["reason"]
    # One that is preloaded is asked first, so perfd never learns of the runtime.
    assert way == "LD_PRELOAD" or "The job has an OMPT tool of its own" in summary(recording)


@pytest.mark.parametrize("mode", [0, 0x100], ids=["local", "global"])
def test_each_library_keeps_its_own_copy_of_libgomp(space, build, mode):
    """As in Python's wheels. The program fails if its calls are spread over two runtimes."""
    library = build("gcc", "-shared", "-fPIC")
    private = space.path / "libgomp-a34b3233.so.1"
    shutil.copy(space.run("gcc", "-print-file-name=libgomp.so.1").stdout.strip(), private)
    wheel = shutil.copy(library, space.path / "wheel.so")
    space.run("patchelf", "--set-soname", private.name, private, user="root")
    space.run("patchelf", "--replace-needed", "libgomp.so.1", private.name, wheel, user="root")
    space.run("patchelf", "--set-rpath", "$ORIGIN", wheel, user="root")
    recording = space.record("python3", "-c", LOAD_AND_RUN, mode, wheel, library, env=PASSIVE)
    assert recording.job.stdout == "done\ndone\n"
    assert constructs(calls_by_name(recording))["parallel"] == 2 * THREADS


def test_job_without_openmp_sees_none_and_hears_nothing_of_it(space):
    script = "import ctypes; print(hasattr(ctypes.CDLL(None), 'GOMP_parallel'))"
    recording = space.record("python3", "-c", script)
    assert recording.job.stdout == "False\n" and source(recording)["state"] == "off"
    assert "OpenMP construct" in source(recording)["reason"]
    assert "OpenMP construct" not in summary(recording)


def test_source_is_switched_by_itself(space, build):
    assert "libperfd-openmp" in space.perfd_run("env").stdout
    assert "libperfd-openmp" not in space.perfd_run("--without", "openmp", "env").stdout
    recording = space.record(build("gcc"), "forms", options=["--without", "regions"], env=PASSIVE)
    assert constructs(calls_by_name(recording))["parallel"] == 5 * THREADS
