"""Handmade ranks whose totals and timeline agree, told step by step.

    rank = Rank(file, 0).work("solve", until=5).send(1, until=5.5).collective(size=2, until=6).end()

Each step starts where the one before it ended.
"""
import collections

from .handmade import at

WORLD = 1
BYTES = 8


class Rank:
    def __init__(self, file, rank, **process_fields):
        self.file = file
        self.thread = file.rank(rank, **process_fields)
        self.now = 0
        self._events = [(0, "restate", "")]
        self._times = collections.defaultdict(list)
        self._traffic = collections.Counter()
        self._numbers = collections.Counter()
        self._lost = 0

    def work(self, path, until, *records, lost=False):
        """A step that is lost is in the totals only."""
        events = [(self.now, "enter", path), *((self.now, *record) for record in records),
                  (until, "leave", path)]
        if lost:
            self._lost += len(events)
            events = [(until, "gap", len(events)), (until, "restate", "")]
        self._events += events
        self._times[path].append(until - self.now)
        self.now = until
        return self

    def note(self, *record):
        self._events.append((self.now, *record))

    def _count(self, call, kind, peer):
        self._traffic[call, kind, peer] += 1
        self._numbers[kind, peer] += 1
        return self._numbers[kind, peer]

    def skip_numbers(self, kind, peer, count):
        self._numbers[kind, peer] += count
        return self

    def _message(self, record, call, kind, peer, until, lost):
        number = (self._count(call, kind, peer) - 1) % (2**32 - 1) + 1
        return self.work(call, until, (record, peer + 1, 1, WORLD, BYTES, number), lost=lost)

    def send(self, peer, until, lost=False):
        return self._message("send", "MPI_Send", "SENT", peer, until, lost)

    def receive(self, peer, until, lost=False, call="MPI_Recv"):
        return self._message("receive", call, "RECEIVED", peer, until, lost)

    def collective(self, size, until, lost=False):
        number = self._count("MPI_Allreduce", "COLLECTIVE_SENT", -1)
        return self.work("MPI_Allreduce", until,
                         ("collective", 0, WORLD, BYTES, BYTES, number, 0, size), lost=lost)

    def end(self):
        file, thread = self.file, self.file.rows.threads[self.thread - 1]
        file.events(self.thread, *self._events)
        for path, times in self._times.items():
            file.call(self.thread, path, len(times), sum(times), min(times), max(times))
        for (call, kind, peer), count in self._traffic.items():
            file.traffic(self.thread, call, kind, peer, count, count * BYTES)
        thread.events_kept = sum(event[1] not in ("gap", "restate") for event in self._events)
        thread.events_lost = self._lost
        thread.end_ns = file.rows.processes[thread.process - 1].end_ns = at(self.now)
