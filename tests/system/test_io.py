"""--with io counts each file's bytes exactly, and the job sees nothing of it."""
import re
import signal
import sys
from pathlib import Path

import pytest

from harness import each_mpi
from harness.calls import record_unharmed, summary

IO = ["--with", "io"]
GNU = ["-D_GNU_SOURCE"]
FORTIFIED = ["-D_FORTIFY_SOURCE=2"]
LARGE = ["-D_FILE_OFFSET_BITS=64"]

SCRIPT = """
import os, pathlib, subprocess
pathlib.Path("text").write_text("line\\n" * 5000)
with open("child", "w") as output:
    subprocess.run(["cat", "text"], stdout=output, check=True)
if os.fork() == 0:
    pathlib.Path("forked").write_bytes(bytes(123))
    os._exit(0)
os.wait()
print(len(pathlib.Path("child").read_text()))
"""
PIPELINE = """
exec 3>three
echo one >&3
seq 20000 | tee numbers | sort -r | sed s/1/22/ >sorted
(echo two; printf three) >&3
yes | head -n 1
echo "${PIPESTATUS[@]}" "$(wc -l <sorted)"
"""


def own_files(recording, *options):
    """The rows of the working folder's files, each with its plain name."""
    return [{**row, "file": Path(row["file"]).name} for row in recording.rows("io", *options)
            if Path(row["file"]).parent == recording.workspace.path]


def by_file(recording, column):
    return {row["file"]: row[column] for row in own_files(recording) if row[column]}


def sizes(space):
    return {path.name: path.stat().st_size for path in space.path.iterdir() if path.is_file()}


def tiny_findings(recording):
    return {row["kind"]: row for row in recording.rows("findings") if row["view"] == "io"}


@pytest.fixture
def writer(program):
    return program("io_bytes.c", flags=GNU, perfd=True)


@pytest.mark.parametrize("flags, symbols", [
    ([], "open pread pwritev2 fopen fprintf"),
    (FORTIFIED, "__open_2 __read_chk __pread_chk __fprintf_chk __fread_chk __fgets_chk"),
    (FORTIFIED + LARGE, "open64 __open64_2 __pread64_chk pwritev64v2 fopen64 sendfile64"),
], ids=["plain", "fortified", "64-bit"])
def test_c_bytes_are_exact_through_dup_and_fork(space, program, flags, symbols):
    job = program("io_bytes.c", flags=["-U_FORTIFY_SOURCE", *GNU, *flags], perfd=True)
    imports = space.run("nm", "-Duj", "--without-symbol-versions", job).stdout.split()
    assert set(symbols.split()) <= set(imports)

    recording = space.record(job, "everything", options=IO)
    rows = {row["file"]: row for row in own_files(recording)}
    assert {name: row["written_bytes"] for name, row in rows.items()} == sizes(space) == {
        "posix": 50, "stdio": 109012, "wide": 8, "dprintf": 3, "unclosed": 22, "source": 3000,
        "sent": 1000, "copied": 2000, "aio": 77, "first": 301, "second": 4025, "shared": 4321,
        "twice": 30, "threads": 28000}
    assert by_file(recording, "read_bytes") == {"posix": 45, "stdio": 109012, "source": 3000}
    assert [rows["posix"][column] for column in ("calls", "reads", "writes")] == [15, 5, 5]
    assert all(row["total_s"] > 0 for row in rows.values())
    assert sorted(row["written_bytes"] for row in own_files(recording, "--by", "process")
                  if row["file"] == "shared") == [20, 300, 4001]


@pytest.mark.parametrize("source, count", [("io_streams.cc", 2), ("io_units.f90", 4)])
def test_cxx_and_fortran_bytes_are_exact(space, program, source, count):
    recording = space.record(program(source), options=IO)
    assert by_file(recording, "written_bytes") == sizes(space)
    assert len(sizes(space)) == count
    assert by_file(recording, "read_bytes") == {"text": sizes(space)["text"]}


