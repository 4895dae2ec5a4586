"""Generates the recording of a large job: a ring of ranks that compute, pass a halo and reduce."""
import random
from pathlib import Path
from typing import Any

import tests.system.harness.handmade as handmade

RANKS = 4096
RANKS_PER_HOST = 64
STEPS_PER_CHUNK = 32
EVENTS_PER_STEP = 16
CALLS_PER_STEP = 6
CHUNKS_PER_FRAME = 16
STEP_S = 1e-3
CALL_S = 1e-6
CHUNK_S = STEPS_PER_CHUNK * STEP_S
WORLD = 1
COMPUTE, POST, SEND, WAIT, REDUCE = (
    f"step/{name}" for name in ("compute", "MPI_Irecv", "MPI_Send", "MPI_Wait", "MPI_Allreduce"))
# Where a chunk has its first message's number. The later ones are stored as differences.
FIRST_NUMBER_INDEX = 5


def step_events(rank: int, step: int, work_s: list[float]) -> list[tuple[Any, ...]]:
    ranks = len(work_s)
    left, right, number = (rank - 1) % ranks, (rank + 1) % ranks, step + 1
    start = step * STEP_S
    post = start + work_s[rank]
    send, wait = post + CALL_S, post + 2 * CALL_S
    reduce = start + max(work_s[rank], work_s[left]) + 3 * CALL_S
    end = start + STEP_S - CALL_S
    return [
        (start, "enter", "step"), (start, "enter", COMPUTE), (post, "leave", COMPUTE),
        (post, "enter", POST), (post, "post", number), (send, "leave", POST),
        (send, "enter", SEND), (send, "send", right + 1, 1, WORLD, 800, number),
        (wait, "leave", SEND),
        (wait, "enter", WAIT), (wait, "receive", left + 1, 1, WORLD, 800, number, number),
        (reduce, "leave", WAIT),
        (reduce, "enter", REDUCE), (reduce, "collective", 0, WORLD, 8, 8, number, 0, ranks),
        (end, "leave", REDUCE), (end, "leave", "step")]


def host_file(host: int, work_s: list[list[float]]) -> Any:
    """One chunk of steps for each rank."""
    file = handmade.File(f"node{host}", world_size=len(work_s[0]))
    for rank in range(host * RANKS_PER_HOST, (host + 1) * RANKS_PER_HOST):
        file.events(file.rank(rank), (0, "restate", ""), *(
            event for step, work in enumerate(work_s) for event in step_events(rank, step, work)))
    return file


def set_totals(file: Any, chunks: int, ranks: int) -> None:
    steps = chunks * STEPS_PER_CHUNK
    file.node.now_ns = handmade.at(chunks * CHUNK_S)
    del file.rows.call_totals[:], file.rows.traffic_totals[:]
    for process, thread in zip(file.rows.processes, file.rows.threads):
        process.end_ns = file.node.now_ns
        thread.events_kept = steps * EVENTS_PER_STEP
        file.call(thread.id, "step", steps, steps * STEP_S)
        for path in COMPUTE, POST, SEND, WAIT, REDUCE:
            file.call(thread.id, path, steps, steps * STEP_S / 5)
        file.traffic(thread.id, SEND, "SENT", (process.rank + 1) % ranks, steps, 800 * steps)
        file.traffic(thread.id, WAIT, "RECEIVED", (process.rank - 1) % ranks, steps, 800 * steps)
        file.traffic(thread.id, REDUCE, "COLLECTIVE_SENT", -1, steps, 8 * steps)


def repeat(file: Any, chunks: int, ranks: int) -> bytes:
    frames: list[bytes] = []
    for turn in range(chunks):
        start_ns, end_ns = handmade.at(turn * CHUNK_S), handmade.at((turn + 1) * CHUNK_S)
        for first in range(0, RANKS_PER_HOST, CHUNKS_PER_FRAME):
            message = handmade.message_type()(
                event_chunks=file.timeline.event_chunks[first:first + CHUNKS_PER_FRAME])
            for chunk in message.event_chunks:
                chunk.start_ns = start_ns
                chunk.values[FIRST_NUMBER_INDEX] += 2 * turn * STEPS_PER_CHUNK
            frames.append(handmade.frame(len(frames), handmade.TIMELINE, message,
                                         start_ns=start_ns, end_ns=end_ns))
    set_totals(file, chunks, ranks)
    return b"".join([*frames, handmade.frame(len(frames), handmade.CHECKPOINT, file.rows)])


def generate(folders: dict[int, Path], ranks: int = RANKS) -> None:
    """Writes a recording for each length, in chunks."""
    draw = random.Random(1)
    work_s = [[draw.uniform(0.4, 0.9) * STEP_S for _ in range(ranks)]
              for _ in range(STEPS_PER_CHUNK)]
    for host in range(ranks // RANKS_PER_HOST):
        file = host_file(host, work_s)
        for chunks, folder in folders.items():
            folder.mkdir(exist_ok=True)
            (folder / f"{file.host}.0.pb.zst").write_bytes(repeat(file, chunks, ranks))
