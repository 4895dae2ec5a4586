"""What is installed, and that it works wherever it lies."""
import re
import shutil

import pytest

from harness import OPEN_MPI, PROGRAMS, ROOT


@pytest.fixture
def copy_prefix(space, installation):
    return lambda name: shutil.copytree(installation.prefix, space.path / name, symlinks=True)


def assert_records_mpi(space, program, perfd_run, libraries, **options):
    assert f"LD_PRELOAD={libraries}/" in space.run(perfd_run, "-o", "env", "env", **options).stdout
    job = program("mpi_messages.c", compiler=OPEN_MPI.compiler)
    space.run(perfd_run, *OPEN_MPI.run(2), job, "exchanges", **options)
    assert space.recording().named("mpi")["MPI_Sendrecv"]["calls"] == 2


def test_programs_libraries_header_and_schema_are_installed(installation):
    for name in "bin/perfd", "bin/perfd-run", "include/perfd.h", "include/perfd_plugin.h":
        assert (installation.prefix / name).is_file()
    for name in ("libperfd.so", "libperfd.so.0", "pkgconfig/perfd.pc", "perfd/libperfd-mpi.so",
                 "perfd/libperfd-io.so", "perfd/mpi-openmpi.so", "perfd/mpi-mpich.so"):
        assert (installation.libdir / name).is_file()
    assert installation.proto.read_text() == (ROOT / "proto" / "perfd.proto").read_text()
    assert [path for path in installation.prefix.rglob("*") if not path.exists()] == []


def test_programs_and_pkg_config_agree_on_the_version(space, installation):
    version = space.run("pkg-config", "--modversion", "perfd",
                        env={"PKG_CONFIG_PATH": installation.libdir / "pkgconfig"}).stdout
    assert space.perfd("--version").stdout == f"perfd {version}"
    assert space.perfd_run("--version").stdout == f"perfd {version}"


@pytest.mark.parametrize("library", ["libperfd.so.0", "perfd/libperfd-mpi.so",
                                     "perfd/libperfd-openmp.so"])
def test_preloaded_library_needs_only_libc(space, installation, library):
    dynamic = space.run("readelf", "--dynamic", installation.libdir / library).stdout
    needed = re.findall(r"\(NEEDED\).*\[(.*)\]", dynamic)
    assert [name for name in needed if not name.startswith("ld-linux")] == ["libc.so.6"]


@pytest.mark.parametrize("compiler", ["gcc -std=c99", "g++ -x c++", "clang -std=c11"])
def test_program_builds_with_pkg_config_of_a_moved_prefix(space, copy_prefix, compiler):
    prefix = copy_prefix("moved")
    shutil.copy(PROGRAMS / "one_region.c", space.path)
    space.run("sh", "-c", f"{compiler} -Wall -Wextra -pedantic -Werror one_region.c "
              "$(pkg-config --cflags --libs perfd)",
              env={"PKG_CONFIG_PATH": next(prefix.rglob("pkgconfig"))})
    assert f"=> {prefix}/" in space.run("ldd", "./a.out").stdout

    alone = space.run("./a.out", "work")
    assert (alone.stdout, alone.stderr) == ("", "")
    # Under the perfd of another prefix, the program's library and the preloaded one are one.
    assert space.record("./a.out", "work").named("regions")["work"]["calls"] == 3


def test_moved_prefix_works_through_a_symbolic_link(space, program, copy_prefix):
    prefix = copy_prefix("moved")
    (space.path / "link").symlink_to(prefix / "bin" / "perfd-run")
    assert_records_mpi(space, program, "./link", prefix)


def test_build_tree_works_with_no_installation(space, program, installation):
    # It may lie in a folder that is closed to other users.
    assert_records_mpi(space, program, installation.build / "cli" / "perfd-run",
                       installation.build, user="root")


def test_prefix_with_a_space_warns_and_still_records(space, copy_prefix):
    job = space.run(copy_prefix("my tools") / "bin" / "perfd-run", "-q", "echo", "ran")
    assert job.stdout == "ran\n"
    [warning] = job.stderr.splitlines()
    assert "cannot preload" in warning and "no space" in warning
    assert [row["exit_code"] for row in space.recording().rows("processes")] == [0]


def test_module_file_follows_a_moved_prefix(space, copy_prefix):
    prefix = copy_prefix("moved")
    [module] = prefix.glob("share/modulefiles/perfd/*")
    (space.path / "site/perfd").mkdir(parents=True)
    (space.path / "site/perfd" / module.name).symlink_to(module)
    for folder in module.parents[1], space.path / "site":
        job = space.run("bash", "-ec", f"""source /usr/share/modules/init/bash
            module use {folder}
            module load perfd
            command -v perfd-run
            realpath "$(pkg-config --variable prefix perfd)"
            module unload perfd
            echo "$PATH" """, env={"PATH": "/usr/bin:/bin"})
        assert job.stdout.split() == [f"{prefix}/bin/perfd-run", str(prefix), "/usr/bin:/bin"]


def test_debian_package_has_the_programs_version(space):
    version = space.perfd("--version").stdout.split()[1]
    assert (ROOT / "debian/changelog").read_text().startswith(f"perfd ({version}) ")
