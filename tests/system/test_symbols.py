"""--symbols names a stripped binary's code, from a debug file or the output of nm."""
import shutil

import pytest

from harness import OPEN_MPI, wait_for
from harness.calls import INSTRUMENT, calls_by_path, summary
from harness.installation import run_tool

# All of a run's samples fit the buffer, however late the daemon comes.
OFTEN = ["--rate", 499]
FUNCTIONS = {"add", "local", "mesh::Cell::operator<", "mesh::refine<unsigned long>"}
NO_ID = "-Wl,--build-id=none"


def strip(space, binary, name="app"):
    run_tool("strip", "-o", space.path / name, binary)
    return f"./{name}"


def write_listing(space, binary, *command):
    (space.path / "names").write_text(run_tool(*(command or ["nm"]), binary))


def record(space, *values, command=("./app",), **options):
    flags = [word for value in values for word in ("--symbols", value)]
    return space.record(*command, options=[*OFTEN, *flags], **options)


def named(recording):
    return FUNCTIONS & set(recording.hotspots("app"))


@pytest.fixture
def full(space, program):
    """The unstripped original of ./app."""
    binary = program("stripped.cc")
    strip(space, binary)
    return binary


def test_summary_advises_the_option_for_a_stripped_binary(space, full):
    recording = record(space)
    assert not named(recording)
    assert "--symbols app=FILE" in summary(recording)


@pytest.mark.parametrize("command, flags", [
    ("nm", ""), ("nm -n", "-no-pie"), ("nm -S -C", ""), ("nm -C -l -A", "-no-pie"),
    ("nm -P", "-static"), ("nm -P -C -A -l", ""), ("nm -a -r --synthetic", ""),
])
def test_listing_names_the_samples(space, program, command, flags):
    binary = program("stripped.cc", flags=flags.split())
    strip(space, binary)
    write_listing(space, binary, *command.split())
    recording = record(space, "app=names")
    rows = recording.hotspots("app")
    assert FUNCTIONS <= set(rows)
    callees_s = sum(rows[name]["total_cpu_s"] for name in FUNCTIONS)
    assert rows["main"]["total_cpu_s"] >= callees_s - 1e-6
    assert (rows["add"]["file"] or "").endswith("stripped.cc") == ("-l" in command)
    assert "--symbols" not in recording.text()


def test_function_that_a_listing_lacks_does_not_get_its_neighbours_name(space, full):
    lines = run_tool("nm", full).splitlines(keepends=True)
    (space.path / "names").write_text("".join(line for line in lines if "local" not in line))
    rows = record(space, "app=names").hotspots("app")
    assert FUNCTIONS & set(rows) == FUNCTIONS - {"local"}
    assert sum(row["self_cpu_s"] for name, row in rows.items() if name.startswith("app+0x")) > 0


@pytest.mark.parametrize("flags", [[], [NO_ID]])
@pytest.mark.parametrize("command", ["cp", "objcopy --only-keep-debug"])
def test_debug_file_gives_names_lines_and_inlined_functions(space, program, command, flags):
    binary = program("inlined.c", "inlined_unit.c", flags=flags)
    strip(space, binary)
    run_tool(*command.split(), binary, space.path / "app.dbg")
    heavy = record(space, "./app=app.dbg").hotspots("app")["heavy"]
    assert heavy["inlined_into"] == "host" and heavy["file"].endswith("inlined.c") and heavy["line"]


def test_instrumented_functions_are_named_and_filtered(space, program):
    binary = program("functions.c", flags=INSTRUMENT)
    write_listing(space, binary)
    recording = space.record(strip(space, binary), "nested",
                             options=["--symbols", "app=names", "--exclude", "branch"])
    assert calls_by_path(recording) == {"nested": 1, "nested/leaf": 31, "nested/other_leaf": 10}


