"""`perfd export` as folded stacks and for pprof, which Go's own tool reads back."""
import gzip
import re
from collections import Counter

import pytest

from harness import OPEN_MPI
from harness.handmade import File, save
from harness.lammps import MELT
from harness.recording import exported_stack

FORMATS = ["folded", "pprof"]
# Each with its frame in folded stacks.
HOSTILE = {
    "a;b": "a:b", "two\nlines\r": r"two\x0alines\x0d", "\x1b[2J": r"\x1b[2J", "step 12": "step_12",
    "# note": "_ note", "f<int, \"é\">::operator()": "f<int, \"é\">::operator()",
    "x" * 20000: "x" * 20000,
}


@pytest.fixture(scope="module")
def lammps(module_space):
    return module_space.record(*OPEN_MPI.run(2), *MELT, options=["--rate", 999])


@pytest.fixture(scope="module")
def selections(lammps):
    """The window has the middle half of the samples, wherever in the run those are."""
    times = [row["time_s"] for row in lammps.rows("hotspots", "--by", "time", "--interval", "10ms")
             for _ in range(row["samples"])]
    window = ["--since", f"{times[len(times) // 4]:.2f}s",
              "--until", f"{times[len(times) * 3 // 4] + 0.01:.2f}s"]
    return {"all": [], "rank": ["--rank", 1], "window": window, "both": ["--rank", 0, *window]}


def export(recording, form, *options):
    space = recording.workspace
    job = space.perfd("export", recording, "--format", form, "-o", form, *options)
    return space.path / form, job.stderr


def read_folded(recording, *options):
    counts = Counter()
    for line in export(recording, "folded", *options)[0].read_text().splitlines():
        stack, count = re.fullmatch(r"(.+) ([1-9]\d*)", line).groups()
        counts[tuple(stack.split(";"))] += int(count)
    return counts


def pprof(recording, *arguments):
    job = recording.workspace.run("go", "tool", "pprof", *arguments, "pprof")
    assert re.fullmatch(r"(tagfocus:Interpreted .* as range, not regexp\n)?", job.stderr)
    return job.stdout


def read_traces(recording, *arguments):
    """The value of each stack, as `pprof -traces` prints it."""
    values = Counter()
    for trace in re.split(r"^-+\+-+\n", pprof(recording, "-traces", *arguments), flags=re.M)[1:-1]:
        value, frames = re.search(r"^ *(\d+)(?:ns)?   (.*)\n", trace, re.M | re.S).groups()
        values[tuple(frame.strip().removesuffix(" (inline)")
                     for frame in reversed(frames.split("\n")))] += int(value)
    return +values


def reported(recording, *options, value=lambda row: row["samples"]):
    values = Counter()
    for row in recording.rows("samples", *options):
        values[exported_stack(row)] += value(row)
    return +values


@pytest.mark.parametrize("selection", ["all", "rank", "window", "both"])
def test_counts_equal_the_report(lammps, selections, selection):
    options = selections[selection]
    expected = reported(lammps, *options)
    assert 0 < expected.total() < reported(lammps).total() + (selection == "all")
    assert read_folded(lammps, *options) == expected
    assert f"with {expected.total():,} samples." in export(lammps, "pprof", *options)[1]
    assert read_traces(lammps, "-sample_index=samples") == expected
    assert read_traces(lammps, "-unit=ns") == reported(
        lammps, *options, value=lambda row: round(row["self_cpu_s"] * 1e9))


def test_pprof_selects_by_label(lammps):
    path, _ = export(lammps, "pprof")
    assert gzip.decompress(path.read_bytes())
    assert pprof(lammps, "-top").startswith("File: lmp\nType: cpu\n")
    for rank in 0, 1:
        assert (read_traces(lammps, "-sample_index=samples", f"-tagfocus=rank={rank}")
                == reported(lammps, "--rank", rank))
    assert (read_traces(lammps, "-sample_index=samples", "-tagfocus=region=^MPI_Init$")
            == reported(lammps, "--region", "MPI_Init"))


def test_pprof_has_lines_and_inlined_functions(space):
    file = File()
    thread = file.rank(0)
    file.sample(thread, "main/solve@7", 0.03)
    file.sample(thread, "main/solve@9", 0.05)
    file.rows.sites[file.sampled_site("solve@9") - 1].inlined = file.sampled_site("dot@40")
    recording = save(space, file)
    export(recording, "pprof")
    rows = re.findall(r"^ +(\d+) +\S+% +\S+% +(\d+) +\S+% +(.*)$",
                      pprof(recording, "-top", "-lines", "-sample_index=samples"), re.M)
    assert set(rows) == {("5", "5", "dot /src/app.c:40 (inline)"), ("3", "3", "solve /src/app.c:7"),
                         ("0", "5", "solve /src/app.c:9"), ("0", "8", "main")}
    assert read_folded(recording) == {("main", "solve"): 3, ("main", "solve", "dot"): 5}


def test_cut_stack_is_under_a_frame_that_says_so(space):
    file = File()
    thread = file.rank(0)
    file.sample(thread, "deep", 0.02)
    file.sample(thread, "(cut)/deep", 0.03)
    recording = save(space, file)
    export(recording, "pprof")
    assert (read_folded(recording) == read_traces(recording, "-sample_index=samples")
            == reported(recording) == {("deep",): 2, ("(cut)", "deep"): 3})


def test_hostile_names_break_neither_format(space):
    file = File()
    thread = file.rank(0)
    for name in HOSTILE:
        file.sample(thread, (name, name), 0.02)
    recording = save(space, file)
    assert read_folded(recording) == {(frame, frame): 2 for frame in HOSTILE.values()}
    path, _ = export(recording, "pprof")
    assert all(name.encode() in gzip.decompress(path.read_bytes()) for name in HOSTILE)
    top = pprof(recording, "-top", "-sample_index=samples")
    assert len(re.findall(r"^ +2 +\S+% +\S+% +2 ", top, re.M)) == len(HOSTILE)


def test_what_is_left_out_is_told(space):
    file = File()
    thread = file.rank(0)
    file.sample(thread, "main", 0.03)
    file.sample(thread, "[kernel]", 0.01, samples=0)
    file.sample_at(1, thread, "main", 0.01)
    file.sample(file.thread(file.process("mpirun")), "launch", 1)
    recording = save(space, file)
    assert read_folded(recording) == {("main",): 3}
    assert "25.0% of the CPU time was in the kernel" in export(recording, "folded")[1]
    assert "has 1 of the run's 3 samples" in export(recording, "pprof", "--until", "2s")[1]
    assert "--rank matches no rank" in export(recording, "pprof", "--rank", 7)[1]
    assert "Total samples = 0" in pprof(recording, "-top")


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("path, cause", [("/dev/full", "No space left"), ("no/such", "No such")])
def test_failure_to_write_is_an_error(lammps, form, path, cause):
    job = lammps.workspace.perfd("export", lammps, "--format", form, "-o", path, status=1)
    assert f"cannot write {path}: {cause}" in job.stderr
    assert "Wrote" not in job.stderr
