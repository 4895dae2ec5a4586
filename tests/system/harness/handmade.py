"""Builds recordings from the schema and docs/format.md alone, so that their answers are exact.

    file = File("node0")
    thread = file.rank(0)
    file.call(thread, "step/MPI_Send", calls=3, total=0.5)
    recording = save(space, file)

Times are seconds from the file's start. A path or stack is names joined by "/", or a tuple of them.
"""
import functools
import struct
import subprocess

import zstandard
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from .installation import ROOT

UPDATE, CHECKPOINT, TIMELINE = 1, 2, 3
FIRST, LAST = 1, 2
HEADER_SIZE = 56
LEAVE, ENTER, RECORD, RESTATE = range(4)
RECORDS = {name: number for number, name in enumerate(
    "gap send receive collective set add post done number probe neighbour polls"
    " communicator window".split())}
# The values of a record that are stored as differences.
SERIALS = {**dict.fromkeys(["send", "receive", "collective", "probe"], {4: "number", 5: "ticket"}),
           "post": {0: "ticket"}, "done": {0: "ticket"}, "number": {0: "number", 1: "ticket"}}
START_NS = 5000 * 10**9
REALTIME_NS = 1_700_000_000 * 10**9


@functools.cache
def message_type(file="perfd.proto", name="perfd.v1.Recording", folder=ROOT / "proto"):
    schema = subprocess.check_output(
        ["protoc", "--descriptor_set_out=/dev/stdout", file], cwd=folder)
    pool = descriptor_pool.DescriptorPool()
    pool.Add(descriptor_pb2.FileDescriptorSet.FromString(schema).file[0])
    descriptor = pool.FindMessageTypeByName(name)
    if hasattr(message_factory, "GetMessageClass"):
        return message_factory.GetMessageClass(descriptor)
    return message_factory.MessageFactory(pool).GetPrototype(descriptor)


def header(sequence, kind, payload_size, message_size, flags=FIRST | LAST, version=1,
           start_ns=0, end_ns=0):
    fields = struct.pack("<II6sHQQQIIBBH", 0x184D2A5D, HEADER_SIZE - 8, b"perfd", version, sequence,
                         start_ns, end_ns, payload_size, message_size, kind, flags, 0)
    checksum = 2166136261
    for byte in fields:
        checksum = (checksum ^ byte) * 16777619 % 2**32
    return fields + struct.pack("<I", checksum)


def frame(sequence, kind, message, **header_fields):
    """The message may be packed already."""
    packed = message if isinstance(message, bytes) else message.SerializeToString()
    payload = zstandard.ZstdCompressor(write_checksum=True).compress(packed)
    return header(sequence, kind, len(payload), len(packed), **header_fields) + payload


def ns(seconds):
    return round(seconds * 1e9)


def at(seconds):
    return START_NS + ns(seconds)


def bits(value):
    """A counter's value, as a record holds it."""
    return struct.unpack("Q", struct.pack("d", value))[0]


def names_of(path):
    return tuple(filter(None, path.split("/"))) if isinstance(path, str) else tuple(path)


