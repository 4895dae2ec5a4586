"""perfd under a real Slurm. scripts/slurm-check runs this; its name keeps it out of the tests."""
import itertools
import re
import shlex

import pytest

from harness import HYDRA, OPEN_MPI, Workspace, each_mpi, wait_for
from harness.cluster import compile_for_nodes
from harness.collector import Collector
from harness.lammps import MELT, thermodynamics
from harness.remote import REMEDY, hidden, ranks, script
from harness.slurm import HEAD, Slurm
from harness.waits import assert_all_matched

PMI = {OPEN_MPI: "--mpi=pmix", HYDRA: "--mpi=pmi2"}
ON_ONE_NODE = {(HEAD, 0), (HEAD, 1)}
ON_TWO_NODES = {(HEAD, 0), ("node2", 1)}
FORMS = {"behind": "{srun} perfd-run --", "before": "perfd-run -- {srun}"}
ENDLESS = "/usr/bin/python3", "-c", """
import time
from mpi4py import MPI
MPI.COMM_WORLD.Barrier()
print("running", flush=True)
while True:
    sum(range(100000))
    MPI.COMM_WORLD.Barrier()
    time.sleep(0.05)
"""
# Slurm's shortest limit is a minute, and it looks every 30 s.
LIMIT_TIMEOUT_S = 180


@pytest.fixture(scope="module")
def slurm(module_space, module_cluster):
    return Slurm(module_space, module_cluster)


def launch(form, *srun_options):
    return FORMS[form].format(srun=" ".join(["srun", *srun_options])).split()


def output(space, job_id):
    path = space.path / f"{job_id}.out"
    return path.read_text() if path.exists() else ""


@pytest.fixture(scope="module", autouse=True)
def limited_jobs(installation, slurm):
    """They run towards their time limit while the other checks go on."""
    jobs = {}
    for form in FORMS:
        space = Workspace(installation, form)
        command = shlex.join([*launch(form, PMI[OPEN_MPI]), *ENDLESS])
        jobs[form] = space, slurm.submit(space, command, "-n2", "--time=1")
    yield jobs
    for space, _ in jobs.values():
        space.end_processes()
        space.remove()


@pytest.mark.parametrize("form", FORMS)
def test_lammps_on_one_node(space, slurm, form):
    job = slurm.run(space, *launch(form, "-n2", PMI[OPEN_MPI]), *MELT)
    print(job.stderr)
    assert len(thermodynamics(job.stdout)) == 6
    recording = space.recording()
    assert re.fullmatch(r"lmp-\d+\.0\.perfd" if form == "behind" else r"lmp-\w{10}\.perfd",
                        recording.path.name)
    assert ranks(recording) == ON_ONE_NODE and len(recording.files()) == 1
    assert recording.json("processes")["complete"]
    assert_all_matched(recording, 1000)
    assert any("PairLJCut::compute" in name for name, in recording.columns("hotspots", "name"))
    assert job.stderr.count("perfd report") == 1
    assert not re.search("missing|without perfd", job.stderr)


@each_mpi
@pytest.mark.parametrize("form", FORMS)
def test_mpi_on_two_nodes(space, slurm, program, form, mpi):
    slurm.run(space, *launch(form, "-p", "two", "--nodes", "2", PMI[mpi]),
              compile_for_nodes(program, "mpi_messages.c", mpi), "exchanges")
    space.wait_until_idle()
    assert ranks(space.recording()) == ON_TWO_NODES
    assert_all_matched(space.recording(), 1)


@pytest.mark.parametrize("mpirun", ["mpirun.openmpi", "mpiexec.hydra"])
def test_before_mpirun_in_an_allocation(space, slurm, mpirun):
    slurm.run(space, "salloc", "-p", "two", "-N2", "perfd-run", mpirun, "-np", 2, "true")
    assert ranks(space.recording()) == ON_TWO_NODES


def test_each_step_is_one_recording(space, slurm):
    slurm.run(space, "salloc", "-n2", "sh", "-c", "srun perfd-run true && srun perfd-run true")
    names = sorted(path.name for path in space.path.iterdir())
    assert [re.sub(r"-\d+", "", name) for name in names] == ["true.0.perfd", "true.1.perfd"]
    assert [ranks(space.recording(name)) for name in names] == [ON_ONE_NODE] * 2


@pytest.mark.parametrize("options", ["-ln2", "-n 2 -K0 -u --export NONE", "-n2 -Jmine --",
                                     "--ntasks 2 --job-name mine --exact"])