def test_library_is_found_by_the_name_of_its_link(space, program):
    binary = program("stripped.cc", flags=["-shared", "-fPIC", "-Dmain=run"], name="libwork.so")
    strip(space, binary, "libwork.so.1.2")
    script = "import ctypes; ctypes.CDLL('./libwork.so.1.2')._Z3runiPPc(1, (ctypes.c_long * 1)())"
    recording = record(space, f"libwork.so={binary}", command=["/usr/bin/python3", "-Sc", script])
    assert FUNCTIONS <= set(recording.hotspots("libwork.so.1.2"))


def test_variable_config_file_and_pipe_give_the_file_too(space, full):
    write_listing(space, full)
    (space.path / "conf").write_text("symbols = ./app=names\n")
    (space.path / "below").mkdir()
    assert named(record(space, env={"PERFD_SYMBOLS": "app=names"})) == FUNCTIONS
    assert named(space.record("env", "-C", "below", "../app",
                              options=[*OFTEN, "--config", "conf"])) == FUNCTIONS
    space.run("bash", "-c", f"perfd-run -o piped --rate 499 --symbols app=<(nm {full}) ./app")
    assert named(space.recording("piped")) == FUNCTIONS


def test_attach_takes_the_option(space, full):
    job = space.start("./app", "for ever")
    wait_for(lambda: space.processes("app"))
    attached = space.start_attached(*OFTEN, "--symbols", f"app={full}", job.pid)
    wait_for(lambda: named(attached.recording) == FUNCTIONS)
    assert "cannot read none" in space.perfd("attach", "--symbols", "app=none", job.pid,
                                             status=None).stderr


@pytest.mark.parametrize("value, words", [
    ("app", "'app' is not BINARY=FILE"),
    ("app=", "'app=' is not BINARY=FILE"),
    ("app=none", "cannot read none: No such file"),
    ("app=.", "cannot read .: Is a directory"),
    ("app=closed", "cannot read closed: Permission denied"),
    ("app=app", "app has no symbol table"),
    ("app=empty", "empty lists no function"),
    ("app=broken", "broken:2: '40113g T step' is not a line of nm"),
])
def test_unusable_file_is_refused_before_the_job_starts(space, full, value, words):
    (space.path / "closed").touch(mode=0)
    (space.path / "empty").touch()
    (space.path / "broken").write_text("401136 T main\r\n40113g T step\r\n")
    job = space.perfd_run("--symbols", value, "--", "echo", "ran", status=125)
    assert words in job.stderr and not job.stdout
    assert not list(space.path.glob("*.perfd"))


@pytest.mark.parametrize("kind, words", [
    ("build id", "its build id is"), ("layout", "its code lies elsewhere"),
    ("listing", "its functions do not start where"),
])
def test_file_of_another_build_is_not_used_and_that_is_said(space, program, full, kind, words):
    other = program("stripped.cc", flags=["-O0", *[NO_ID] * (kind == "layout")])
    shutil.copy(other, space.path / "names")
    if kind == "listing":
        write_listing(space, other)
    recording = record(space, "app=names")
    assert not named(recording)
    assert f"--symbols app=names is not used: {words}" in recording.job.stderr


def test_each_build_takes_the_file_that_fits_and_an_absent_binary_is_reported(space, program, full):
    other = program("stripped.cc", flags=["-O0"])
    recording = record(space, f"app={other}", f"app={full}", f"ap={full}")
    assert named(recording) == FUNCTIONS
    assert f"--symbols ap={full} is not used: the job loaded no such binary" in recording.job.stderr


def test_call_sites_are_named(space, program):
    binary = program("stripped_mpi.c", compiler=OPEN_MPI.compiler)
    job = space.start_recording(*OPEN_MPI.run(1), strip(space, binary),
                                options=["--symbols", f"app={binary}"])

    def call_sites():
        report = space.perfd("report", job.recording, "--view", "stacks", status=None)
        return report.stdout

    wait_for(lambda: "MPI_Recv, called from await (stripped_mpi.c:" in call_sites())