def test_killed_job_keeps_its_bytes_by_region_without_the_paused(space, writer):
    recording = space.record(writer, "regions", options=IO, status=-signal.SIGKILL)
    assert {row["region"]: row["written_bytes"] for row in own_files(recording, "--by", "region")
            } == {None: 1, "checkpoint": 50020, "header": 300}
    assert own_files(recording, "--region", "checkpoint")[0]["written_bytes"] == 50320
    call = recording.named("tree", key="path")["checkpoint", "header", "write"]
    assert (call["kind"], call["group"], call["calls"]) == ("io", "I/O", 1)
    [header] = own_files(recording, "--region", "header")
    assert header["total_s"] == pytest.approx(call["total_s"], rel=0.01, abs=1e-8)


@each_mpi
def test_ranks_have_their_own_bytes_also_through_mpi_io(space, program, mpi):
    recording = space.record(*mpi.run(2), program("mpi_files.c", compiler=mpi.compiler), options=IO)
    assert {(row["file"], row["rank"]): row["written_bytes"]
            for row in own_files(recording, "--by", "rank") if row["file"] in sizes(space)} == {
        ("rank0", 0): 1000, ("rank1", 1): 2000, ("shared", 0): 1000, ("shared", 1): 2000}


def test_files_past_the_cap_add_up_by_folder(space, writer):
    recording = space.record(writer, "many_files", options=IO)
    written = by_file(recording, "written_bytes")
    assert sum(written.values()) == 3 * 8300
    assert written["(other files)"] == 3 * (8300 - 8192)
    assert "more than 8,192 files" in summary(recording)


def test_tiny_transfers_are_a_finding(space, writer):
    recording = space.record(writer, "tiny", options=IO)
    assert re.search(r"Files, by the time.*/log 300,003 781 KiB 781 KiB", summary(recording))
    findings = tiny_findings(recording)
    assert "100,000 writes of 8 B" in findings["tiny_writes"]["text"]
    assert "log, by write from tiny in output" in findings["tiny_writes"]["text"]
    assert "200,000 reads of 4 B" in findings["tiny_reads"]["text"]


def test_tiny_calls_that_a_buffer_collects_are_no_finding(space, writer):
    recording = space.record(writer, "buffered", options=IO)
    assert by_file(recording, "calls")["log"] > 100000
    assert tiny_findings(recording) == {}
    assert "Regions and functions" not in summary(recording)


@pytest.mark.parametrize("scenario", ["errors", "cancellation", "handlers", "jumps", "vforks",
                                      "closing_all"])
def test_job_is_unharmed_and_exact_with(space, program, scenario):
    recording = record_unharmed(space, program("io_hazards.c", flags=GNU), scenario, options=IO)
    assert by_file(recording, "written_bytes") == sizes(space)
    assert "out" in sizes(space)


@pytest.mark.parametrize("command", [[sys.executable, "-c", SCRIPT], ["bash", "-c", PIPELINE]],
                         ids=["python", "pipeline"])
def test_scripts_are_unharmed_and_exact(space, command):
    recording = record_unharmed(space, *command, options=IO)
    assert by_file(recording, "written_bytes") == sizes(space)
    assert len(sizes(space)) == 3


def test_low_limits_do_no_harm(space):
    script = "ulimit -f 1 -n 6 -v 9000; /bin/echo small >file; cat file"
    assert record_unharmed(space, "bash", "-c", script, options=IO).job.stdout == "small\n"


def test_nothing_is_loaded_while_it_is_off(space):
    assert "libperfd-io" in space.record("cat", "/proc/self/maps", options=IO).job.stdout
    recording = space.record("cat", "/proc/self/maps")
    assert "libperfd-io" not in recording.job.stdout
    assert recording.rows("io") == []
    assert "--with io" in recording.text("io")
