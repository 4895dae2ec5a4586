"""What mpi_delays.c and its twins measured themselves, beside what perfd says."""
import collections
import re

import pytest

KEEP_FRAMES = ["-fno-ipa-icf", "-fno-optimize-sibling-calls"]

Round = collections.namedtuple("Round", "start_ns end_ns arrival_ns polls")


class Delays:
    def __init__(self, recording, offsets_s=None):
        """offsets_s has, by rank, how far its node's monotonic clock is ahead."""
        self.recording = recording
        self.waits = recording.json("waits")
        self.rounds = collections.defaultdict(list)
        for path in recording.workspace.path.glob("stamps.*"):
            rank = int(path.suffix[1:])
            offset_ns = offsets_s[rank] * 10**9 if offsets_s else 0
            for pattern, *stamps, polls in map(str.split, path.read_text().splitlines()):
                self.rounds[pattern, rank].append(
                    Round(*(int(stamp) - offset_ns for stamp in stamps), int(polls)))
            path.unlink()

    def _pairs(self, pattern, waiter, late):
        assert self.rounds[pattern, waiter]
        return zip(self.rounds[pattern, waiter], self.rounds[pattern, late], strict=True)

    def measured_s(self, pattern, waiter, late):
        """From the waiter's arrival to the late rank's. Unlike a call's time, load adds nothing."""
        return sum(max(0, other.arrival_ns - own.arrival_ns)
                   for own, other in self._pairs(pattern, waiter, late)) / 1e9

    def planted_s(self, pattern, waiter, late):
        """The part of that which the delay explains. The rest is up to the scheduler."""
        return sum(max(0, min(other.arrival_ns - own.arrival_ns, other.end_ns - other.start_ns))
                   for own, other in self._pairs(pattern, waiter, late)) / 1e9

    def rows(self, function, rank):
        return [row for row in self.waits["rows"]
                if row["rank"] == rank and names(row["path"], function)]

    def check(self, pattern, kind, call, waiter=0, late=1, function=None, cause="planted_delay"):
        rows = [row for row in self.rows(function or pattern, waiter)
                if (row["kind"], row["path"][-1], row["cause_rank"]) == (kind, call, late)]
        told = "\n".join(
            f"{row['kind']} {row['wait_s']} {row['path'][-2:]} for {row['cause_rank']} in"
            f" {(row['cause_path'] or [])[-3:]}" for row in self.rows(function or pattern, waiter))
        assert total_s(rows) == pytest.approx(self.measured_s(pattern, waiter, late), rel=0.1), told
        assert total_s(row for row in rows if names(row["cause_path"], cause)) >= (
            0.9 * self.planted_s(pattern, waiter, late)) > 0, told


def names(path, function):
    """Fortran puts a module's name in front of a function's."""
    return any(re.fullmatch(rf"(patterns::)?{function}", name) for name in path or ())


def total_s(rows):
    return sum(row["wait_s"] for row in rows)
