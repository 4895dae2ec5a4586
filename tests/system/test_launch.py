"""How perfd-run starts a job, which recording it goes to, and how perfd-run ends."""
import os
import re
import signal

import pytest

from harness import OTHER_USER, each_mpi, needs_root, wait_for
from harness.calls import region_calls

# Ranks with one job id share a daemon, even if they belong to tests that run side by side.
SLURM_JOB = os.getpid()


@pytest.fixture
def one_region(program):
    return program("one_region.c", perfd=True)


def listing(folder):
    return sorted(path.name for path in folder.iterdir())


def slurm_task(rank, ranks, step=0):
    return {"SLURM_JOB_ID": SLURM_JOB, "SLURM_STEP_ID": step, "SLURM_STEP_NUM_TASKS": ranks,
            "SLURM_PROCID": rank, "SLURM_LOCALID": rank}


def assert_refused(space, job, *words):
    assert job.stdout == ""
    [line] = job.stderr.splitlines()
    assert line.startswith("perfd: ")
    for word in words:
        assert word in line
    space.wait_until_idle()
    assert not list(space.path.glob("*.perfd"))


# One job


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


@each_mpi
def test_two_launches_of_one_command_get_two_recordings(space, mpi):
    for _ in range(2):
        space.run(*mpi.run(2), "perfd-run", "true")
    assert len(listing(space.path)) == 2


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


def test_folder_name_takes_the_key_and_variables(space):
    job = space.perfd_run("-o", "%q{CASE} 100%%-%j.perfd", "true",
                          env={"CASE": "fine mesh", **slurm_task(0, 2)})
    assert listing(space.path) == [f"fine mesh 100%-{SLURM_JOB}.0.perfd"]
    assert job.stderr.endswith(f"perfd report 'fine mesh 100%-{SLURM_JOB}.0.perfd'\n")


# Several jobs, and many ranks


def test_nested_run_joins_the_outer_recording(space, one_region):
    job = space.perfd_run("sh", "-c", f"{one_region} outer; perfd-run {one_region} inner")
    assert region_calls(space.recording()) == {"outer": 3, "inner": 3}
    assert job.stderr.count("perfd report") == 1


def test_nested_run_with_its_own_folder_is_its_own_job(space, one_region):
    outer = space.record("sh", "-c", f"{one_region} outer; perfd-run -o own {one_region} inner")
    assert region_calls(outer) == {"outer": 3}
    assert region_calls(space.recording("own")) == {"inner": 3}


def run_side_by_side(space, one_region, starts):
    """Keeps the jobs alive together, and checks that each has its own daemon and recording."""
    jobs = {name: space.start("perfd-run", one_region, name, "wait", cwd=name, **options)
            for name, options in starts.items()}
    for job in jobs.values():
        job.wait_for_output("waiting")
    assert len(space.processes("perfd-daemon")) == len(jobs)
    for name, job in jobs.items():
        job.finish()
        [folder] = (space.path / name).iterdir()
        assert region_calls(space.recording(folder)) == {name: 3}


@pytest.fixture
def two_folders(space):
    for name in "one", "two":
        (space.path / name).mkdir()
        (space.path / name).chmod(0o777)


def test_two_jobs_on_one_node_stay_apart(space, one_region, two_folders):
    run_side_by_side(space, one_region, {"one": {}, "two": {}})


@needs_root
def test_two_users_with_the_same_job_key_stay_apart(space, one_region, two_folders):
    task = {"env": slurm_task(1, 2)}
    run_side_by_side(space, one_region, {"one": task, "two": {**task, "user": OTHER_USER}})


def test_each_step_of_a_slurm_job_is_one_recording(space, one_region):
    jobs = [space.start("perfd-run", one_region, f"step{step}", "wait",
                        env=slurm_task(rank, 2, step)) for step in (0, 1) for rank in (1, 0)]
    for job in jobs:
        job.wait_for_output("waiting")
    for job in jobs:
        job.finish()
    assert listing(space.path) == [f"one_region-{SLURM_JOB}.{step}.perfd" for step in (0, 1)]
    for step in 0, 1:
        recording = space.recording(f"one_region-{SLURM_JOB}.{step}.perfd")
        assert region_calls(recording) == {f"step{step}": 6}
    assert [bool(job.stderr) for job in jobs] == [False, True, False, True]


@pytest.mark.parametrize("variables", [
    "PALS_APID={launch} PALS_RANKID={rank}",
    "TORCHELASTIC_RUN_ID={launch} MASTER_ADDR=node0 MASTER_PORT=29500 RANK={rank} WORLD_SIZE=2",
    "PMIX_NAMESPACE={launch} PMIX_RANK={rank}",
], ids=["pals", "torchrun", "pmix"])
def test_other_launchers_variables_tell_launches_and_ranks_apart(space, one_region, variables):
    for launch in "first", "second":
        for rank in 1, 0:
            words = variables.format(launch=f"{launch}-{os.getpid()}", rank=rank).split()
            space.run("env", *words, "perfd-run", one_region, launch)
    assert sorted(
        sorted(space.recording(folder).named("regions", "--by", "rank", key=("name", "rank")))
        for folder in space.path.iterdir()
    ) == [[("first", 0), ("first", 1)], [("second", 0), ("second", 1)]]


def test_two_commands_of_one_batch_script_get_two_recordings(space):
    for _ in range(2):
        space.perfd_run("true", env={"SLURM_JOB_ID": SLURM_JOB, "SLURM_PROCID": 0,
                                     "SLURM_NTASKS": 4})
    names = listing(space.path)
    assert len(names) == 2 and all(name.startswith(f"true-{SLURM_JOB}-") for name in names)


def test_rank_that_starts_after_the_others_ended_joins_their_recording(space, one_region):
    for rank in 1, 0:
        space.perfd_run(one_region, "work", env=slurm_task(rank, 2))
        space.wait_until_idle()
    assert len(space.recording().files()) == 2
    assert region_calls(space.recording()) == {"work": 6}


def test_64_ranks_that_start_at_once_share_one_daemon(space, one_region):
    jobs = [space.start("sh", "-c", f"echo set; read go; exec perfd-run {one_region} work wait",
                        env=slurm_task(rank, 64)) for rank in range(64)]
    wait_for(lambda: all(job.stdout for job in jobs))
    for job in jobs:
        job.write("go\n")
    wait_for(lambda: all("waiting" in job.stdout for job in jobs))
    assert len(space.processes("perfd-daemon")) == 1
    for job in reversed(jobs):
        job.finish()

    recording = space.recording()
    assert len(recording.files()) == 1
    assert {row["rank"]: row["calls"] for row in recording.rows("regions", "--by", "rank")} == {
        rank: 3 for rank in range(64)}
    assert [job.stderr for job in jobs[1:]] == [""] * 63


def test_200_jobs_of_an_array_share_a_folder(space, one_region):
    job = space.run("sh", "-c", "seq 200 | xargs -P 8 -I @ env SLURM_ARRAY_TASK_ID=@ "
                    f"perfd-run -q {one_region} task@", timeout_s=600,
                    env={"SLURM_JOB_ID": SLURM_JOB})
    assert job.stderr == ""

    rows = space.run("sh", "-c", "for each in *.perfd; do "
                     "perfd report $each --view regions --format csv || exit; done").stdout
    assert len(listing(space.path)) == 200
    assert sorted(map(int, re.findall(r"^task(\d+),", rows, re.MULTILINE))) == [*range(1, 201)]
