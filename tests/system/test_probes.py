"""--probe: functions of unmodified binaries, counted and timed through uprobes.

Only on x86-64 are they timed.
"""
import os
import re
import signal
from pathlib import Path

import pytest

from harness import OPEN_MPI, wait_for
from harness.calls import region_calls
from harness.lammps import melt_for, thermodynamics
from harness.needs import needs_x86

needs_uprobes = pytest.mark.skipif(
    os.geteuid() != 0 or not Path("/sys/bus/event_source/devices/uprobe").exists(),
    reason="needs root, and a kernel with uprobes")
NAP_S = 0.02


def serve(job, count):
    done = job.stdout.count("done")
    job.write(f"{count}\n")
    job.wait_for_output("done", done + 1)


def code_is_untouched(pid, program):
    """A probe gives the process its own copy of a page, with a breakpoint in it."""
    [(start, end, offset)] = re.findall(rf"^(\w+)-(\w+) r-xp (\w+) .*{program.name}$",
                                        Path(f"/proc/{pid}/maps").read_text(), re.MULTILINE)
    size = int(end, 16) - int(start, 16)
    with open(f"/proc/{pid}/mem", "rb") as memory:
        memory.seek(int(start, 16))
        return memory.read(size) == program.read_bytes()[int(offset, 16):][:size]


@pytest.fixture(scope="module")
def probed(program):
    return program("probed.cpp")


@pytest.fixture(scope="module")
def everything(module_space, probed):
    """Behind a shell, so that perfd cannot know the program before it starts."""
    return module_space.record("sh", "-c", f"{probed} all; true", user="root", options=[
        "--probe", "p_*", "--probe", "no_such_*", "--probe", "libnone:p_leaf"])


@needs_uprobes
def test_lammps_has_one_call_for_each_time_step(space):
    recording = space.record(
        *OPEN_MPI.run(2), *melt_for(space, 60), user="root",
        options=["--probe", "liblammps:LAMMPS_NS::FixNVE::final_integrate",
                 "--probe", "lammps:*::PairLJCut::compute"])
    assert len(thermodynamics(recording.job.stdout)) == 3
    rows = recording.named("regions", "--by", "rank", key=("name", "rank"))
    for rank in 0, 1:
        assert rows["LAMMPS_NS::FixNVE::final_integrate", rank]["calls"] == 60
        # The forces are also computed once before the first step.
        assert rows["LAMMPS_NS::PairLJCut::compute", rank]["calls"] == 61
    assert "probe:" not in recording.notes()


@needs_uprobes
@needs_x86
def test_counts_are_exact_from_constructors_to_threads_and_forks(everything):
    assert region_calls(everything) == {
        "p_leaf": 1 + 4 + 39 + 1000 + 300, "p_nap": 3, "p_outer": 2, "p_deep": 40, "p_tail": 1,
        "p_away": 5, "p_throws": 100, "p_jumps": 100, "p_loops": 7, "p_reads_itself": 1}
    by_thread = everything.named("regions", "--by", "thread", key=("name", "thread"))
    assert by_thread["p_leaf", 1]["calls"] == 1000
    source = everything.sources()["probe"]
    assert (source["state"], source["lost"]) == ("on", 0)
    assert source["kept"] == sum(region_calls(everything).values())
    assert "may be missing" not in everything.notes()


@needs_uprobes
@needs_x86
def test_job_that_throws_and_jumps_through_probes_is_unharmed(everything, space, probed):
    assert "caught 50, destroyed 100, jumped 50\nread c3\n" == everything.job.stdout
    assert space.run(probed, "all").stdout == everything.job.stdout
    for name in "p_throws", "p_jumps":
        assert f"50 of 100 calls of '{name}' are counted and not timed" in everything.notes()
        assert everything.named("regions")[name]["total_s"] > 0


@needs_uprobes
@needs_x86
def test_calls_nest_and_tail_calls_are_timed_or_said_not_to_be(everything):
    rows = {tuple(row["path"]): row for row in everything.rows("tree")}
    assert rows["p_outer", "p_leaf"]["calls"] == 4
    assert rows["p_outer",]["total_s"] >= rows["p_outer", "p_nap"]["total_s"] >= 2 * NAP_S
    assert rows["p_tail",]["total_s"] >= rows["p_tail", "p_nap"]["total_s"] >= NAP_S
    assert rows["p_outer",]["call_min_s"] >= NAP_S
    assert rows["p_away",]["total_s"] is None
    assert "5 of 5 calls of 'p_away' are counted and not timed" in everything.notes()


