"""A handmade file that grows as a daemon's does.

    node = GrowingFile(space, "node0")
    thread = node.rank(0)
    node.spend(thread, running=1, calls={"MPI_Wait": 0.25}, samples={"main/solve": 0.75})
    node.advance(1)
"""
import time

from .handmade import CHECKPOINT, UPDATE, File, at, frame, ns


class GrowingFile(File):
    """Its last totals are `age` seconds old; with none, they stay fresh while a test lasts."""

    def __init__(self, space, host="node0", age=-3600, name="job.perfd", **node):
        super().__init__(host, wall=0, finished=False, **node)
        self.rows.clocks[0].realtime_ns = time.time_ns() - ns(age)
        for source in "sample", "sched":
            self.rows.sources.add(name=source, state="ON")
        self.file = space.path / name / f"{host}.0.pb.zst"
        self.file.parent.mkdir(exist_ok=True)
        self._sequence = 0
        self._totals = {}

    def rank(self, rank, **process_fields):
        return super().rank(rank, state="RUNNING", **process_fields)

    def _total(self, table, **key):
        name = (table, *key.items())
        if name not in self._totals:
            self._totals[name] = getattr(self.rows, table).add(**key)
        return self._totals[name]

    def spend(self, thread, running=0, runnable=0, calls=None, samples=None):
        """Adds to the totals. Samples are outside all calls."""
        for state, seconds in ("RUNNING", running), ("RUNNABLE", runnable):
            self._total("sched_totals", thread=thread, state=state).time_ns += ns(seconds)
        for path, seconds in (calls or {}).items():
            total = self._total("call_totals", thread=thread, path=self.path(path))
            total.calls += 1
            total.total_ns += ns(seconds)
        for stack, seconds in (samples or {}).items():
            total = self._total("sample_totals", thread=thread, stack=self.stack(stack))
            total.samples += round(100 * seconds)
            total.cpu_ns += ns(seconds)

    def next_frame(self, seconds, kind=UPDATE, message=None, **header_fields):
        self.wall += seconds
        self.node.now_ns = at(self.wall)
        self._sequence += 1
        return frame(self._sequence - 1, kind, message or self.rows, start_ns=at(self.wall),
                     end_ns=at(self.wall), **header_fields)

    def append(self, data):
        with self.file.open("ab") as file:
            file.write(data)

    def advance(self, seconds, kind=UPDATE):
        self.append(self.next_frame(seconds, kind))

    def finish(self):
        for process in self.rows.processes:
            process.state, process.end_ns = process.EXITED, at(self.wall)
        self.node.finished = True
        self.advance(0, CHECKPOINT)
