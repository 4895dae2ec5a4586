"""For tests of the agent: instrumented programs, and their call paths as plain dictionaries."""
import re

import pytest

INSTRUMENT = ("-D_GNU_SOURCE", "-finstrument-functions")

each_compiler = pytest.mark.parametrize("compiler", ["gcc", "clang"])


def calls_by_path(recording, *options):
    """Such as {"main": 1, "main/solve": 10}. Paths that no call began on are left out."""
    return {"/".join(path): row["calls"]
            for path, row in recording.named("tree", *options, key="path").items() if row["calls"]}


def region_calls(recording, *options):
    """By name, with those that are open and had no call begin."""
    return {name: row["calls"] for name, row in recording.named("regions", *options).items()}


def calls_by_name(recording, *options):
    return {name: calls for name, calls in region_calls(recording, *options).items() if calls}


def open_paths(recording):
    return {"/".join(row["path"]) for row in recording.rows("tree") if row["open"]}


def timeline_calls(recording, since_s=0):
    """The calls by name that the timeline holds, with no help from the totals."""
    return calls_by_name(recording, "--since", f"{since_s:.9f}s", "--until", "24h")


def kept_and_lost(recording):
    """How many events of functions and regions reached the timeline, and how many did not."""
    source = recording.sources()["regions"]
    return source["kept"], source["lost"]


def summary(recording, view="summary"):
    """The text of the summary, or of another view, as one line."""
    return " ".join(recording.text(view).split())


def printed_counts(recording):
    """What the job printed as NAME=NUMBER to standard error."""
    return {name: int(number) for name, number in re.findall(r"(\w+)=(\d+)", recording.job.stderr)}


def record_unharmed(space, *command, status=0, options=(), **start_options):
    """Records a command, and checks that its output and status are what they are without perfd."""
    plain = space.run(*command, status=status, **start_options)
    recording = space.record(*command, status=status, options=options, **start_options)
    assert recording.job.stdout == plain.stdout
    assert recording.json("processes")["complete"]
    return recording
