"""Leaving out functions, regions, depth and the timeline."""
import pytest

from harness import OPEN_MPI
from harness.calls import INSTRUMENT, calls_by_name, calls_by_path, summary, timeline_calls

SCRIPT = ("+run +io.read +parse -parse -io.read +solve +io.log -io.log +kernel burn:60 -kernel"
          " -solve -run").split()
EVERYTHING = {"run": 1, "run/io.read": 1, "run/io.read/parse": 1, "run/solve": 1,
              "run/solve/io.log": 1, "run/solve/kernel": 1}


def regions_of_burn(recording):
    return [row["region"] for row in recording.rows("hotspots", "--by", "region")
            if row["name"] == "burn"]


@pytest.mark.parametrize("options, paths, burning", [
    ("--exclude io.*", "run run/parse run/solve run/solve/kernel", "kernel"),
    ("--exclude io.* --exclude kernel", "run run/parse run/solve", "solve"),
    ("--include s?lve --include [kp]*", "parse solve solve/kernel", "kernel"),
    ("--include io.* --include run --exclude *.log", "run run/io.read", "run"),
    ("--max-depth 2", "run run/io.read run/solve", "solve"),
])
def test_filters_choose_the_regions(space, puppet, options, paths, burning):
    recording = space.record(puppet, *SCRIPT, options=[*options.split(), "--rate", 999])
    assert calls_by_path(recording) == dict.fromkeys(paths.split(), 1)
    assert timeline_calls(recording) == calls_by_name(recording)
    assert regions_of_burn(recording) == [burning]
    assert recording.named("regions")[burning]["self_s"] >= 0.06


@pytest.mark.parametrize("options, paths", [
    ("--exclude branch", {"nested": 1, "nested/leaf": 31, "nested/other_leaf": 10}),
    ("--include *leaf", {"leaf": 31, "other_leaf": 10}),
    ("--max-depth 2", {"nested": 1, "nested/branch": 10, "nested/leaf": 1}),
])
def test_filters_choose_the_functions(space, program, options, paths):
    job = program("functions.c", flags=INSTRUMENT)
    assert calls_by_path(space.record(job, "nested", options=options.split())) == paths


def test_globs_match_demangled_names(space, program):
    relay = program("relay.c", flags=["-shared", "-fPIC"], name="librelay.so")
    job = program("exceptions.cc", compiler="g++", flags=[*INSTRUMENT, relay])
    recording = space.record(job, "caught", options=["--include", "guard::*"])
    assert calls_by_path(recording) == {"guard::~guard": 100}


def test_excluded_function_stops_filling_the_ring(space, program):
    job = program("hot.c", flags=INSTRUMENT, perfd=True)
    recording = space.record(job, "huge", options=["--exclude", "tiny", "--lossless"])
    assert calls_by_path(recording) == {"huge": 1, "huge/slow": 200}
    assert recording.sources()["regions"]["kept"] < 40_000_000


def test_filters_spare_mpi_calls(space, program):
    job = program("ranked.c", compiler=OPEN_MPI.compiler, perfd=True)
    recording = space.record(*OPEN_MPI.run(2), job, options=["--include", "nothing"])
    assert calls_by_name(recording) == {"MPI_Init": 2, "MPI_Barrier": 20, "MPI_Finalize": 2}


def test_timeline_off_keeps_totals_and_the_regions_of_samples(space, puppet):
    recording = space.record(puppet, *SCRIPT, "mark:end", options=["--timeline", "off"])
    assert calls_by_path(recording) == EVERYTHING and regions_of_burn(recording) == ["kernel"]
    assert [row["text"] for row in recording.rows("marks")] == ["end"]
    assert "_chunks" not in recording.decode()
    assert "The timeline was off" in summary(recording)


def test_timeline_ranks_keeps_the_others_totals(space, program):
    job = program("ranked.c", compiler=OPEN_MPI.compiler, perfd=True)
    recording = space.record(*OPEN_MPI.run(4), job, options=["--timeline-ranks", "0,2-3"])

    def steps(*options):
        rows = recording.rows("regions", "--by", "rank", *options)
        return {row["rank"]: row["calls"] for row in rows if row["name"] == "step" and row["calls"]}

    assert steps() == {0: 10, 1: 10, 2: 10, 3: 10}
    assert steps("--since", "0s", "--until", "24h") == {0: 10, 2: 10, 3: 10}
