"""perfd as its users get it: built from a repository or an archive, by someone who is not root."""
import json
import os
import shutil

from .installation import ROOT, run_tool
from .lammps import MELT
from .launchers import OPEN_MPI

BUILD_TIMEOUT_S = 1800


def make_repository(space):
    """Commits this tree as it is now, to a repository that the space's user owns."""
    copy = space.path / "copy"
    shutil.copytree(ROOT, copy, symlinks=True, ignore=lambda folder, names: [
        name for name in names if folder == str(ROOT) and name.startswith((".git", "build"))
        and name != ".gitignore"])
    run_tool("chmod", "-R", "a+rX", copy)
    space.run("cp", "-r", copy, "repository")
    shutil.rmtree(copy)
    for command in ["init"], ["add", "--all"], ["commit", "--message", "The tree under test"]:
        space.run("git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", *command,
                  cwd="repository")
    return space.path / "repository"


def clone(space):
    """Leaves nothing but the clone, and returns it."""
    repository = make_repository(space)
    space.run("git", "clone", repository.as_uri(), "source")
    shutil.rmtree(repository)
    return space.path / "source"


def unpack_archive(space):
    """Leaves nothing but what the archive of `meson dist` holds, and returns that."""
    repository = make_repository(space)
    space.run("meson", "setup", "build", "-Dauto_features=disabled", cwd=repository)
    space.run("meson", "dist", "-C", "build", "--no-tests", "--formats", "gztar", cwd=repository)
    space.run("tar", "-xf", *repository.glob("build/meson-dist/*.tar.gz"))
    shutil.rmtree(repository)
    [source] = space.path.glob("perfd-*")
    return source


def install_and_move(space, source, compiler, *options):
    """Builds with no warning, installs, deletes both trees, and returns the prefix, once moved."""
    first = space.path / "first"
    space.run("meson", "setup", "build", "--prefix", first, "-Dwerror=true", "-Dtests=disabled",
              *options, cwd=source, env={"CC": compiler})
    space.run("ninja", "-C", "build", "-j", len(os.sched_getaffinity(0)), "install", cwd=source,
              timeout_s=BUILD_TIMEOUT_S)
    shutil.rmtree(source)
    (space.path / "else").mkdir()
    return first.rename(space.path / "else" / "where")


def assert_profiles_lammps(space, prefix, mpi=True):
    """Records and reports with that prefix's programs alone."""
    only_system = {"PATH": "/usr/bin:/bin"}
    job = space.run(prefix / "bin/perfd-run", "-o", "melt.perfd", "--rate", 999, "--",
                    *OPEN_MPI.run(2), *MELT, env=only_system)
    space.wait_until_idle()
    assert "cannot be preloaded" not in job.stderr

    def rows(view):
        report = space.run(prefix / "bin/perfd", "report", "melt.perfd", "--view", view, "--format",
                           "json", env=only_system)
        return json.loads(report.stdout)["rows"]

    assert sorted(row["rank"] for row in rows("ranks")) == [0, 1]
    assert "LAMMPS_NS::PairLJCut::compute" in {row["name"] for row in rows("hotspots")}
    calls = {row["name"]: row["calls"] for row in rows("mpi")}
    assert calls["MPI_Init"] == 2 if mpi else not calls
