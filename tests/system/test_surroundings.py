"""Jobs that change their descriptors, environment, limits and libraries, and odd commands."""
import os
import shutil

import pytest

from harness import wait_for
from harness.calls import INSTRUMENT, calls_by_name, calls_by_path, record_unharmed, summary
from harness.needs import needs_x86

EVERYWHERE = {"before": 1, "after": 1, "in_thread": 1, "in_child": 1}
LIBRARY = [*INSTRUMENT, "-shared", "-fPIC"]


@pytest.fixture
def surroundings(program):
    return program("surroundings.c", flags=INSTRUMENT)


@pytest.fixture
def host(space, program):
    """It finds libraries beside itself, through $ORIGIN alone."""
    (space.path / "bin").mkdir()
    return shutil.copy(program("plugin_host.c", flags=[*INSTRUMENT, "-Wl,-rpath,$ORIGIN"]),
                       space.path / "bin")


@pytest.fixture
def plugin(space, program):
    def install(name, file):
        shutil.copy(program("plugin.c", flags=[*LIBRARY, f"-DNAME={name}"]),
                    space.path / "bin" / file)
    return install


def sampled(recording):
    return {row["name"] for row in recording.rows("hotspots")}


@pytest.mark.parametrize("scenario", ["unchanged", "closing", "reusing", "moving", "clearing"])
def test_job_may_change_its_process(space, surroundings, scenario):
    assert calls_by_path(record_unharmed(space, surroundings, scenario)) == EVERYWHERE


def test_jobs_own_preload_comes_first(space, program, surroundings):
    library = program("relay.c", flags=["-shared", "-fPIC"], name="librelay.so")
    recording = space.record("sh", "-c", f'echo "$LD_PRELOAD"; exec {surroundings} unchanged',
                             env={"LD_PRELOAD": library})
    assert recording.job.stdout.startswith(f"{library}:")
    assert calls_by_path(recording) == EVERYWHERE


@pytest.mark.parametrize("prefix", ["env LD_PRELOAD=", "env -i"])
def test_job_that_drops_the_agent_is_told_so(space, surroundings, prefix):
    recording = record_unharmed(space, *prefix.split(), surroundings, "unchanged")
    assert calls_by_path(recording) == {}
    assert "LD_PRELOAD" in summary(recording)


@pytest.mark.parametrize("limit", ["-v 40000", "-f 1000", "-n 8"])
def test_agent_fits_within_low_limits(space, surroundings, limit):
    recording = record_unharmed(space, "bash", "-c", f"ulimit {limit}; {surroundings} unchanged")
    assert calls_by_path(recording) == EVERYWHERE


@pytest.mark.parametrize("limit", ["-v 200000", "-f 1000", "-n 32"])
def test_perfd_run_fits_within_low_limits(space, surroundings, limit):
    job = space.run("bash", "-c", f"ulimit {limit}; perfd-run -- {surroundings} unchanged")
    assert job.stdout == space.run(surroundings, "unchanged").stdout
    assert calls_by_path(space.recording()) == EVERYWHERE


@pytest.mark.parametrize("limit", ["-f 1", "-n 4"])
def test_limit_that_leaves_no_room_for_the_agent_is_named(space, surroundings, limit):
    recording = record_unharmed(space, "bash", "-c", f"ulimit {limit}; {surroundings} unchanged")
    assert calls_by_path(recording) == {} and "ulimit" in summary(recording)


def test_names_follow_the_library_that_was_at_the_address(space, host, plugin):
    plugin("alpha", "one.so")
    plugin("gamma", "two.so")
    job = space.start_recording(host, options=["--rate", 999])
    job.write("one.so two.so one.so\n")
    job.finish()
    space.wait_until_idle()
    assert len(set(job.wait_for_output("used (.*)", 3, "stderr"))) == 1
    assert calls_by_path(job.recording) == {"use": 3, "use/alpha": 4, "use/gamma": 2}
    assert {"alpha", "gamma"} <= sampled(job.recording)


@pytest.mark.parametrize("in_place", [False, True], ids=["replaced", "overwritten"])
def test_library_rebuilt_during_the_run_keeps_both_names(space, host, plugin, in_place):
    plugin("alpha", "one.so")
    job = space.start_recording(host)
    job.write("one.so\n")
    job.wait_for_output("used", 1, "stderr")
    wait_for(lambda: "alpha" in calls_by_name(job.recording) and "alpha" in sampled(job.recording))
    if not in_place:
        (space.path / "bin" / "one.so").unlink()
    plugin("gamma", "one.so")
    job.write("one.so\n")
    job.finish()
    space.wait_until_idle()
    assert calls_by_path(job.recording) == {"use": 2, "use/alpha": 1, "use/gamma": 2}
    assert {"alpha", "gamma"} <= sampled(job.recording)


def test_program_deleted_before_its_first_call_keeps_its_names(space, host, plugin):
    plugin("alpha", "one.so")
    job = space.start_recording(host)
    wait_for(lambda: job.processes("plugin_host"))
    os.unlink(host)
    job.write(f"{space.path}/bin/one.so\n")
    job.finish()
    space.wait_until_idle()
    assert calls_by_path(job.recording) == {"use": 1, "use/alpha": 1}


def test_static_program_is_sampled_and_the_rest_is_explained(space, program):
    job = program("interruptions.c", flags=[*INSTRUMENT, "-static"])
    recording = record_unharmed(space, job, "blocking_calls", options=["--rate", 999])
    assert "blocking_calls" in sampled(recording)
    assert calls_by_name(recording) == {} and "statically linked" in summary(recording)


def test_stripped_program_keeps_its_counts_under_offsets(space, program):
    recording = space.record(program("functions.c", flags=[*INSTRUMENT, "-s"]), "nested")
    names = calls_by_name(recording)
    assert sorted(names.values()) == [1, 10, 10, 31]
    assert all(name.startswith("functions+0x") for name in names)


@needs_x86
def test_32_bit_program_runs_quietly_and_is_explained(space, program):
    job = program("freestanding.c", flags=["-m32", "-nostdlib", "-pie", "-fPIE"])
    recording = record_unharmed(space, job, status=5, options=["--quiet"])
    assert recording.job.stderr == ""
    assert "another word size" in summary(recording)


@pytest.mark.parametrize("first_line", ["#!/bin/sh", "#!/usr/bin/env bash", ""])
def test_script_is_followed_into_its_programs(space, surroundings, first_line):
    script = space.path / "job script"
    script.write_text(f'{first_line}\n{surroundings} "$1"\n{surroundings} "$1"\nexit 6\n')
    script.chmod(0o755)
    recording = space.record(script, "unchanged", status=6)
    assert calls_by_path(recording) == dict.fromkeys(EVERYWHERE, 2)
