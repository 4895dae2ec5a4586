"""The source heap: exact bytes by allocating path, in programs with no instrumentation."""
import signal

import pytest

from harness import OPEN_MPI, wait_for
from harness.calls import summary
from harness.lammps import melt_for, thermodynamics

HEAP = ["--with", "heap"]
JEMALLOC = "libjemalloc.so.2"
LINK_JEMALLOC = ["-Wl,--no-as-needed", "-ljemalloc"]
# No copy of a function under another name, and no call that leaves no frame.
FLAGS = ["-fno-ipa-cp", "-fno-ipa-sra", "-fno-optimize-sibling-calls"]
LEAK = (3, 3 * 12345, 3 * 12345)


def at(recording, *end):
    """Allocations, peak and leaked bytes of the paths that end so."""
    return [(row["allocations"], row["peak_bytes"], row["leaked_bytes"])
            for row in recording.rows("memory")
            if row["space"] == "heap" and tuple(row["path"][-len(end):]) == end]


def assert_steps(recording):
    assert at(recording, "steps", "leak", "make") == [LEAK]
    assert at(recording, "steps", "tidy", "make") == [(1000, 1000, 0)]
    assert at(recording, "steps", "grow") == [(21, 1 << 20, 1 << 20)]
    assert at(recording, "steps", "every_form") == [(6, 111111, 111111)]


def assert_operators(recording):
    # A deep stack is cut at another frame for each form.
    assert [*map(sum, zip(*at(recording, "lose")))] == [4, 21536, 21536]
    allocations, _, leaked = map(sum, zip(*at(recording, "give_back")))
    assert (allocations, leaked) == (4, 0)


@pytest.fixture(scope="module")
def job(program):
    return program("heap.c", flags=FLAGS)


@pytest.fixture(scope="module")
def steps(module_space, job):
    return module_space.record(job, "steps", options=HEAP)


def test_planted_leak_has_its_path_and_exact_size(steps):
    assert steps.job.stdout == "glibc\ndone\n"
    assert at(steps, "main", "steps", "leak", "make") == [LEAK]
    assert_steps(steps)
    assert "main > steps > leak > make" in steps.text("memory", "--sort", "leaked_bytes")


def test_short_peak_is_seen_for_its_path_and_its_process(steps):
    assert at(steps, "spike", "make") == [(1, 50_000_000, 0)]
    assert steps.rows("memory")[0]["path"][-2] == "spike"
    assert 50_000_000 + LEAK[2] <= steps.named("counters")["heap.memory"]["max"] < 51_000_000


def test_callers_of_a_frame_with_no_fixed_size_are_told_apart(steps):
    for caller in "left", "right":
        assert at(steps, caller, "vary", "make") == [(50, 150, 150)]


def test_open_region_leads_the_path(steps):
    assert steps.columns("memory", "path leaked_bytes", "--region", "solve") == [
        (["solve", "main", "steps", "make"], 555)]


def test_pause_hides_allocations_and_not_frees(steps):
    assert at(steps, "while_paused", "make") == []
    assert sorted(at(steps, "steps", "make")) == [(1, 29, 0), (1, 555, 555)]


def test_instrumented_program_has_its_measured_path(space, program):
    job = program("heap.c", flags=["-finstrument-functions"])
    row = space.record(job, "leak", options=HEAP).named("memory", key="path")["leak", "make"]
    assert row["leaked_bytes"] == LEAK[2]


def test_module_is_not_loaded_while_off(space):
    recording = space.record("cat", "/proc/self/maps")
    assert "libperfd.so" in recording.job.stdout and "libperfd-heap" not in recording.job.stdout
    assert "--with heap" in recording.text("memory")


@pytest.mark.parametrize("flags, env", [(LINK_JEMALLOC, {}), ([], {"LD_PRELOAD": JEMALLOC})],
                         ids=["linked", "preloaded"])
def test_works_above_jemalloc(space, program, flags, env):
    job = program("heap.c", flags=FLAGS + flags)
    assert_steps(space.record(job, "ask_jemalloc", options=HEAP, env=env))
    assert_operators(space.record(program("heap_new.cc", flags=flags), options=HEAP, env=env))


def test_new_and_delete_are_counted_and_still_throw(space, program):
    assert_operators(space.record(program("heap_new.cc", flags=[]), options=HEAP))


def test_plugin_brings_its_own_cxx_library(space, program):
    plugin = program("heap_new.cc", flags=["-shared", "-fPIC"])
    script = f"import ctypes; ctypes.CDLL('{plugin}').run()"
    assert_operators(space.record("python3", "-c", script, options=HEAP))


def test_allocator_in_front_is_named_and_nothing_is_made_up(space, job):
    line = f'LD_PRELOAD="{JEMALLOC}:$LD_PRELOAD" exec {job} ask_jemalloc'
    recording = space.record("sh", "-c", line, options=HEAP)
    assert at(recording, "make") == []
    assert "put the allocator last" in summary(recording, "memory")


def test_allocator_in_the_program_is_named(space, program):
    job = program("heap.c", flags=[*FLAGS, "-l:libjemalloc_pic.a", "-lm", "-Wl,-u,mallctl",
                                   "-rdynamic"])
    recording = space.record(job, "ask_jemalloc", options=HEAP)
    assert recording.rows("memory") == []
    assert "its own malloc built in" in summary(recording, "memory")


