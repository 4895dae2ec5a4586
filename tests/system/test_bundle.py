"""The bundle works wherever it is unpacked, on a node that has none of perfd's libraries."""
import gzip
import json
import re
import shutil
from pathlib import Path

import pytest

from harness import OPEN_MPI, needs_root
from harness.bundle import make_bundle
from harness.installation import run_tool
from harness.source import assert_profiles_lammps

GLIBC = re.compile(r"(libc|libm|libdl|libpthread|ld-linux.*)\.so")
OLDEST_GLIBC = (2, 17)


@pytest.fixture
def bundle(space, installation):
    space.run("tar", "-xf", make_bundle(installation))
    return (space.path / "perfd").rename(space.path / "moved")


def make_node(space, bundle, *programs, old=False):
    """A root with those programs and glibc alone. Returns what runs a command there, as nobody."""
    root = space.path / "node"
    for folder in "proc", "sys", "work", "dev":
        (root / folder).mkdir(parents=True)
    (root / "work").chmod(0o777)
    bundle.rename(root / "opt")
    for program in programs:
        shutil.copy(program, root)
    for library in map(Path, re.findall(r"(/\S+) \(", run_tool("ldd", *programs))):
        if not GLIBC.match(library.name):
            continue
        copy = root / library.relative_to("/")
        copy.parent.mkdir(parents=True, exist_ok=True)
        # The loaders of glibc 2.32 and before do not tell their version.
        copy.write_bytes(library.read_bytes().replace(
            b" release version ", b"." * 17 if old else b" release version "))
        copy.chmod(0o755)
    [libc], [loader] = root.glob("[lu]*/**/libc.so.6"), root.glob("lib*/ld-linux*")
    if loader.parent != libc.parent:
        (libc.parent / loader.name).symlink_to("/" / loader.relative_to(root))
    (root / "dev" / "null").touch()
    script = ('for path in proc sys dev/null; do mount --rbind /$path "$0/$path" || exit; done; '
              'exec unshare --root "$0" --wd /work --setuid 65534 --setgid 65534 "$@"')
    return lambda *command, **options: space.run(
        "unshare", "--mount", "sh", "-c", script, root, *command, user="root", **options)


def test_bundle_is_small_and_has_the_licence_of_each_library(installation, bundle):
    assert make_bundle(installation).stat().st_size < 20 << 20
    sources = [line.split("\t") for line in (bundle / "licences/SOURCES").read_text().splitlines()]
    assert all((bundle / "licences" / package).is_file() for _, package, _ in sources)
    private, glibc = list(bundle.glob("private/*")), list(bundle.glob("glibc/lib*"))
    assert private and glibc
    for library in private + glibc:
        assert any(name.startswith(library.name.split(".so")[0]) for name, _, _ in sources)


def test_libraries_that_enter_the_job_need_only_an_old_glibc(installation, bundle, cuda):
    libdir = bundle / installation.libdir.relative_to(installation.prefix)
    libraries = [path for path in libdir.glob("**/*.so*")
                 if not path.is_symlink() and path.name != "papi.so"]
    assert {"libperfd.so.0", "libperfd-cuda.so", "nvtx.so", "mpi-openmpi.so"} <= {
        path.name for path in libraries}
    for path in libraries:
        dynamic = run_tool("readelf", "--dynamic", "--version-info", path)
        assert "private" not in dynamic, path
        for name in re.findall(r"\(NEEDED\).*\[(.*)\]", dynamic):
            assert GLIBC.match(name) or name == "libperfd.so.0", path
        for version in re.findall(r"GLIBC_(\d+)\.(\d+)", dynamic):
            assert tuple(map(int, version)) <= OLDEST_GLIBC, path


@needs_root
@pytest.mark.parametrize("old", [False, True], ids=["own_glibc", "older_glibc"])
def test_bundle_records_on_a_node_with_nothing_installed(space, program, bundle, old):
    job = program("faults.c", flags=["-Wl,--no-as-needed", "-lm"], perfd=True)
    run = make_node(space, bundle, job, old=old)
    run("/opt/bin/perfd-run", "--require", "sample", "--counters", "perf::PAGE-FAULTS", "--",
        "/faults", "neighbours")
    space.wait_until_idle()

    def rows(view, *options):
        report = run("/opt/bin/perfd", "report", "--format", "json", "--view", view, *options)
        return json.loads(report.stdout)["rows"]

    assert {row["name"] for row in rows("regions")} == {"touch", "neighbour"}
    assert "touch" in {row["region"] for row in rows("counters", "--by", "region")}
    assert [row["command"] for row in rows("processes")] == ["/faults neighbours"]
    # These are written through zlib and OTF2.
    run("/opt/bin/perfd", "export", "--format", "pprof", "-o", "profile.pb.gz")
    run("/opt/bin/perfd", "export", "--format", "otf2", "-o", "trace")
    work = space.path / "node/work"
    assert b"faults" in gzip.decompress((work / "profile.pb.gz").read_bytes())
    assert "neighbour" in run_tool("otf2-print", *work.glob("trace/*.otf2"))

    loading = run("/opt/bin/perfd", "--version", env={"LD_DEBUG": "libs"}).stderr
    assert ("calling init: /opt/glibc/libc.so.6" in loading) == old


def test_job_gets_its_own_environment_and_none_of_the_bundles_libraries(space, bundle):
    (space.path / "link").symlink_to(bundle / "bin" / "perfd-run")
    variables = {"BASH_FUNC_module%%": "() { :; }", "LD_LIBRARY_PATH": "/nowhere"}
    environment = space.run("./link", "env", env=variables).stdout.splitlines()
    assert {f"{name}={value}" for name, value in variables.items()} <= set(environment)

    maps = space.run("./link", "cat", "/proc/self/maps").stdout
    assert {Path(path).name for path in re.findall(f"{bundle}/.*", maps)} == {
        "libperfd.so.0", "libperfd-mpi.so", "libperfd-openmp.so"}


def test_bundle_records_mpi(space, program, bundle):
    job = program("mpi_messages.c", compiler=OPEN_MPI.compiler)
    space.run(*OPEN_MPI.run(2), bundle / "bin" / "perfd-run", job, "exchanges")
    space.wait_until_idle()
    assert space.recording().named("mpi")["MPI_Sendrecv"]["calls"] == 2


def test_bundle_profiles_lammps(space, bundle):
    assert_profiles_lammps(space, bundle)


def test_bundle_that_lacks_a_part_says_so(space, bundle):
    (bundle / "libexec" / "perfd-run").unlink()
    assert "all of the bundle unpacked" in space.run(bundle / "bin/perfd-run", "true",
                                                     status=125).stderr
