"""Which starts of perfd-run are one job, with one daemon and one recording, and which are not."""
import os
import re

import pytest

from harness import OTHER_USER, each_mpi, needs_root, wait_for
from harness.calls import region_calls

# Ranks with one job id share a daemon, even if they belong to tests that run side by side.
SLURM_JOB = os.getpid()


def listing(folder):
    return sorted(path.name for path in folder.iterdir())


def slurm_task(rank, ranks, step=0):
    return {"SLURM_JOB_ID": SLURM_JOB, "SLURM_STEP_ID": step, "SLURM_STEP_NUM_TASKS": ranks,
            "SLURM_PROCID": rank, "SLURM_LOCALID": rank}


def test_folder_name_takes_the_key_and_variables(space):
    job = space.perfd_run("-o", "%q{CASE} 100%%-%j.perfd", "true",
                          env={"CASE": "fine mesh", **slurm_task(0, 2)})
    assert listing(space.path) == [f"fine mesh 100%-{SLURM_JOB}.0.perfd"]
    assert job.stderr.endswith(f"perfd report 'fine mesh 100%-{SLURM_JOB}.0.perfd'\n")


@each_mpi
def test_two_launches_of_one_command_get_two_recordings(space, mpi):
    for _ in range(2):
        space.run(*mpi.run(2), "perfd-run", "true")
    assert len(listing(space.path)) == 2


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
