"""Past a cap on depth, paths or names, the sum of the calls stays exact."""
from harness.calls import (INSTRUMENT, calls_by_name, calls_by_path, each_compiler, open_paths,
                           summary)

DEPTH_MAX = 256


@each_compiler
def test_recursion_100000_deep(space, program, compiler):
    recording = space.record(program("functions.c", compiler=compiler, flags=INSTRUMENT), "deep")
    paths = calls_by_path(recording)
    rows = recording.named("regions")
    assert calls_by_name(recording) == {"deep": 1, "dive": 200000, "other_leaf": 2, "leaf": 2}
    assert paths["deep/leaf"] == paths["deep" + "/dive" * (DEPTH_MAX - 1)] == 2
    assert paths["(no path)/dive"] == 2 * (100000 - DEPTH_MAX + 1)
    assert rows["dive"]["total_s"] <= rows["deep"]["total_s"]
    assert not open_paths(recording) and "past a cap" in summary(recording)


def test_million_paths(space, program):
    recording = space.record(program("functions.c", flags=INSTRUMENT), "million_paths")
    rows = recording.named("regions")
    assert calls_by_name(recording) == {"million_paths": 1, "leaf": 2, "left": 2 ** 19,
                                        "right": 2 ** 19 - 1}
    assert rows["left"]["total_s"] <= rows["million_paths"]["total_s"]
    assert calls_by_path(recording)["million_paths/leaf"] == 2


def test_million_names(space, program):
    recording = space.record(program("regions.c", perfd=True), "million_names")
    names = calls_by_name(recording)
    other = names.pop("(other)")
    assert set(names.values()) == {1} and len(names) > 30000
    assert len(names) + other == 1000001
    assert "was left" not in summary(recording)


def test_long_names_that_differ_at_the_end_stay_apart(space, puppet):
    one, two = ("x" * 3999 + last for last in "12")
    recording = space.record(puppet,
                             f"+{one}", f"+{two}", f"-{two}", f"-{one}", f"+{two}", f"-{two}")
    assert calls_by_path(recording) == {one: 1, f"{one}/{two}": 1, two: 1}
