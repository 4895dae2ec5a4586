"""A model on several ranks that is linked with libgptl, and the export of its timers."""
import os
import re
import signal

import pytest
from pytest import approx

from harness import HYDRA, LAUNCHERS, OPEN_MPI, gptl
from harness.gptl import by_name, export, read_summary, read_trees, without_times

# The layout of CIME's GPTL. A line ends at its bar.
TREES = """\
Stats for thread 0:|
                             On  Called Recurse   Wallclock          max          min     UTR Overhead |
  "CPL:INIT"                  -       1    -       @ |
  "CPL:RUN_LOOP"              -       1    -       @ |
    "CPL:CLOCK_ADVANCE"       -       5    -       @ |
    "CPL:ATM_RUN"             -       5    -       @ |
      "a:physics"             -       5    -       @ |
*     "halo"                  -      15    -       @ |
    "CPL:OCN_RUN"             -       5    -       @ |
      "refine"                -      15     10     @ |
  "measured_elsewhere"        -       4    -       @ |
  "still_on"                  y       0    -       @ |
|
Overhead sum = # wallclock seconds|
Total calls  = 56|
|
Stats for thread 1:|
                On  Called Recurse   Wallclock          max          min     UTR Overhead |
  "a:physics"    -       5    -       @ |
|
Overhead sum = # wallclock seconds|
Total calls  = 5|
|
Same stats sorted by timer for threaded regions (for timers active on thread 0):|
Thd                    On  Called Recurse   Wallclock          max          min     UTR Overhead |
000 "a:physics"           -       5    -       @ |
001 "a:physics"           -       5    -       @ |
SUM "a:physics"           -      10    -       @ |
|
OVERHEAD.000 (wallclock seconds) = #|
OVERHEAD.001 (wallclock seconds) = #|
OVERHEAD.SUM (wallclock seconds) = #|
|
Multiple parent info for thread 0:|
      10 CPL:ATM_RUN                     |
       5 CPL:OCN_RUN                     |
      15   halo                            |
""".replace("@", "#.######     #.######     #.######         #.######").replace("|", "")  # noqa: E501

SUMMARY = """\
name                 on  processes  threads        count      walltotal   wallmax (proc   thrd  )   wallmin (proc   thrd  )
"CPL:INIT"            -          2        2 2.000000e+00   @
"CPL:RUN_LOOP"        -          2        2 2.000000e+00   @
"CPL:CLOCK_ADVANCE"   -          2        2 1.000000e+01   @
"CPL:ATM_RUN"         -          2        2 1.000000e+01   @
"a:physics"           -          2        4 2.000000e+01   @
"halo"                -          2        2 3.000000e+01   @
"CPL:OCN_RUN"         -          2        2 1.000000e+01   @
"refine"              -          2        2 3.000000e+01   @
"measured_elsewhere"  -          2        2 8.000000e+00   @
"still_on"            y          0        0 0.000000e+00   @
"only_on_rank_1"      -          1        1 1.000000e+00   @

""".replace("@", "#.######e###     #.### (     #      #)     #.### (     #      #)")  # noqa: E501


def model(installation, launcher=OPEN_MPI, source="gptl_model.c"):
    compiler = launcher.compiler if source.endswith(".c") else launcher.fortran_compiler
    return gptl.build(installation, source, "-fopenmp", compiler=compiler)


@pytest.mark.parametrize("launcher", LAUNCHERS, ids=str)
@pytest.mark.parametrize("source", ["gptl_model.c", "gptl_model.F90"])
def test_model_prints_the_layout_and_counts_of_cimes_gptl(space, installation, launcher, source):
    job = space.run(*launcher.run(2), model(installation, launcher, source))
    summary = (space.path / "model_timing_stats").read_text()
    assert job.stderr == ""
    assert without_times((space.path / "timing.0").read_text()) == TREES
    assert without_times(summary) == SUMMARY

    ranks = [read_trees(space.path / f"timing.{rank}") for rank in (0, 1)]
    for name, row in read_summary(space.path / "model_timing_stats").items():
        times_s = {(rank, thread): by_name(tree)[name].figures[0]
                   for rank, trees in enumerate(ranks) for thread, tree in trees.items()
                   if name in by_name(tree)}
        found = re.search(gptl.CIME_ROW.format(re.escape(name)), summary)
        extremes_s = [max(times_s.values()), min(times_s.values())]
        assert [float(time) for time in found.groups()] == approx(extremes_s, abs=0.00051)
        assert [times_s[row[6], row[7]], times_s[row[9], row[10]]] == extremes_s
        assert row[4] == approx(sum(times_s.values()), abs=3e-6)
    assert by_name(ranks[0][0])["refine"].figures[2] >= 0.001
    assert by_name(ranks[0][0])["measured_elsewhere"].figures[:3] == [2.5, 2.5, 0.625]


