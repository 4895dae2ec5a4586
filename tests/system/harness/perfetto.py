"""Reads a Perfetto trace by that format's documented rules, and fails where one is broken.

Descriptors and interned data count in the order of the file. Events count in order of time, and
those of one time in the order of the file. Times are nanoseconds.
"""
import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from .handmade import message_type

STATE_CLEARED, NEEDS_STATE = 1, 2
BEGIN, END, INSTANT, COUNTER = 1, 2, 3, 4


def decode(data):
    trace = message_type("perfetto.proto", "perfetto.protos.Trace", Path(__file__).parent)()
    trace.ParseFromString(data)
    trace.DiscardUnknownFields()
    assert trace.ByteSize() == len(data), "fields that the schema does not have"
    return trace.packet


@dataclass(eq=False)
class Track:
    name: str
    parent: "Track | None"
    is_counter: bool = False
    unit: str = ""
    open: list = field(default_factory=list, repr=False)
    values: list = field(default_factory=list, repr=False)

    @property
    def rank(self):
        found = re.match(r"rank (\d+):", self.name)
        return self.parent.rank if self.parent else found and int(found[1])


@dataclass(eq=False)
class Slice:
    """An instant is one that ends as it starts."""
    track: Track
    category: str
    name: str
    parent: "Slice | None"
    start: int
    end: int
    arguments: dict

    @property
    def path(self):
        return (*(self.parent.path if self.parent else ()), self.name)


@dataclass
class Sample:
    track: Track
    time: int
    stack: tuple
    module: str


class Trace:
    def __init__(self, path):
        self.tracks, self.slices, self.samples = {}, [], []
        self.flows = []  # Pairs of slices.
        self._processes, self._threads, self._sequences, self._open_flows = {}, {}, {}, {}
        events = []
        for packet in decode(path.read_bytes()):
            interned = self._follow_sequence(packet)
            if packet.HasField("track_descriptor"):
                self._describe(packet.track_descriptor)
            elif packet.HasField("perf_sample"):
                self._take_sample(packet.timestamp, packet.perf_sample, interned)
            elif packet.HasField("track_event"):
                assert packet.HasField("timestamp")
                events.append(self._resolve(packet.timestamp, packet.track_event, interned))
        for event in sorted(events, key=lambda event: event[0]):
            self._take_event(*event)
        assert not any(track.open for track in self.tracks.values()), "a slice never ends"

    def of(self, *categories):
        return [each for each in self.slices if each.category in categories]

    def _follow_sequence(self, packet):
        """Returns the tables that the packet may use."""
        sequence = packet.trusted_packet_sequence_id
        assert sequence
        assert packet.first_packet_on_sequence == (sequence not in self._sequences)
        if packet.sequence_flags & STATE_CLEARED:
            self._sequences[sequence] = defaultdict(dict)
        interned = self._sequences[sequence] if packet.sequence_flags & NEEDS_STATE else None
        for table, entries in packet.interned_data.ListFields():
            for entry in entries:
                assert entry.iid and entry.iid not in interned[table.name]
                interned[table.name][entry.iid] = entry
        return interned

    def _describe(self, descriptor):
        assert descriptor.HasField("uuid") and descriptor.uuid not in self.tracks
        if descriptor.HasField("process"):
            process = descriptor.process
            assert process.pid > 0 and process.pid not in self._processes
            track = self._processes[process.pid] = Track(process.process_name, None)
            assert track.rank in (None, descriptor.sibling_order_rank)
        elif descriptor.HasField("thread"):
            thread = descriptor.thread
            assert thread.tid > 0 and thread.tid not in self._threads
            assert thread.tid == thread.pid or thread.tid not in self._processes
            track = Track(thread.thread_name, self._processes[thread.pid])
            self._threads[thread.tid] = track
        else:
            assert descriptor.name or not descriptor.uuid
            parent = self.tracks[descriptor.parent_uuid] if descriptor.parent_uuid else None
            assert not (parent and parent.is_counter)
            track = Track(descriptor.name, parent, descriptor.HasField("counter"),
                          descriptor.counter.unit_name)
        self.tracks[descriptor.uuid] = track

    def _take_sample(self, time, sample, interned):
        track = self._threads[sample.tid]
        assert track.parent is self._processes[sample.pid]
        frames = [interned["frames"][iid]
                  for iid in interned["callstacks"][sample.callstack_iid].frame_ids]
        modules = [interned["mapping_paths"][iid].str.decode() for frame in frames
                   for iid in interned["mappings"][frame.mapping_id].path_string_ids]
        stack = tuple(interned["function_names"][frame.function_name_id].str.decode()
                      for frame in frames)
        self.samples.append(Sample(track, time, stack, modules[-1]))

    def _resolve(self, time, event, interned):
        track = self.tracks[event.track_uuid]
        assert track.is_counter == (event.type == COUNTER) == event.HasField("double_counter_value")
        names = None
        if event.type in (BEGIN, INSTANT):
            [category] = event.category_iids
            names = (interned["event_categories"][category].name,
                     interned["event_names"][event.name_iid].name)
        arguments = {interned["debug_annotation_names"][each.name_iid].name:
                     getattr(each, each.WhichOneof("value")) for each in event.debug_annotations}
        return time, event, track, names, arguments

    def _take_event(self, time, event, track, names, arguments):
        if event.type == COUNTER:
            track.values.append((time, event.double_counter_value))
            return
        if event.type == END:
            current = track.open.pop()
            current.end = time
            current.arguments.update(arguments)
        else:
            current = Slice(track, *names, track.open[-1] if track.open else None, time, time,
                            arguments)
            self.slices.append(current)
            if event.type == BEGIN:
                track.open.append(current)
        for flow in event.flow_ids:
            assert flow not in self._open_flows
            self._open_flows[flow] = current
        self.flows += [(self._open_flows.pop(flow), current) for flow in event.terminating_flow_ids
                       if flow in self._open_flows]
