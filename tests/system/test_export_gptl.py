"""`perfd export --format gptl` of jobs that have no libgptl, and wrong exports."""
import os
import re

import pytest

from harness import gptl
from harness.gptl import export, read_summary, read_trees
from harness.handmade import File, save


def test_any_recording_is_exported_from_its_measured_calls(space):
    file = File()
    for rank in 0, 1:
        thread = file.rank(rank)
        file.call(thread, "run", total=8 + rank, open=1)
        file.call(thread, "run/solve", calls=4, total=4, shortest=0.5, longest=2)
        file.call(thread, "run/solve/solve", calls=6, total=3, shortest=0.1, longest=1)
        file.call(thread, "run/solve/MPI_Send", calls=2, total=1, shortest=0.5, longest=0.5)
        file.call(thread, "run/MPI_Send", calls=3, total=0.75, shortest=0.25, longest=0.25)
    folder, told = export(space, save(space, file))
    assert "from the job's measured calls" in told
    assert [(timer.depth, timer.name, timer.is_on, timer.calls, timer.recursions, timer.figures)
            for timer in read_trees(folder / "timing.1")[0]] == [
        (0, "run", True, 0, 0, [9, 0, 0]), (1, "solve", False, 10, 6, [4, 2, 0.5]),
        (1, "MPI_Send", False, 5, 0, [1.75, 0.5, 0.25])]
    found = re.search(gptl.CIME_ROW.format("run"), (folder / "timing.summary").read_text())
    assert found.groups() == ("9.000", "8.000")


def test_derived_metrics_are_ratios_of_their_counters(space):
    file = File()
    file.rows.facts.add(key="gptl.options", value="dopr_quotes=1,narrowprint=0,overhead=0")
    file.rows.facts.add(key="gptl.events", value="PAPI_TOT_CYC,GPTL_IPC")
    file.add("timers", process=file.process(), site=file.measured_site("a"), order=1, calls=1,
             total_ns=2 * 10**9)
    for key, count in enumerate([4e6, 6e6]):
        file.add("timer_sums", timer=1, kind="COUNTER", key=key, order=2, value=count)
    folder, _ = export(space, save(space, file))
    assert "minPAPI_TOT_CYC     e6_/_sec Instr_per_cycle  \n" in (folder / "timing.0").read_text()
    assert read_trees(folder / "timing.0")[0][0].figures[3:] == [4e6, 2, 1.5]
    assert read_summary(folder / "timing.summary")["a"][18:20] == [1.5, 1.5]


def test_recording_with_nothing_measured_is_exported_with_a_word_on_why(space):
    space.record("true")
    job = space.perfd("export", "--format=gptl", "-oout")
    assert "the newest recording here" in job.stderr and "The tables are empty" in job.stderr
    assert sorted(os.listdir(space.path / "out")) == ["timing.0", "timing.summary"]


@pytest.mark.parametrize("arguments, status, words", [
    ("job.perfd -o out", 2, "give one with --format"),
    ("job.perfd --format gptl", 2, "give one with -o"),
    ("job.perfd --format gtpl -o out", 2, "did you mean gptl?"),
    ("job.perfd --fromat gptl", 2, "did you mean --format?"),
    ("job.perfd --format", 2, "--format needs a value"),
    ("job.perfd other --format gptl -o out", 2, "name one recording"),
    ("none --format gptl -o out", 1, "cannot open the recording none"),
    ("job.perfd --format gptl -o /dev/null", 1, "/dev/null is no folder"),
    ("job.perfd --format gptl -o /proc", 1, "cannot write /proc/timing.0"),
])
def test_wrong_export_says_what_to_do(space, arguments, status, words):
    file = File()
    file.rank(0)
    save(space, file)
    assert words in space.perfd("export", *arguments.split(), status=status).stderr
    assert not (space.path / "out").exists()
