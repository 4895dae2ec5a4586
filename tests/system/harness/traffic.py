"""A recording's MPI calls and messages as plain dictionaries, and those of mpi_messages.c."""

START_AND_END = {"MPI_Init", "MPI_Init_thread", "MPI_Finalize"}


def calls(recording):
    """For each rank, each function's calls, bytes sent and bytes received."""
    ranks = {}
    for row in recording.rows("mpi", "--by", "rank"):
        functions = ranks.setdefault(row["rank"], {})
        if row["name"] not in START_AND_END:
            functions[row["name"].removeprefix("MPI_")] = (
                row["calls"], row["sent_bytes"], row["received_bytes"])
    return [ranks[rank] for rank in sorted(ranks)]


def messages(recording):
    return {(row["sender"], row["receiver"]): (row["messages"], row["bytes"])
            for row in recording.rows("messages")}


def plain(**counts):
    return {name: (count, 0, 0) for name, count in counts.items()}


# The calls of rank 0, those of rank 1, and the messages.
POINT_TO_POINT = {
    "send_modes": (
        {**plain(Barrier=1, Waitall=1), "Send": (1, 1, 0), "Ssend": (1, 2, 0), "Bsend": (1, 4, 0),
         "Rsend": (1, 8, 0), "Isend": (1, 16, 0), "Issend": (1, 32, 0), "Ibsend": (1, 64, 0),
         "Irsend": (1, 128, 0)},
        {**plain(Barrier=1, Irecv=2), "Recv": (6, 0, 119), "Waitall": (1, 0, 136)},
        {(0, 1): (8, 255)}),
    "exchanges": (
        {"Sendrecv": (1, 40, 44), "Sendrecv_replace": (1, 20, 0)},
        {"Sendrecv": (1, 44, 40), "Sendrecv_replace": (1, 0, 20)},
        {(0, 1): (2, 60), (1, 0): (1, 44)}),
    "nobody": (
        *[plain(Send=1, Recv=1, Isend=1, Irecv=1, Send_init=1, Start=1, Waitall=1, Request_free=1,
                Mprobe=1, Mrecv=1)] * 2,
        {}),
    "derived_types": (
        {"Isend": (4, 156, 0), **plain(Wait=4)},
        {"Wait": (4, 0, 156), **plain(Irecv=4)},
        {(0, 1): (4, 156)}),
    "probes": (
        {"Send": (3, 60, 0)},
        {**plain(Probe=2, Iprobe=1, Mprobe=1, Improbe=2, Imrecv=1), "Recv": (1, 0, 10),
         "Mrecv": (1, 0, 20), "Wait": (1, 0, 30)},
        {(0, 1): (3, 60)}),
    "completions": (
        {**plain(Barrier=1), "Send": (8, 255, 0)},
        {**plain(Barrier=1, Irecv=8), "Wait": (1, 0, 1), "Test": (2, 0, 2), "Waitany": (2, 0, 4),
         "Testany": (2, 0, 8), "Waitall": (1, 0, 16), "Testall": (2, 0, 32),
         "Waitsome": (2, 0, 64), "Testsome": (2, 0, 128)},
        {(0, 1): (8, 255)}),
    "many_requests": (
        {"Isend": (600, 59700, 0), **plain(Waitall=3)},
        {"Waitall": (3, 0, 59700), **plain(Irecv=600)},
        {(0, 1): (600, 59700)}),
    "persistent": (
        {**plain(Bsend_init=1, Send_init=1, Ssend_init=1, Barrier=1, Wait=4, Waitall=2,
                 Request_free=3), "Start": (3, 150000, 0), "Startall": (2, 24, 0)},
        {**plain(Recv_init=3, Barrier=1, Start=3, Startall=2, Request_free=3),
         "Wait": (4, 0, 150000), "Waitall": (2, 0, 24)},
        {(0, 1): (7, 150024)}),
    "cancelled": (
        {**plain(Irecv=2, Cancel=2, Wait=2, Request_free=2), "Isend": (1, 7, 0)},
        {**plain(Irecv=3, Cancel=3, Probe=1, Request_free=1), "Wait": (3, 0, 7)},
        {(0, 1): (1, 7)}),
}