def test_summary_is_reduced_over_any_number_of_ranks(space, installation):
    space.run(*OPEN_MPI.run(5), model(installation))
    summary = read_summary(space.path / "model_timing_stats")
    assert summary["a:physics"][1:4] == [5, 10, 50] and summary["only_on_rank_1"][1:4] == [1, 1, 1]
    assert summary["measured_elsewhere"][3:] == [20, 12.5, 2.5, 0, 0, 2.5, 0, 0]


def test_recorded_model_writes_the_same_files_and_so_does_its_export(space, installation):
    recording = space.record(*OPEN_MPI.run(2), model(installation))
    folder, told = export(space, recording)
    assert told == "perfd: Wrote out/timing.summary and 2 more files, from the job's GPTL timers.\n"
    assert without_times((space.path / "timing.0").read_text()) == TREES
    assert without_times((folder / "timing.summary").read_text()) == SUMMARY
    for name in "timing.0", "timing.1":
        assert without_times((folder / name).read_text()) == without_times(
            (space.path / name).read_text())
        for ours, theirs in zip(*(read_trees(place / name)[0] for place in (folder, space.path)),
                                strict=True):
            assert ours.figures == approx(theirs.figures, rel=1e-4, abs=2e-6)

    regions = recording.named("regions")
    for name, row in read_summary(space.path / "model_timing_stats").items():
        assert regions[name]["calls"] == (2 if name == "still_on" else row[3])
    tree = recording.named("tree", key="path")
    assert tree["CPL:RUN_LOOP", "CPL:ATM_RUN", "halo"]["calls"] == 20
    assert recording.named("regions", "--since", "0.001")["halo"]["calls"] == 30


def test_killed_model_gets_its_summary_with_the_counts_up_to_then(space, installation):
    job = space.start_recording(*OPEN_MPI.run(2), model(installation), "endless")
    for pid in job.wait_for_output(r"^pid (\d+)", 2):
        os.kill(int(pid), signal.SIGKILL)
    job.finish(status=None)
    space.wait_until_idle()
    folder, _ = export(space, job.recording)
    summary = read_summary(folder / "timing.summary")
    assert {name: row[3] for name, row in summary.items()} == {
        "CPL:INIT": 2, "CPL:RUN_LOOP": 0, "CPL:CLOCK_ADVANCE": 6, "CPL:ATM_RUN": 6,
        "a:physics": 12, "halo": 16, "CPL:OCN_RUN": 4, "refine": 12}
    assert summary["CPL:RUN_LOOP"][:3] == [True, 2, 2]
    longest_s = re.search(gptl.CIME_ROW.format("CPL:RUN_LOOP"),
                          (folder / "timing.summary").read_text())[1]
    assert float(longest_s) > summary["CPL:ATM_RUN"][5]


@pytest.mark.parametrize("launcher, mode", [(OPEN_MPI, "sync"), (HYDRA, "sync_early")])
def test_sync_mpi_times_the_wait_apart_and_shows_average_bytes(space, installation, launcher, mode):
    recording = space.record(*launcher.run(2), model(installation, launcher), mode)
    for folder in space.path, export(space, recording)[0]:
        early, late = (by_name(read_trees(folder / f"timing.{rank}")[0]) for rank in (0, 1))
        assert "UTR Overhead AVG_MPI_BYTES \n" in (folder / "timing.0").read_text()
        assert {name: (timer.depth, timer.calls, timer.figures[-1]) for name, timer in early.items()
                if timer.depth and re.match("MPI_|sync_", name)} == {
            "MPI_Send": (1, 5, 400), "sync_Allreduce": (1, 5, None), "MPI_Allreduce": (1, 5, 1600)}
        assert late["MPI_Recv"].figures[-1] == 400
        # Rank 1 sleeps only after rank 0 has begun to send.
        assert early["sync_Allreduce"].figures[0] + early["MPI_Send"].figures[0] > 0.1
    tree = recording.named("tree", key="path")
    assert tree["CPL:RUN_LOOP", "sync_Allreduce", "MPI_Barrier"]["calls"] == 10
    assert tree["CPL:RUN_LOOP", "MPI_Allreduce"]["calls"] == 10


def test_sync_mpi_adds_no_barrier_unless_every_rank_is_under_perfd_run(space, installation):
    program = model(installation)
    job = space.run(*OPEN_MPI.run(1), installation.perfd_run, "-q", program, "sync", ":", "-np", 1,
                    program, "sync")
    assert "only 1 of 2 ranks run under perfd-run" in job.stderr
    summary = read_summary(space.path / "model_timing_stats")
    assert "sync_Allreduce" not in summary and summary["MPI_Allreduce"][1:4] == [1, 1, 5]
