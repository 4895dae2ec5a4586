"""The ways to install that each need an optimised build. scripts/install-check runs these."""
import shutil

import pytest

from harness import ROOT
from harness.installation import run_tool
from harness.source import (BUILD_TIMEOUT_S, assert_profiles_lammps, clone, install_and_move,
                            unpack_archive)


@pytest.mark.parametrize("get, compiler", [(clone, "gcc"), (unpack_archive, "clang")],
                         ids=["git_gcc", "archive_clang"])
def test_build_with_every_feature_profiles_lammps(space, get, compiler):
    # The toolkit of scripts/setup may lie in a folder that is closed to the user who builds.
    includes = run_tool(ROOT / "scripts/find-cuda", "--includes").split()
    for folder in includes:
        shutil.copytree(folder, space.path / "toolkit/include", dirs_exist_ok=True)
    prefix = install_and_move(space, get(space), compiler, "-Dauto_features=enabled",
                              f"-Dtoolkit={space.path}/toolkit")
    assert_profiles_lammps(space, prefix)


def test_build_with_no_feature_profiles_lammps(space):
    prefix = install_and_move(space, clone(space), "gcc", "-Dauto_features=disabled")
    assert_profiles_lammps(space, prefix, mpi=False)


def test_debian_package_profiles_lammps(space):
    source = unpack_archive(space)
    space.run(source / "scripts/deb", timeout_s=BUILD_TIMEOUT_S)
    package = next(source.glob("build-deb/perfd_*.deb")).rename(space.path / "perfd.deb")
    shutil.rmtree(source)
    assert "libzstd1" in space.run("dpkg-deb", "--field", package, "Depends").stdout
    space.run("dpkg-deb", "--extract", package, "root")
    assert_profiles_lammps(space, space.path / "root/usr")
