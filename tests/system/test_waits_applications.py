"""Debian's LAMMPS, hpcc and GROMACS give the same results, and every message is matched."""
import re
from pathlib import Path

from harness import OPEN_MPI
from harness.gromacs import prepare_water
from harness.lammps import MELT, thermodynamics
from harness.waits import assert_all_matched

HPCC_EXAMPLE = Path("/usr/share/doc/hpcc/examples/_hpccinf.txt")


def test_lammps(space):
    lammps = [*OPEN_MPI.run(4), *MELT]
    plain = thermodynamics(space.run(*lammps).stdout)
    recording = space.record(*lammps)
    assert plain and thermodynamics(recording.job.stdout) == plain
    assert_all_matched(recording, 1000)


def write_hpcc_input(folder):
    text = re.sub(r"(?m)^1000(?= +Ns)", "200", HPCC_EXAMPLE.read_text())
    (folder / "hpccinf.txt").write_text(re.sub(r"(?m)^2(?= +Ps)", "1", text))


def take_hpcc_results(folder):
    """Its other figures are speeds, or come from random inputs."""
    output = folder / "hpccoutf.txt"
    results = re.findall(r"(?m)^(?:Success|HPL_\w*norm\w*|\w+_Errors|PTRANS_residual)=.*",
                         output.read_text())
    output.unlink()
    return results


def test_hpcc(space):
    write_hpcc_input(space.path)
    space.run(*OPEN_MPI.run(2), "hpcc")
    plain = take_hpcc_results(space.path)
    # Its ping-pongs are faster than a daemon on a busy machine.
    recording = space.record(*OPEN_MPI.run(2), "hpcc", options=["--lossless"])
    assert "Success=1" in plain and take_hpcc_results(space.path) == plain
    assert_all_matched(recording, 1000)


def test_gromacs(space):
    prepare_water(space)
    mdrun = [*OPEN_MPI.run(3), "gmx_mpi", "mdrun", "-ntomp", 1, "-npme", 1, "-reprod",
             "-pin", "off"]
    space.run(*mdrun, "-c", "plain.gro")
    recording = space.record(*mdrun, "-c", "recorded.gro")
    assert (space.path / "recorded.gro").read_text() == (space.path / "plain.gro").read_text()
    assert_all_matched(recording, 500)
