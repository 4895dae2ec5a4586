"""The release archive, built by Clang with no optional feature. install_check.py has more."""
import pytest

from harness.source import assert_profiles_lammps, install_and_move, unpack_archive


@pytest.fixture(scope="module")
def prefix(module_space):
    # Optimising would take twice as long.
    return install_and_move(module_space, unpack_archive(module_space), "clang",
                            "-Dauto_features=disabled", "-Dbuildtype=plain")


def test_moved_prefix_profiles_lammps_without_its_source(space, prefix):
    assert_profiles_lammps(space, prefix, mpi=False)


def test_regions_are_recorded(space, program, prefix):
    space.run(prefix / "bin/perfd-run", program("one_region.c", perfd=True), "work")
    space.wait_until_idle()
    assert space.recording().named("regions")["work"]["calls"] == 3


def test_no_optional_library_is_linked(space, prefix):
    libraries = space.run("ldd", prefix / "bin/perfd").stdout
    assert "libzstd" in libraries
    for name in "bpf", "Zydis", "ncurses", "ssl", "nats", "otf2", "open-trace-format":
        assert f"lib{name}" not in libraries