def test_sanitizer_is_left_alone(space, program):
    job = program("heap.c", flags=["-fsanitize=address"])
    recording = space.record(job, "leak", options=HEAP, env={"ASAN_OPTIONS": "detect_leaks=0"})
    assert (recording.job.stdout, recording.rows("memory")) == ("done\n", [])
    assert "under a sanitizer" in summary(recording, "memory")


def test_blocks_outlive_their_threads_and_others_free_them(space, job):
    [(allocations, peak, leaked)] = at(space.record(job, "threads", options=HEAP), "work", "make")
    assert (allocations, leaked) == (10 * 4 * 5000, 10 * 4 * 72)
    assert peak == 4 * 5000 * 72 + 9 * 4 * 72


def test_forked_child_counts_its_own_blocks_alone(space, job):
    recording = space.record(job, "forks", options=HEAP)
    assert at(recording, "forks", "make") == [(1, 111, 111)]
    assert at(recording, "child", "make") == [(5, 5 * 222, 5 * 222)]


def test_exec_frees_everything(space, job):
    recording = space.record(job, "replace", options=HEAP)
    assert at(recording, "replace", "leak", "make") == [(*LEAK[:2], 0)]
    assert at(recording, "main", "leak", "make") == [LEAK]


@pytest.fixture(scope="module")
def plugins(program):
    return {name: program("heap_plugin.c", flags=["-shared", "-fPIC", f"-DNAME={name}"],
                          name=f"{name}.so") for name in ("first", "second")}


def test_library_at_the_address_of_a_closed_one_has_its_own_name(space, job, plugins):
    recording = space.record(job, "plugins_in_turn", options=HEAP, env=plugins)
    for name in plugins:
        assert at(recording, "load", name) == [(100, 100 * 17, 100 * 17)]


def test_threads_open_and_close_libraries_at_once(space, job, plugins):
    recording = space.record(job, "plugins_at_once", options=HEAP, env=plugins)
    assert sum(leaked for name in plugins for _, _, leaked in at(recording, name)) == 200 * 17


def test_attach_says_that_it_comes_too_late(space, job):
    running = space.start(job, "stay")
    running.wait_for_output("ready")
    attached = space.start_attached(*HEAP, running.pid)
    assert "cannot be added to a running process" in attached.recording.text("memory")


def test_running_and_killed_job_show_exact_bytes(space, job):
    running = space.start_recording(job, "stay", options=HEAP)
    running.wait_for_output("ready")
    wait_for(lambda: "stay > leak > make" in space.perfd(
        "report", running.recording, "--view", "memory", status=None).stdout)
    running.signal_group(signal.SIGKILL)
    space.wait_until_idle()
    assert at(running.recording, "stay", "leak", "make") == [LEAK]


def test_job_runs_under_a_tight_address_space(space, job):
    recording = space.record("sh", "-c", f"ulimit -v 200000; exec {job} leak", options=HEAP)
    assert at(recording, "leak", "make") == [LEAK]


def test_stacks_past_the_cap_are_cut_and_keep_their_bytes(space, job):
    # The limit shrinks the cap.
    recording = space.record("sh", "-c", f"ulimit -v 400000; exec {job} many_stacks", options=HEAP)
    assert sum(leaked for _, _, leaked in at(recording, "branch")) == 5 * 4 ** 7
    assert (["branch", "branch"],) in recording.columns("memory", "path")
    assert "too many allocating paths" in summary(recording, "memory")


def test_signal_handler_that_allocates_makes_up_no_leak(space, job):
    recording = space.record(job, "interrupted", options=HEAP)
    pairs = int(recording.job.stdout.split()[0])
    [(allocations, _, leaked)] = at(recording, "interrupted", "make")
    assert (allocations, leaked) == (pairs, 0)
    assert {leaked for _, _, leaked in at(recording, "interrupt", "make")} == {0}


def test_python_and_a_pipeline_run_unchanged(space):
    script = ("import json, subprocess, threading;"
              "thread = threading.Thread(target=lambda: print(len(json.dumps([*range(9999)]))));"
              "thread.start(); thread.join(); kept = bytearray(7654320);"
              "print(subprocess.check_output(['echo', 'child']))")
    line = f'seq 20000 | sort -r | gzip | gunzip | md5sum; python3 -c "{script}"; exit 3'
    plain = space.run("bash", "-c", line, status=3)
    recording = space.record("bash", "-c", line, options=[*HEAP, "-q"], status=3)
    assert (recording.job.stdout, recording.job.stderr) == (plain.stdout, "")
    assert (7654321, 0) in recording.columns("memory", "peak_bytes leaked_bytes")


def test_lammps_runs_unchanged_and_shows_its_arrays(space):
    command = [*OPEN_MPI.run(2), *melt_for(space, 50)]
    plain = thermodynamics(space.run(*command).stdout)
    recording = space.record(*command, options=HEAP)
    assert len(plain) == 2 and thermodynamics(recording.job.stdout) == plain
    rows = recording.rows("memory", "--by", "rank")
    assert {row["rank"] for row in rows} == {0, 1}
    arrays = [row for row in rows if "LAMMPS_NS::AtomVec::grow" in row["path"]]
    assert sum(row["peak_bytes"] for row in arrays) > 4000 * 3 * 8
    assert sum(row["leaked_bytes"] for row in arrays) == 0
