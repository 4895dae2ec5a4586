"""The Fortran module of the C interface."""
from harness import ROOT


def test_fortran_example_has_its_regions_counter_and_mark(space, program):
    recording = space.record(program(ROOT / "examples" / "regions.f90", perfd=True))
    assert sorted(recording.columns("tree", "path calls")) == [
        (["set up"], 1), (["solve"], 1), (["solve", "diffuse"], 200)]
    heat = recording.named("counters")["heat"]
    assert heat["unit"] == "J" and f"has {heat['min']:.1f} J" in recording.job.stdout
    assert recording.columns("marks", "text") == [("half way",)]


def test_fortran_module_trims_names_and_pauses(space, program):
    recording = space.record(program("regions.f90", perfd=True))
    assert sorted(recording.columns("tree", "path calls open")) == [
        (["pad"], 1, 0), (["padded"], 1, 0)]
    assert recording.named("counters")["padded"]["total"] == 4
    assert recording.columns("marks", "text") == [("padded",)]
