"""Real programs run unchanged with every source on, and each source sees its part of them."""
import sys

from harness import OPEN_MPI
from harness.calls import record_unharmed
from harness.gromacs import prepare_water
from harness.lammps import melt_for, thermodynamics

EVERYTHING = ["--with", "io,heap", "--counters", "perf::PAGE-FAULTS"]

SCRIPT = """
import hashlib, json, multiprocessing, pathlib, subprocess, threading

def store(number):
    pathlib.Path(f"part{number}").write_text(json.dumps(list(range(1000 * number))))

threads = [threading.Thread(target=store, args=(number,)) for number in (1, 2)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
with multiprocessing.Pool(2) as pool:
    pool.map(store, [3, 4])
print(hashlib.sha256(subprocess.check_output("cat part?", shell=True)).hexdigest())
raise SystemExit(3)
"""
PIPELINE = """
seq 50000 | awk '{print $1 * 7919 % 10007}' | sort -n | uniq -c | tee counts | gzip | zcat | cksum
yes | head -n 2
echo "${PIPESTATUS[@]}"
"""


def assert_written(recording, name):
    path = recording.workspace.path / name
    assert recording.named("io", key="file")[str(path)]["written_bytes"] == path.stat().st_size


def assert_on(recording, *sources):
    states = dict(recording.columns("sources", "source state"))
    assert [name for name in ("sample", "sched", "node", "io", "heap", *sources)
            if states[name] == "off"] == []
    assert any(row["space"] == "heap" and row["peak_bytes"] for row in recording.rows("memory"))


def test_lammps(space):
    melt = melt_for(space, 100, before_run="dump all all atom 50 ${dump}")
    lammps = [*OPEN_MPI.run(2), *melt, "-var", "dump"]
    plain = thermodynamics(space.run(*lammps, "plain").stdout)
    recording = space.record(*lammps, "recorded", options=EVERYTHING)
    assert plain and thermodynamics(recording.job.stdout) == plain
    assert (space.path / "recorded").read_text() == (space.path / "plain").read_text()
    assert_on(recording, "mpi")
    assert_written(recording, "recorded")


def test_gromacs(space):
    prepare_water(space)
    mdrun = [*OPEN_MPI.run(2), "gmx_mpi", "mdrun", "-ntomp", 2, "-nsteps", 10, "-reprod",
             "-pin", "off"]
    patient = {"OMP_WAIT_POLICY": "passive"}
    space.run(*mdrun, "-c", "plain.gro", env=patient)
    recording = space.record(*mdrun, "-c", "recorded.gro", options=EVERYTHING, env=patient)
    assert (space.path / "recorded.gro").read_text() == (space.path / "plain.gro").read_text()
    assert_on(recording, "mpi", "openmp")
    assert_written(recording, "recorded.gro")
    assert {"MPI", "OpenMP"} <= {row["group"] for row in recording.rows("regions")}


def test_python(space):
    recording = record_unharmed(space, sys.executable, "-c", SCRIPT, status=3, options=EVERYTHING)
    assert_on(recording)
    for number in 1, 2, 3, 4:
        assert_written(recording, f"part{number}")


def test_shell_pipeline(space):
    recording = record_unharmed(space, "bash", "-c", PIPELINE, options=EVERYTHING)
    assert recording.job.stdout.endswith("141 0\n")
    assert_on(recording)
    assert_written(recording, "counts")
