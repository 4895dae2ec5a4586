"""Inlined functions are frames of samples, and Fortran's procedures are named by their modules."""
import re
import shutil

import pytest

from harness import PROGRAMS
from harness.calls import calls_by_name

RATE_HZ = 499
OFTEN = ["--rate", RATE_HZ]
SOURCES = ["inlined.c", "inlined_unit.c"]


def paths(recording):
    """The rows of the samples view, by their paths below main."""
    return {"/".join(row["path"][row["path"].index("main") + 1:]): row
            for row in recording.rows("samples") if "main" in row["path"]}


def line_of(remark):
    lines = (PROGRAMS / "inlined.c").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if remark in line)


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", "-gdwarf-4"), ("gcc", "-gdwarf-5"), ("gcc", "-flto"),
    ("clang", "-gdwarf-4"), ("clang", "-gdwarf-5"), ("clang", "-flto"),
])
def test_inlined_functions_have_their_own_times_and_lines(space, program, compiler, flags):
    job = shutil.copy(program(*SOURCES, compiler=compiler, flags=[flags]), space.path)
    recording = space.record(job, options=OFTEN)
    (space.path / "inlined").unlink()

    rows = recording.hotspots("inlined")
    slack_s = 0.03 + dict(recording.columns("sources", "source lost"))["sample"] / RATE_HZ
    for name, measured_s in zip(["heavy", "light"], recording.job.stdout.split(), strict=True):
        assert rows[name]["self_cpu_s"] == pytest.approx(float(measured_s), abs=slack_s)
        assert (rows[name]["file"], rows[name]["line"], rows[name]["inlined_into"]) == (
            str(PROGRAMS / "inlined.c"), line_of(f"The line of {name}"), "host")
    assert rows["host"]["inlined_into"] is None
    assert rows["host"]["self_cpu_s"] < 0.1 * rows["host"]["total_cpu_s"]
    assert rows["in_other_unit"]["inlined_into"] == ("main" if flags == "-flto" else None)

    tree = paths(recording)
    expected = {"host": False, "host/middle": True, "host/middle/heavy": True,
                "host/middle/real_leaf": False, "host/light": True}
    assert {path: tree[path]["inlined"] for path in expected} == expected
    assert rows["middle"]["total_cpu_s"] == pytest.approx(sum(
        row["self_cpu_s"] for path, row in tree.items() if path.startswith("host/middle")))


def test_inlined_functions_are_in_windows_and_in_top_and_not_in_stacks(space, program):
    recording = space.record(program(*SOURCES), options=OFTEN)
    assert recording.rows("hotspots", "--since", "1ms")[0]["name"] == "heavy"
    assert re.search(r"^ *heavy .* host$", space.perfd("top", "--once", recording).stdout, re.M)
    assert re.search(r"Hotspots: heavy \S+ \(inlined into host\)", recording.job.stderr)
    [place] = recording.rows("stacks")
    assert not {"middle", "heavy", "light"} & set(place["path"])


@pytest.mark.parametrize("compiler, flags", [("g++", []), ("g++", ["-flto"]), ("clang++", [])])
def test_summary_charges_the_standard_library_to_its_caller(space, program, compiler, flags):
    job = program("inlined.cc", compiler=compiler, flags=["-O2", *flags])
    recording = space.record(job, options=OFTEN)
    rows = recording.hotspots("inlined")
    total = rows["physics::Field<double>::total"]
    [helper] = [row for name, row in rows.items() if name.startswith("std::accumulate<")]
    assert helper["total_cpu_s"] > 0.8 * total["total_cpu_s"]
    assert helper["inlined_into"] == "physics::step"
    [path] = [path for path in paths(recording) if path.endswith("relax")]
    assert re.fullmatch(r"physics::step/physics::step.*::operator\(\)/"
                        r"physics::\(anonymous namespace\)::Cell::relax", path)

    summary = recording.text().partition("Hotspots")[2]
    assert re.search(r"physics::Field<double>::total .* physics::step", summary)
    assert "accumulate" not in summary + recording.job.stderr


def test_header_is_a_librarys_only_outside_the_programs_folders(space, program):
    for name, folder in ("own", "app/include"), ("foreign", "library/include"):
        (space.path / folder).mkdir(parents=True)
        (space.path / folder / f"{name}.h").write_text(
            f"static inline void {name}(void) {{ for (volatile int i = 0; i < 1e7; i++); }}\n")
    (space.path / "app/src").mkdir()
    (space.path / "app/src/app.c").write_text(
        '#include <time.h>\n#include "../include/own.h"\n'
        '#include "../../library/include/foreign.h"\n'
        "int main(void) { while (clock() < CLOCKS_PER_SEC / 10) { own(); foreign(); } }\n")
    recording = space.record(program(space.path / "app/src/app.c"), options=OFTEN)
    assert {"own", "foreign"} <= set(recording.hotspots("app"))
    assert set(re.findall(r"^ *(own|foreign|main) ", recording.text(), re.M)) == {"own", "main"}


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_fortran_procedures_are_sampled_under_their_modules(space, program, level):
    tree = paths(space.record(program("modules.f90", flags=[level]), options=OFTEN))
    ends = {tuple(path.split("/")[-2:]): row["inlined"] for path, row in tree.items()}
    assert ends["forces::add_pairs", "forces::one_pair"] == (level == "-O2")
    assert ends["shapes::refine", "shapes::polish"] == (level == "-O2")


def test_globs_match_fortran_procedures_by_their_modules(space, program):
    job = program("modules.f90", flags=["-finstrument-functions"])
    recording = space.record(job, options=["--include", "shapes::*", "--include", "*::one_pair"])
    calls = calls_by_name(recording)
    assert set(calls) == {"shapes::refine", "shapes::polish", "forces::one_pair"}
    assert len(set(calls.values())) == 1
