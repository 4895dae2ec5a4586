"""Debian's stripped LAMMPS on two ranks, unmodified and with no root."""
import re
import shutil
from collections import Counter

import pytest

from harness import OPEN_MPI
from harness.lammps import EXAMPLE, thermodynamics

STEPS = 200
# The calls that involve no other process.
LOCAL = r"^(Type_|Op_|Get_|Group_|Wtime|Initialized|Finalized|Cart_(get|shift))|_(rank|size|f2c)$"


@pytest.fixture(scope="module")
def lammps(module_space):
    """A copy of the program and its library, and the command that runs it."""
    space = module_space
    copy = space.path / "lammps"
    copy.mkdir()
    shutil.copy(shutil.which("lmp"), copy)
    library = re.search(r"liblammps\S* => (\S+)", space.run("ldd", copy / "lmp").stdout)[1]
    shutil.copy(library, copy)
    space.environment["LD_LIBRARY_PATH"] = str(copy)
    (space.path / "in.melt").write_text(re.sub(r"run\s+250", f"run {STEPS}", EXAMPLE.read_text())
                                        .replace("0 10 0 10 0 10", "0 16 0 16 0 16"))
    return [*OPEN_MPI.run(2), copy / "lmp", "-log", "none", "-in", "in.melt"]


@pytest.fixture(scope="module")
def recording(module_space, lammps):
    return module_space.record(*lammps, options=["--rate", 999])


def test_results_are_unchanged(module_space, lammps, recording):
    plain = thermodynamics(module_space.run(*lammps).stdout)
    assert len(plain) == STEPS // 50 + 1
    assert thermodynamics(recording.job.stdout) == plain


def test_pair_force_is_the_top_hotspot(recording):
    top = recording.rows("hotspots")[0]
    assert top["name"] == "LAMMPS_NS::PairLJCut::compute"
    assert "liblammps" in top["module"]
    assert top["name"] in recording.job.stderr


def test_main_threads_samples_unwind_to_the_entry(recording):
    # Start-up runs from the loader's entry, and not from the program's.
    rows = [row for row in recording.rows("samples", "--by", "rank,thread")
            if row["thread"] == 0 and (row["cut"] or not row["path"][0].startswith("ld-linux"))]
    for rank in 0, 1:
        own = [row for row in rows if row["rank"] == rank]
        total = sum(row["samples"] for row in own)
        whole = sum(row["samples"] for row in own
                    if not row["cut"] and "__libc_start_main" in row["path"][:2])
        assert total >= 100
        assert whole >= 0.99 * total


def test_each_ranks_bytes_sent_are_the_others_bytes_received(recording):
    calls = recording.named("mpi", "--by", "rank", key=("rank", "name"))
    pairs = recording.named("messages", key=("sender", "receiver"))

    def total(rank, column):
        return sum(calls[rank, name][column] for name in ("MPI_Send", "MPI_Sendrecv", "MPI_Wait"))

    assert pairs.keys() == {(0, 1), (1, 0)}
    for (sender, receiver), pair in pairs.items():
        assert pair["messages"] > 2 * STEPS
        assert total(sender, "sent_bytes") == pair["bytes"] == total(receiver, "received_bytes")


def test_calls_equal_an_independent_count(module_space, program, lammps, recording):
    [library] = (module_space.path / "lammps").glob("liblammps*")
    imports = module_space.run("nm", "--dynamic", "--undefined-only", library).stdout
    names = [name for name in re.findall(r" MPI_(\w+)", imports) if not re.search(LOCAL, name)]
    counter = program("mpi_counter.c", compiler=OPEN_MPI.compiler, flags=[
        "-shared", "-fPIC", "-DCALLS=" + " ".join(f"X({name})" for name in names)])

    counted = Counter()
    output = module_space.run(*lammps, env={"LD_PRELOAD": counter}).stderr
    for name, calls in re.findall(r"counted (\w+) (\d+)", output):
        counted[name] += int(calls)
    assert counted["MPI_Send"] > STEPS
    assert {name: row["calls"] for name, row in recording.named("mpi").items()} == counted


def test_stock_tools_decode_the_recording(recording):
    decoded = recording.decode()
    assert 'name: "LAMMPS_NS::PairLJCut::compute"' in decoded
    assert "finished: true" in decoded
    assert not re.search(r"^ *\d+[: ]", decoded, re.MULTILINE), "fields that the schema lacks"


def test_report_is_the_same_after_the_binaries_are_deleted(module_space, recording):
    def reports():
        return [recording.text(), *(recording.json(view) for view in ("hotspots", "samples"))]

    before = reports()
    copy = module_space.path / "lammps"
    assert f'path: "{copy}/liblammps' in recording.decode()
    # The other tests of this file may still need them.
    copy.rename(module_space.path / "elsewhere")
    try:
        assert reports() == before
    finally:
        (module_space.path / "elsewhere").rename(copy)
