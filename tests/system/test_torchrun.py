"""torchrun's workers are the ranks of one recording, which is named for their script."""
import os
import re
import shutil

import pytest

from harness import PROGRAMS


@pytest.fixture
def run(space, installation):
    shutil.copy(PROGRAMS / "torchrun", space.path)
    shutil.copy(PROGRAMS / "torch_worker.py", space.path / "train.py")
    space.environment["PATH"] += f":{space.path}"
    agent = installation.libdir / "libperfd.so.0"
    return lambda line, **options: space.start(
        *line.replace("train.py", f"train.py {agent}").split(), **options)


def assert_ranks(space, ranks, attempts=1):
    space.wait_until_idle()
    recording = space.recording()
    assert recording.path.name.startswith("train-")
    calls = {(name, rank): count for name, rank, count
             in recording.columns("regions", "name rank calls", "--by", "rank")}
    assert calls == {**{("step", rank): attempts * (rank + 1) for rank in range(ranks)},
                     **{("load", rank): attempts * 2 for rank in range(ranks)}}
    assert f"{ranks} ranks on" in recording.text()
    return recording


@pytest.mark.parametrize("line", [
    "perfd-run -- torchrun --standalone --nproc_per_node 2 train.py",
    "torchrun --nproc-per-node=2 --no-python perfd-run -- /usr/bin/python3 train.py",
], ids=["around_torchrun", "around_workers"])
def test_workers_and_their_loaders_make_one_recording(space, run, line):
    job = run(line).finish()
    ranks = dict(assert_ranks(space, 2).columns("processes", "pid rank"))
    assert [ranks[int(pid)] for _, pid in sorted(re.findall(r"(\d+) (\d+)", job.stdout))] == [0, 1]
    assert job.stderr.count("perfd report") == 1


def test_restarted_workers_join_the_recording(space, run):
    run("torchrun --nproc-per-node 2 --max-restarts 1 --no-python perfd-run /usr/bin/python3 "
        "train.py fail-once").finish()
    assert_ranks(space, 2, attempts=2)


def test_torchrun_as_a_task_of_srun_is_no_rank(space, run):
    for job in [run(f"perfd-run torchrun --nnodes 2 --node-rank {node} --nproc-per-node 2 train.py",
                    env={"SLURM_JOB_ID": os.getpid(), "SLURM_STEP_ID": 7, "SLURM_PROCID": node,
                         "SLURM_STEP_NUM_TASKS": 2}) for node in range(2)]:
        job.finish()
    processes = assert_ranks(space, 4).columns("processes", "command rank")
    assert [rank for command, rank in processes if "--nnodes" in command] == [None, None]


@pytest.mark.parametrize("line, name", [
    ("python3 -u -X faulthandler -Wignore jobs/fit.py --out a.py", "fit"),
    ("env A=1 python3.12 -um models.fit", "models.fit"),
    ("python3 -c pass", "python3"),
    ("python3 -m torch.distributed.run --nnodes 1 -m models.fit 7", "models.fit"),
    ("torchrun --no_python --tee 3 python3 fit.py", "fit"),
    ("torchrun --nnodes", "torchrun"),
])
def test_recording_is_named_for_the_script(space, line, name):
    for program in "python3", "python3.12", "torchrun":
        (space.path / program).symlink_to("/bin/true")
    space.perfd_run(*line.split(), env={"PATH": f"{space.path}:{space.environment['PATH']}"})
    assert space.recording().path.name.rsplit("-", 1)[0] == name
