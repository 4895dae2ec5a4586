"""Who waits for whom: in handmade recordings, and as `perfd stacks` tells it of real jobs."""
import json
import re

from .handmade import save
from .processes import wait_for


def wait(file, rank, call, peers, kind="RECEIVE", since=5, thread=None, **fields):
    """Leaves a rank of a handmade file inside that call, and returns its thread."""
    thread = thread or file.rank(rank)
    file.call(thread, call, open=1)
    file.position(thread, call, entered=since, peers=peers, wait=kind, **fields)
    return thread


def verdicts(space, *files):
    """Whether each rank that waits is deadlocked."""
    return {rank: row["deadlocked"] for row in save(space, *files).rows("stacks")
            for rank in row["ranks"] if row["waiting_s"]}


def stacks(space, *arguments):
    job = space.perfd("stacks", *arguments, "--format", "json", status=None)
    return json.loads(job.stdout) if job.returncode == 0 else {"rows": [], "notes": [job.stderr]}


def await_story(space, subject, pattern):
    """Returns the rows that are in MPI by their ranks, once a note says this."""
    last = {}

    def told():
        last.update(stacks(space, subject))
        return any(re.search(pattern, note) for note in last["notes"])

    wait_for(told, lambda: f"{pattern!r} in {last}")
    return {tuple(row["ranks"]): row for row in last["rows"] if row["waiting_s"]}
