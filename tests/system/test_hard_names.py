"""Names that are hard to print, in every view and format."""
import csv
import io
import json
import os
import re

import pytest

from harness.handmade import CHECKPOINT, File, frame, save

HARD_NAMES = [
    "two words", 'say "hi"', "it's", "a;b", "a,b", "<script>alert(1)</script>", "=1+2", "+1", "-1",
    "@sum", " =1", "\x1b[31mred", "\x1b]0;title\x07", "\x9b2J", "line\nbreak", "back\rspace",
    "tab\t", "del\x7f", "back\\slash", "%s%n", "größe", "计算", "\u202eabc",
]


def file_with_names(names):
    """Has each name in every place where a recording has text."""
    file = File()
    file.node.host = names[0]
    for rank, name in enumerate(names):
        thread = file.rank(rank, command=name, state="KILLED", signal=9)
        file.call(thread, [name], 1, 1)
        file.rows.sample_totals.add(thread=thread, samples=1, cpu_ns=1, stack=file.define(
            "stacks", site=file.define("sites", name=name, file=name, line=1,
                                       module=file.define("modules", path=name, build_id=name))))
        file.rows.counter_totals.add(thread=thread, count=1, site=file.define(
            "sites", kind="COUNTER", name=name, unit=name))
        file.position(thread, [name])
        file.mark(thread, 1, name)
        file.add("notes", source=name, text=name)
        file.rows.facts.add(key=name, value=name)
        file.rows.sources.add(name=name, reason=name)
    file.rows.facts.add(key="command", value="".join(names))
    return file


@pytest.fixture(scope="module")
def hard(module_space):
    return save(module_space, file_with_names(HARD_NAMES[11:] + HARD_NAMES[:11]),
                name="=a b;\x1b[2J.perfd")


@pytest.mark.parametrize("form", ["text", "csv", "json"])
def test_no_control_character_reaches_the_terminal(hard, form):
    for view in hard.workspace.view_names():
        job = hard.workspace.perfd("report", "--view", view, "--format", form)
        assert not re.search("[\0-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e]", job.stdout + job.stderr)


def test_json_gives_names_back_unchanged(hard):
    assert hard.json()["recording"] == hard.path.name
    for view, column in ("regions", "name"), ("hotspots", "file"), ("marks", "text"):
        assert {row[column] for row in hard.rows(view)} == set(HARD_NAMES)


def test_csv_keeps_its_shape_and_holds_no_formula(hard):
    for view in hard.workspace.view_names():
        names, *lines = csv.reader(io.StringIO(hard.text(view, "--format", "csv")))
        assert all(len(line) == len(names) for line in lines)
        assert not [cell for line in lines for cell in line if re.match(" *[-+=@]", cell)]
    lines = list(csv.DictReader(io.StringIO(hard.text("tree", "--format", "csv"))))
    assert {json.loads(line["path"])[0] for line in lines} == set(HARD_NAMES)
    assert {line["name"] for line in lines} >= {'say "hi"', "a;b", "'=1+2", "line\\x0abreak"}


def test_text_stays_aligned_around_wide_characters(space):
    lines = save(space, file_with_names(["größe", "计算", "e\u0301"])).text("regions").splitlines()
    assert [line.partition("region")[0] for line in lines[3:]] == [
        "größe  ", "计算   ", "e\u0301      "]


def test_bytes_that_are_not_utf8_are_spelled_out(space):
    packed = file_with_names(["caf#"]).rows.SerializeToString().replace(b"caf#", b"caf\xe9")
    recording = save(space, frame(0, CHECKPOINT, packed), name=os.fsdecode(b"\xff.perfd"))
    assert recording.json()["recording"] == "\\xff.perfd"
    assert recording.columns("regions", "name") == [("caf\\xe9",)]
    for form in "text", "csv":
        assert "caf\\xe9" in recording.text("summary", "--format", form).encode().decode()


def test_long_names_that_differ_at_the_end_stay_apart(space):
    names = ["x" * 4000 + end for end in "ab"]
    recording = save(space, file_with_names(names[:1]), file_with_names(names[1:]))
    assert recording.columns("regions", "name") == [(name,) for name in names]
    assert [line.split()[0][-2:] for line in recording.text("regions").splitlines()[3:5]] == [
        "xa", "xb"]
