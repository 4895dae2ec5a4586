"""Exports a recording as OTF2, reads it with otf2-print, and checks what that does not."""
import itertools
import re
from collections import Counter, defaultdict, namedtuple

FIELD = re.compile(r'(?:^|, )([A-Z][\w ]*|# Events): ((?:"[^"]*"|\([^()]*\)|\{[^}]*\}|[^,])*)')
STARTS = {"MPI_ISEND", "MPI_IRECV_REQUEST", "NON_BLOCKING_COLLECTIVE_REQUEST"}
ENDS = {"MPI_ISEND_COMPLETE", "MPI_IRECV", "MPI_REQUEST_CANCELLED",
        "NON_BLOCKING_COLLECTIVE_COMPLETE"}
SENDS, RECEIVES = ("MPI_SEND", "MPI_ISEND"), ("MPI_RECV", "MPI_IRECV")
COLLECTIVES = ("MPI_COLLECTIVE_END", "NON_BLOCKING_COLLECTIVE_COMPLETE")
SENT_FIELDS = {**dict.fromkeys(SENDS, "Length"), "RMA_PUT": "Bytes"}
RECEIVED_FIELDS = {**dict.fromkeys(RECEIVES, "Length"), "RMA_GET": "Bytes"}

# `region` is the innermost open one, and `text` what otf2-print says.
Event = namedtuple("Event", "kind location rank time region fields text")
_numbers = itertools.count()


def name_in(field):
    return re.search(r'"(.*)" <', field)[1]


def reference_in(field):
    return int(re.search(r"<(\d+)>\)?$", field)[1])


class Trace:
    """`definitions[KIND][id]` is a line of otf2-print, and `notes` what the export said."""

    def __init__(self, recording, space, *options):
        self.folder = space.path / f"trace{next(_numbers)}"
        self.anchor = self.folder / "traces.otf2"
        self.notes = space.perfd("export", recording, "--format", "otf2", "-o", self.folder,
                                 *options).stderr
        self.definitions = defaultdict(dict)
        for kind, number, rest in re.findall(r"^([A-Z_]+) +(\d+) +(.*)", self._print(space, "-G"),
                                             re.M):
            self.definitions[kind][int(number)] = rest
        self.locations = {number: dict(FIELD.findall(rest))
                          for number, rest in self.definitions["LOCATION"].items()}
        self.events = list(self._read_events(self._print(space)))
        self._check_counts()
        self._check_requests()

    def _print(self, space, *options):
        job = space.run("otf2-print", "--warnings-as-errors", *options, self.anchor)
        assert job.stderr == "" and "INVALID" not in job.stdout
        return job.stdout

    def _read_events(self, output):
        stacks, times = defaultdict(list), Counter()
        ranks = {number: reference_in(row["Group"]) for number, row in self.locations.items()}
        for kind, location, time, text in re.findall(
                r"^([A-Z_]+) +(\d+) +(\d+) *(.*(?:\n +ADDITIONAL.*)?)", output, re.M):
            location, time, fields = int(location), int(time), dict(FIELD.findall(text))
            stack = stacks[location]
            assert time >= times[location]
            times[location] = time
            if kind == "ENTER":
                stack.append(name_in(text.partition("\n")[0]))
            yield Event(kind, location, ranks[location], time, stack[-1] if stack else None, fields,
                        text)
            if kind == "LEAVE":
                assert stack.pop() == name_in(text)
        assert not any(stacks.values())

    def _check_counts(self):
        assert Counter(event.location for event in self.events) == Counter(
            {number: int(row["# Events"]) for number, row in self.locations.items()})
        for kind in "MPI", "RMA":
            begins, ends = (self.of(f"{kind}_COLLECTIVE_{edge}") for edge in ("BEGIN", "END"))
            assert len(begins) == len(ends)

    def _check_requests(self):
        pending = set()
        for event in self.of(*STARTS, *ENDS):
            request = event.location, event.fields["Request"]
            assert (request in pending) == (event.kind in ENDS), event
            pending ^= {request}
        assert not pending

    def of(self, *kinds):
        return [event for event in self.events if event.kind in kinds]

    def metrics(self, name):
        """The events of a metric, each with its value."""
        pattern = re.compile(rf'\("{re.escape(name)}" <\d+>; DOUBLE; ([^)]+)\)')
        return [(event, float(found[1])) for event in self.of("METRIC")
                if (found := pattern.search(event.text))]

    def mpi(self):
        """Calls, bytes sent and bytes received, by rank and function."""
        rows = defaultdict(lambda: [0, 0, 0])
        sums = {}
        for event in self.events:
            if event.kind == "METRIC":
                if found := re.search(r'"(MPI_\w+) (\w+)" <\d+>; DOUBLE; ([^)]+)', event.text):
                    sums[event.rank, event.location, found[1], found[2]] = round(float(found[3]))
            elif event.region and event.region.startswith("MPI_"):
                rows[event.rank, event.region][0] += event.kind == "ENTER"
        for event, region in self._with_starting_regions():
            for column, names, usual in (1, SENT_FIELDS, "Sent"), (2, RECEIVED_FIELDS, "Received"):
                if size := event.fields.get(names.get(event.kind, usual)):
                    rows[event.rank, region][column] += int(size)
        for (rank, _, name, what), total in sums.items():
            rows[rank, name][["polls", "sent", "received"].index(what)] += total
        return {key: tuple(row) for key, row in rows.items() if any(row)}

    def _with_starting_regions(self):
        """The report counts a nonblocking collective under the call that starts it."""
        starts = {}
        for event in self.events:
            request = event.location, event.fields.get("Request")
            if event.kind == "NON_BLOCKING_COLLECTIVE_REQUEST":
                starts[request] = event.region
            is_end = event.kind == "NON_BLOCKING_COLLECTIVE_COMPLETE"
            yield event, starts[request] if is_end else event.region

    def channels(self, *kinds):
        """Events by sender, receiver, communicator and tag. otf2-print finds the world ranks."""
        found = defaultdict(list)
        for event in self.of(*kinds):
            ends = ((event.rank, reference_in(event.fields["Receiver"])) if event.kind in SENDS
                    else (reference_in(event.fields["Sender"]), event.rank))
            found[(*ends, event.fields["Communicator"], int(event.fields["Tag"]))].append(event)
        return found

    def messages(self):
        """Their number and bytes, by sender and receiver."""
        pairs = defaultdict(list)
        for key, events in self.channels(*SENDS).items():
            pairs[key[:2]] += [int(event.fields["Length"]) for event in events]
        return {pair: (len(sizes), sum(sizes)) for pair, sizes in pairs.items()}

    def members(self, communicator):
        """The world ranks of each group of the communicator that an event's field names."""
        number = reference_in(communicator)
        row = self.definitions["COMM"].get(number) or self.definitions["INTER_COMM"][number]
        groups = self.definitions["GROUP"]
        return [[int(rank) for rank in re.findall(r'(\d+) \("', groups[int(group)])]
                for group in re.findall(r'Group(?: [AB])?: "" <(\d+)>', row)]
