"""How perfd-run starts a job, what it refuses, and how it ends."""
import re
import signal

import pytest

from harness import each_mpi
from harness.calls import region_calls


def assert_refused(space, job, *words):
    assert job.stdout == ""
    [line] = job.stderr.splitlines()
    assert line.startswith("perfd: ")
    for word in words:
        assert word in line
    space.wait_until_idle()
    assert not list(space.path.glob("*.perfd"))


# Starting and ending


@each_mpi
@pytest.mark.parametrize("form", ["{run} {mpirun}", "{mpirun} {run}", "{run} {mpirun} {run}"],
                         ids=["around_mpirun", "around_ranks", "around_both"])
def test_each_launch_form_gives_one_recording_and_one_summary(space, program, mpi, form):
    words = form.format(run="perfd-run --", mpirun=" ".join(mpi.run(2))).split()
    job = space.run(*words, program("mpi_messages.c", compiler=mpi.compiler), "exchanges")

    recording = space.recording()
    assert re.fullmatch(r"mpi_messages-[0-9a-f]{10}\.perfd", recording.path.name)
    assert len(recording.files()) == 1
    report = recording.json("mpi", "--by", "rank")
    assert report["complete"]
    assert {row["rank"] for row in report["rows"] if row["name"] == "MPI_Finalize"} == {0, 1}
    assert job.stdout == ""
    assert job.stderr.count("perfd report") == 1
    assert job.stderr.endswith(f"perfd report {recording.path.name}\n")
    space.wait_until_idle()


def test_perfd_run_is_also_a_verb(space, one_region):
    space.perfd("run", one_region, "work")
    assert region_calls(space.recording()) == {"work": 3}


@pytest.mark.parametrize("code", [0, 1, 125, 255])
def test_exit_code_passes_through(space, code):
    [process] = space.record("sh", "-c", f"exit {code}", status=code).rows("processes")
    assert (process["state"], process["exit_code"]) == ("exited", code)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL, signal.SIGSEGV, signal.SIGPIPE],
                         ids=lambda number: number.name)
def test_fatal_signal_passes_through(space, number):
    recording = space.record("env", "--default-signal", "sh", "-c", f"kill -{number.value} $$",
                             status=-number)
    [process] = recording.rows("processes")
    assert (process["state"], process["signal"]) == ("killed", number)
    assert f"killed by signal {number.value} " in recording.job.stderr


def test_input_and_output_are_the_jobs_alone(space):
    job = space.start_recording("sh", "-c", "cat; echo complaint >&2")
    job.write("first\nno newline")
    job.finish()
    assert job.stdout == "first\nno newline"
    own, *summary = job.stderr.splitlines()
    assert own == "complaint"
    assert 2 <= len(summary) <= 8 and all(line.startswith("perfd: ") for line in summary)


def test_quiet_run_prints_nothing(space):
    job = space.perfd_run("-q", "true")
    assert (job.stdout, job.stderr) == ("", "")


def test_job_inherits_the_same_descriptors_and_signal_state(space):
    look = "sh -c 'ls /proc/$$/fd; exec grep -E \"^Sig(Blk|Ign)\" /proc/self/status'"
    line = "exec 7</dev/null <&-; env --ignore-signal=HUP,CHLD --block-signal=USR1 {} " + look
    plain = space.run("sh", "-c", line.format("")).stdout
    assert "7\n" in plain
    assert space.run("sh", "-c", line.format("perfd-run --")).stdout == plain


def test_only_the_documented_variables_change(space, cuda):
    def variables(*prefix):
        return dict(line.split("=", 1) for line in space.run(
            *prefix, "env", env={"LD_PRELOAD": "libm.so.6"}).stdout.splitlines())

    plain, recorded = variables(), variables("perfd-run")
    changed = {name for name in plain.keys() | recorded.keys()
               if plain.get(name) != recorded.get(name) and name != "SYSTEM_TEST_JOB"}
    assert {name for name in changed if not name.startswith("PERFD_JOB_")} == {
        "LD_PRELOAD", "ASAN_OPTIONS", "PERFD_AGENT", "CUDA_INJECTION64_PATH",
        "NVTX_INJECTION64_PATH"}
    assert recorded["LD_PRELOAD"].startswith("libm.so.6:")


def test_pipe_closes_while_the_daemon_still_follows_a_child(space):
    space.run("sh", "-c", "perfd-run sh -c 'sleep 600 >/dev/null 2>&1 &' 2>&1 | cat")
    assert space.processes("perfd-daemon")


# Refusals


@pytest.mark.parametrize("arguments, status, words", [
    ([], 125, ["no command"]),
    (["--"], 125, ["no command"]),
    (["no-such-program"], 127, ["'no-such-program'", "not found", "PATH"]),
    (["./absent"], 127, ["'./absent'", "not found"]),
    (["/etc/passwd"], 126, ["'/etc/passwd'", "chmod +x"]),
    (["/etc"], 126, ["'/etc'"]),
    (["--ouput", "x", "echo"], 125, ["'--ouput'", "did you mean --output?"]),
    (["--rate"], 125, ["--rate needs a value"]),
    (["-o", "/etc/passwd", "echo"], 125, ["'/etc/passwd'", "Not a directory", "-o"]),
    (["-o", "a/b.perfd", "echo"], 125, ["'a/b.perfd'", "create its parent"]),
    (["-o", "%q{UNSET}.perfd", "echo"], 125, ["UNSET"]),
    (["-o", "%z.perfd", "echo"], 125, ["%z"]),
], ids=lambda value: " ".join(value) if isinstance(value, list) else None)
def test_wrong_command_line_gets_one_line_and_its_code(space, arguments, status, words):
    assert_refused(space, space.perfd_run(*arguments, status=status), *words)


def test_script_with_a_missing_interpreter_is_told_from_a_missing_script(space):
    script = space.path / "job.sh"
    script.write_text("#!/bin/sh\r\necho\r\n")
    script.chmod(0o755)
    assert_refused(space, space.perfd_run("./job.sh", status=127), "'./job.sh'", "line end")


def test_unwritable_folder_stops_a_whole_job(space):
    (space.path / "closed").mkdir(mode=0o555)
    job = space.perfd_run("echo", cwd="closed", status=125)
    assert_refused(space, job, "output folder", "Permission denied", "-o")


@each_mpi
def test_unwritable_folder_costs_ranks_one_warning(space, mpi):
    (space.path / "closed").mkdir(mode=0o555)
    job = space.run(*mpi.run(3), "perfd-run", "-o", "closed/out", "echo", "ran")
    assert job.stdout == "ran\n" * 3
    [warning] = job.stderr.splitlines()
    assert "Permission denied" in warning and "not recorded" in warning


# Folders


def test_another_jobs_recording_is_replaced_only_by_force(space, one_region):
    recording = space.recording("out")
    space.perfd_run("-o", "out", one_region, "first")
    (recording.path / "notes.txt").write_text("mine")

    refused = space.perfd_run("-o", "out", one_region, "second", status=125)
    assert_refused(space, refused, "'out'", "--force")
    assert region_calls(recording) == {"first": 3}

    space.perfd_run("--force", "-o", "out", one_region, "third")
    assert region_calls(recording) == {"third": 3}
    assert (recording.path / "notes.txt").read_text() == "mine"


def test_force_spares_the_recording_when_the_command_is_missing(space, one_region):
    space.perfd_run("-o", "out", one_region, "first")
    space.perfd_run("--force", "-o", "out", "./absent", status=127)
    assert region_calls(space.recording("out")) == {"first": 3}