class File:
    """One daemon's file. `rows` and `timeline` are perfd.v1.Recording messages."""

    def __init__(self, host="node0", wall=10, delay=0, **node):
        self.host = host
        self.wall = wall
        self.rows = message_type()()
        self.timeline = message_type()()
        self.node = self.rows.nodes.add(**{"job_key": "job", "host": host, "start_ns": at(0),
                                           "now_ns": at(wall), "finished": True, **node})
        self.rows.clocks.add(monotonic_ns=at(0), realtime_ns=REALTIME_NS + ns(delay))
        self._ids = {}

    def add(self, table, **fields):
        """Adds a row with the next id, and returns it."""
        rows = getattr(self.rows, table)
        return rows.add(id=len(rows) + 1, **fields)

    def define(self, table, **fields):
        """Returns the id of a row, after adding it if it is new."""
        key = (table, *sorted(fields.items()))
        if key not in self._ids:
            self._ids[key] = self.add(table, **fields).id
        return self._ids[key]

    def process(self, command="./app", rank=-1, start=0, end=None, cpu=0, state="EXITED", **fields):
        end_ns = 0 if state == "RUNNING" else at(self.wall if end is None else end)
        return self.add("processes", pid=100 + len(self.rows.processes), command=command, rank=rank,
                        start_ns=at(start), end_ns=end_ns, cpu_ns=ns(cpu), state=state, **fields).id

    def thread(self, process, number=0, **fields):
        return self.add("threads", process=process, number=number, start_ns=at(0), **fields).id

    def rank(self, rank, **process_fields):
        """Adds a process, and returns its main thread."""
        return self.thread(self.process(rank=rank, **process_fields))

    def measured_site(self, name):
        """MPI_* is an MPI call, name() a function, (name) perfd's own, and the rest a region."""
        kind = ("MPI" if name.startswith("MPI_") else "FUNCTION" if name.endswith("()") else
                "SPECIAL" if name.startswith("(") else "REGION")
        return self.define("sites", kind=kind, name=name.removesuffix("()"))

    def sampled_site(self, name):
        """name@LINE has a line in app.c, and LIBRARY!name is not in the program."""
        if name.startswith(("(", "[")):
            return self.define("sites", kind="SPECIAL", name=name)
        name, _, line = name.partition("@")
        library, _, name = name.rpartition("!")
        return self.define("sites", name=name, file="/src/app.c" if line else "",
                           module=self.define("modules", path=f"/bin/{library or 'app'}",
                                              build_id=library or "b1"),
                           line=int(line or 0))

    def _node(self, table, names, site):
        return functools.reduce(
            lambda parent, name: self.define(table, parent=parent, site=site(name)),
            names_of(names), 0)

    def path(self, path):
        return self._node("paths", path, self.measured_site)

    def stack(self, stack):
        return self._node("stacks", stack, self.sampled_site)

    def call(self, thread, path, calls=1, total=0, shortest=0, longest=0, **fields):
        self.rows.call_totals.add(thread=thread, path=self.path(path), calls=calls,
                                  total_ns=ns(total), min_ns=ns(shortest), max_ns=ns(longest),
                                  **fields)

    def sample(self, thread, stack, cpu, path="", samples=None):
        """By default there are 100 samples to a second."""
        self.rows.sample_totals.add(thread=thread, path=self.path(path), stack=self.stack(stack),
                                    samples=round(100 * cpu) if samples is None else samples,
                                    cpu_ns=ns(cpu))

    def traffic(self, thread, path, kind, peer, count, size):
        self.rows.traffic_totals.add(thread=thread, path=self.path(path), kind=kind, peer=peer,
                                     count=count, bytes=size)

    def mark(self, thread, time, text, path=""):
        self.add("marks", thread=thread, path=self.path(path), time_ns=at(time), text=text)

    def position(self, thread, path="", entered=None, stack="", sampled=0, peers="", **fields):
        self.rows.positions.add(thread=thread, path=self.path(path), stack=self.stack(stack),
                                entered_ns=0 if entered is None else at(entered),
                                sampled_ns=at(sampled), peers=str(peers), **fields)

    def events(self, thread, *events):
        """Each is (time, "enter", "leave" or "restate", path), or (time, a record, *values)."""
        chunk = self.timeline.event_chunks.add(thread=thread, start_ns=at(events[0][0]))
        previous, last = chunk.start_ns, {"number": 0, "ticket": 0}
        for time, what, *subject in events:
            if what in RECORDS:
                chunk.codes.append((RECORDS[what] << 4 | len(subject)) << 2 | RECORD)
                for index, serial in SERIALS.get(what, {}).items():
                    if index < len(subject) and subject[index]:
                        step = (subject[index] - last[serial] + 2**31) % 2**32 - 2**31
                        last[serial], subject[index] = subject[index], (step << 1 ^ step >> 31) + 1
                chunk.values.extend(subject)
            else:
                move = {"leave": LEAVE, "enter": ENTER, "restate": RESTATE}[what]
                chunk.codes.append(self.path(*subject) << 2 | move)
            chunk.delta_ns.append(at(time) - previous)
            previous = at(time)

    def sample_at(self, time, thread, stack, cpu, path=""):
        self.timeline.sample_chunks.add(start_ns=at(time), delta_ns=[0], threads=[thread],
                                        paths=[self.path(path)], stacks=[self.stack(stack)],
                                        samples=[1], cpu_ns=[ns(cpu)])

    def frames(self):
        return [frame(0, TIMELINE, self.timeline), frame(1, CHECKPOINT, self.rows)]

    def __bytes__(self):
        return b"".join(self.frames())


def save(space, *files, name="job.perfd"):
    """Writes a folder, and returns its Recording. Plain bytes become the file of "nodeN"."""
    recording = space.recording(name)
    recording.path.mkdir(exist_ok=True)
    for number, file in enumerate(files):
        host = getattr(file, "host", f"node{number}")
        (recording.path / f"{host}.{number}.pb.zst").write_bytes(bytes(file))
    return recording
