"""A handmade job of three ranks on two hosts, whose totals and timeline agree.

Each rank lives 10 s. It does two steps, from 1 s to 5 s and from 5 s to 9 s. In a step, rank R
solves for R + 1 seconds, and then sends 1000 (R + 1) bytes to the next rank for the rest of the
time. Its samples are in main > cg > dot while it solves, and in main > poll while it sends. Rank 0
has a second thread, which runs main > cg for 1 s.
"""
from .handmade import File

RANKS = 3
STEPS = [1, 5]
STEP_S = 4
SOLVE, SEND = "step/solve()", "step/MPI_Send"


def add_rank(file, rank, parent):
    process = file.process("./app -n 2", rank, cpu=8 + (rank == 0), parent=parent,
                           thread_count=1 + (rank == 0), max_rss_bytes=2**20)
    thread = file.thread(process, cost_ns=10**7, events_kept=14)
    solve_s, send_s = rank + 1, STEP_S - rank - 1
    peer, size = (rank + 1) % RANKS, 1000 * (rank + 1)

    for path, each_s in ("step", STEP_S), (SOLVE, solve_s), (SEND, send_s):
        file.call(thread, path, 2, 2 * each_s, each_s, each_s)
    file.traffic(thread, SEND, "SENT", peer, 2, 2 * size)
    file.sample(thread, "main/cg@20/dot@31", 2 * solve_s, SOLVE, samples=2)
    file.sample(thread, "main/poll", 2 * send_s, SEND, samples=2)
    file.position(thread, stack="main/poll", sampled=8.5)
    file.mark(thread, 9.5 - rank, f"rank {rank} is here", "step" if rank else "")
    for start in STEPS:
        middle, end = start + solve_s, start + STEP_S
        file.events(thread, (start, "restate", ""), (start, "enter", "step"),
                    (start, "enter", SOLVE), (middle, "leave", SOLVE), (middle, "enter", SEND),
                    (middle, "send", peer + 1, 1, 0, size), (end, "leave", SEND),
                    (end, "leave", "step"))
        file.sample_at(start + 0.5, thread, "main/cg@20/dot@31", solve_s, SOLVE)
        file.sample_at(end - 0.5, thread, "main/poll", send_s, SEND)
    if rank == 0:
        helper = file.thread(process, 1)
        file.sample(helper, "main/cg@22", 1, samples=1)
        file.sample_at(9.5, helper, "main/cg@22", 1)


def model_files():
    files = [File(host, world_size=RANKS, daemon_cpu_ns=11 * 10**7) for host in ("alpha", "beta")]
    launcher = files[0].process("mpirun -np 3 ./app -n 2")
    files[0].sample(files[0].thread(launcher), "main/launch", 0.5)
    files[0].sample_at(0.5, 1, "main/launch", 0.5)
    add_rank(files[0], 0, launcher)
    add_rank(files[0], 1, launcher)
    add_rank(files[1], 2, 0)
    for file in files:
        file.rows.facts.add(key="command", value="mpirun -np 3 ./app -n 2")
        file.rows.facts.add(key="processor", value=f"{file.host} chip")
        file.rows.sources.add(name="mpi", state="ON", kept=14)
    files[0].rows.sources.add(name="sample", state="ON", kept=9)
    files[1].rows.sources.add(name="sample", state="FALLBACK", reason="perf_event is forbidden",
                              kept=4, lost=2)
    return files