@needs_uprobes
def test_window_of_a_report_says_that_it_lacks_probes(everything, space):
    report = space.perfd("report", everything, "--view", "regions", "--since", "1ms")
    assert "Probed functions have no timeline" in report.stdout and "p_leaf" not in report.stdout


@needs_uprobes
def test_glob_that_matches_nothing_is_named(everything):
    for text in everything.job.stderr, everything.notes():
        assert "--probe 'no_such_*' matches no function in the job's" in text
    assert "the job loaded no program or library 'libnone'" in everything.notes()
    assert "'p_*'" not in everything.notes()


@needs_uprobes
def test_library_with_a_path_is_probed_before_dlopen_returns(space, program, probed):
    library = program("probed.cpp", flags=["-shared", "-fPIC"], name="libprobed.so")
    recording = space.record(probed, library, user="root",
                             options=["--probe", f"{library}:p_leaf"])
    assert region_calls(recording) == {"p_leaf": 1 + 50}
    assert "may be missing" not in recording.notes()


@needs_uprobes
def test_static_program_is_exact_by_its_path_and_else_said_to_be_late(space, program):
    static = program("probed.cpp", flags=["-static"])
    exact = space.record(static, "serve", user="root", options=["--probe", f"{static}:p_leaf"])
    assert region_calls(exact) == {"p_leaf": 1}

    late = space.start_recording(static, "serve", user="root", options=["--probe", "p_leaf"])
    late.wait_for_output("ready")
    wait_for(lambda: not code_is_untouched(late.processes("probed")[0], static))
    late.finish()
    space.wait_until_idle()
    assert f"give the path: --probe {static}:GLOB" in late.recording.notes()


@needs_uprobes
@needs_x86
def test_killed_job_keeps_its_counts_and_its_open_call(space, probed):
    job = space.start_recording(probed, "serve", user="root", options=["--probe", "p_*"])
    serve(job, 25)
    wait_for(lambda: re.search(r"^p_serve,region,\w*,1,1,", space.perfd(
        "report", job.recording, "--view", "regions", "--format", "csv", status=None).stdout, re.M))
    os.kill(job.processes("probed")[0], signal.SIGKILL)
    job.finish(None)
    space.wait_until_idle()
    rows = job.recording.named("regions")
    assert rows["p_leaf"]["calls"] == 26
    assert rows["p_serve"]["open"] == 1 and rows["p_serve"]["total_s"] > 0


@needs_uprobes
def test_calls_outside_the_window_are_left_out(space, probed):
    recording = space.record(probed, "serve", user="root",
                             options=["--probe", "p_leaf", "--delay", "1h"])
    assert region_calls(recording) == {}
    assert "No probed function was called" in recording.notes()


@needs_uprobes
def test_attach_counts_its_own_process_and_leaves_no_trace(space, probed):
    job, stranger = space.start(probed, "serve"), space.start(probed, "serve")
    serve(job, 5)
    attached = space.start_attached(job.pid, "--probe", "probed:p_leaf", "--probe", "p_laef",
                                    user="root")
    attached.wait_for_output("--probe 'p_laef' matches no function", stream="stderr")
    serve(job, 700)
    serve(stranger, 11)
    assert code_is_untouched(stranger.pid, probed) and not code_is_untouched(job.pid, probed)
    assert region_calls(attached.detach()) == {"p_leaf": 700}
    wait_for(lambda: code_is_untouched(job.pid, probed))
    serve(job, 5)
    job.finish()


def test_without_root_the_job_runs_and_perfd_says_why_it_has_no_probes(space, probed):
    recording = space.record(probed, "all", options=["--probe", "p_*"])
    assert recording.job.stdout.startswith("caught 50")
    source = recording.sources()["probe"]
    assert source["state"] == "off" and "--probe needs root" in source["reason"]
    assert "perfd: --probe needs root" in recording.job.stderr
    assert "Source 'probe' was off: --probe needs root" in space.perfd("report", recording).stdout
    assert re.search(r"^probes +off +--probe needs root", space.perfd("doctor").stdout, re.M)
    refused = space.perfd_run("--probe", "p_*", "--require", "probe", probed, "all", status=125)
    assert "--require probe is not met: --probe needs root" in refused.stderr


@pytest.mark.parametrize("value", [":cos", "libm:"])
def test_option_with_an_empty_part_is_refused(space, value):
    assert "is not [LIBRARY:]GLOB" in space.perfd_run("--probe", value, "true", status=125).stderr
