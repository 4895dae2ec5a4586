"""Reads a recording's messages by the schema alone, with no help from perfd."""
import collections
import subprocess

from .handmade import RECORD, RECORDS, SERIALS, message_type

KINDS = {number: name for name, number in RECORDS.items()}


def records(recording):
    """Yields (rank, kind, values), with numbers and tickets decoded."""
    for path in recording.files():
        rows = message_type().FromString(subprocess.check_output(["zstd", "-dc", path]))
        ranks = {process.id: process.rank for process in rows.processes}
        thread_ranks = {thread.id: ranks[thread.process] for thread in rows.threads}
        for chunk in rows.event_chunks:
            stored, last = iter(chunk.values), collections.Counter()
            for code in chunk.codes:
                if code & 3 != RECORD:
                    continue
                kind, values = KINDS[code >> 6], [next(stored) for _ in range(code >> 2 & 15)]
                for index, serial in SERIALS.get(kind, {}).items():
                    if index < len(values) and values[index]:
                        folded = values[index] - 1
                        last[serial] += folded >> 1 ^ -(folded & 1)
                        values[index] = last[serial] % 2**32
                yield thread_ranks[chunk.thread], kind, values


def message_sizes(recording):
    """The sizes sent and those received, by sender, receiver, communicator, tag and number."""
    everything = list(records(recording))
    numbers = {(rank, values[1]): values[0] for rank, kind, values in everything
               if kind == "number"}
    sizes = {"send": {}, "receive": {}}
    for rank, kind, values in everything:
        if kind in sizes:
            peer, tag, communicator, size, number, ticket = (*values, 0, 0)[:6]
            ends = (rank, peer - 1) if kind == "send" else (peer - 1, rank)
            key = (*ends, communicator, tag - 1, number or numbers.get((rank, ticket)))
            assert key[-1] and key not in sizes[kind], f"{kind} {key} has no number of its own"
            sizes[kind][key] = size
    return sizes["send"], sizes["receive"]