def test_job_keeps_its_name_arguments_and_status(space, slurm, options):
    script(space, "show", 'printf "%s\\n" "$SLURM_JOB_NAME$(printf "<%s>" "$@")"; exit 3')
    command = ["srun", "--kill-on-bad-exit=0", *options.split(),
               "show", "-n", "a b", ""]
    plain = slurm.run(space, *command, status=3)
    recorded = slurm.run(space, "perfd-run", *command, status=3)
    assert sorted(recorded.stdout.splitlines()) == sorted(plain.stdout.splitlines()) != []
    assert ranks(space.recording()) == ON_ONE_NODE


def test_nodes_stream_to_a_collector(space, slurm):
    collector = Collector(space, "--listen", ":0", before=slurm.cluster.on("login"))
    slurm.run(space, "perfd-run", *collector.options, "srun", "-ptwo", "-N2", "--export=NONE",
              "/bin/true")
    assert ranks(collector.recording()) == ON_TWO_NODES and not list(space.path.glob("*.perfd"))


def test_node_without_perfd_runs_its_rank(space, slurm):
    with hidden(slurm.cluster, "node2", space.installation.prefix):
        job = slurm.run(space, "perfd-run", "srun", "-ptwo", "-N2", "hostname")
    print(job.stderr)
    assert sorted(job.stdout.split()) == [HEAD, "node2"]
    assert "Rank 1 of 2 is missing" in job.stderr
    assert f"{REMEDY}srun -ptwo -N2 perfd-run -- hostname\n" in job.stderr


def test_ranks_out_of_reach_run_and_are_named(space, slurm):
    (space.path / "programs").write_text("0-1 hostname\n")
    job = slurm.run(space, "perfd-run", "srun", "-n2", "--multi-prog", "programs")
    print(job.stderr)
    assert job.stdout.split() == [HEAD] * 2
    assert "All ranks are missing" in job.stderr and REMEDY in job.stderr


@pytest.mark.parametrize("partition, expected", [("one", ON_ONE_NODE), ("two", ON_TWO_NODES)],
                         ids=["one_node", "two_nodes"])
def test_attach_to_a_job(space, slurm, partition, expected):
    job_id = slurm.submit(space, shlex.join(["srun", PMI[OPEN_MPI], *ENDLESS]), "-p", partition,
                          "-n2", f"-N{len(dict(expected))}")
    wait_for(lambda: output(space, job_id).count("running") == 2, lambda: output(space, job_id))
    command = f"perfd attach --slurm-job {job_id}"
    if partition == "two":
        # As perfd advises for a job that it does not find.
        advice = slurm.run(space, "perfd", "attach", "--slurm-job", 4711, status=1).stderr
        command = advice.split("`")[1].replace("4711", job_id)
    job = slurm.run(space, "sh", "-c", f"{command} --duration 2s")
    print(job.stderr)
    recording = space.recording()
    # The nodes share their process ids, so each also sees the other's rank.
    assert ranks(recording) == set(itertools.product(dict(expected), (0, 1)))
    assert {rank for rank, in recording.columns("hotspots", "rank", "--by", "rank")} >= {0, 1}
    assert slurm.state(space, job_id) == "RUNNING"
    slurm.run(space, "scancel", job_id)


def test_cancelled_job_is_not_said_to_be_out_of_time(space, slurm):
    job_id = slurm.submit(space, shlex.join([*launch("behind", PMI[OPEN_MPI]), *ENDLESS]), "-n2",
                          "--time=10")
    wait_for(lambda: output(space, job_id).count("running") == 2, lambda: output(space, job_id))
    slurm.run(space, "scancel", job_id)
    space.wait_until_idle()
    assert ranks(space.recording()) == ON_ONE_NODE
    assert space.recording().text().startswith("The job failed: rank ")


@pytest.mark.parametrize("form", FORMS)
def test_time_limit_leaves_the_profile_and_says_why(slurm, limited_jobs, form):
    space, job_id = limited_jobs[form]
    wait_for(lambda: slurm.state(space, job_id) == "TIMEOUT", "the limit", LIMIT_TIMEOUT_S)
    space.wait_until_idle()
    recording = space.recording()
    print(output(space, job_id))
    assert ranks(recording) == ON_ONE_NODE
    assert recording.json("processes")["complete"]
    assert float(recording.facts()["wall_s"]) > 55
    assert recording.named("mpi")["MPI_Barrier"]["calls"] > 100
    why = "Slurm ended the job at its time limit of 1:00.\n"
    assert recording.text().startswith(why) and f"perfd: {why}" in output(space, job_id)
