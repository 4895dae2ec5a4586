/* The patterns of mpi_delays.c. Those from `chain` on are for three ranks, and the rest for two. */
#pragma once

OWN void receive(void)
{
    NAMED;
    if (rank == late)
        MPI_Send(out, 1, MPI_CHAR, peer, 0, WORLD);
    else
        MPI_Recv(in, 1, MPI_CHAR, peer, 0, WORLD, IGNORE);
}

OWN void synchronous_send(void)
{
    NAMED;
    if (rank == late)
        MPI_Recv(in, 1, MPI_CHAR, peer, 0, WORLD, IGNORE);
    else
        MPI_Ssend(out, 1, MPI_CHAR, peer, 0, WORLD);
}

OWN void large_send(void)
{
    NAMED;
    if (rank == late)
        MPI_Recv(large, LARGE, MPI_CHAR, peer, 0, WORLD, IGNORE);
    else
        MPI_Send(large, LARGE, MPI_CHAR, peer, 0, WORLD);
}

/* The library buffers it, so nobody waits. */
OWN void small_send(void)
{
    NAMED;
    if (rank == late)
        MPI_Recv(in, 1, MPI_CHAR, peer, 0, WORLD, IGNORE);
    else
        MPI_Send(out, 1, MPI_CHAR, peer, 0, WORLD);
}

OWN void allreduce(void)
{
    NAMED;
    MPI_Allreduce(out, in, 1, MPI_INT, MPI_BOR, WORLD);
}

OWN void broadcast(void)
{
    NAMED;
    MPI_Bcast(in, 1, MPI_CHAR, late, WORLD);
}

OWN void reduce(void)
{
    NAMED;
    MPI_Reduce(out, in, 1, MPI_INT, MPI_BOR, waiter, WORLD);
}

/* The root need not wait. */
OWN void early_broadcast(void)
{
    NAMED;
    MPI_Bcast(in, 1, MPI_CHAR, waiter, WORLD);
}

OWN void exchange(void)
{
    NAMED;
    MPI_Sendrecv(out, 1, MPI_CHAR, peer, 0, in, 1, MPI_CHAR, peer, 0, WORLD, IGNORE);
}

OWN void nonblocking(void)
{
    NAMED;
    MPI_Irecv(in, 1, MPI_CHAR, peer, 0, WORLD, requests);
    MPI_Isend(out, 1, MPI_CHAR, peer, 0, WORLD, requests + 1);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

OWN void nonblocking_send(void)
{
    NAMED;
    if (rank == late)
        MPI_Irecv(in, 1, MPI_CHAR, peer, 0, WORLD, requests);
    else
        MPI_Issend(out, 1, MPI_CHAR, peer, 0, WORLD, requests);
    MPI_Wait(requests, IGNORE);
}

OWN void persistent(void)
{
    NAMED;
    if (rank == late)
        MPI_Send_init(out, 1, MPI_CHAR, peer, 0, WORLD, requests);
    else
        MPI_Recv_init(in, 1, MPI_CHAR, peer, 0, WORLD, requests);
    for (int use = 0; use < 2; use++) {
        MPI_Start(requests);
        MPI_Wait(requests, IGNORE);
    }
    MPI_Request_free(requests);
}

OWN void probe(void)
{
    NAMED;
    if (rank == late) {
        MPI_Send(out, 1, MPI_CHAR, peer, 0, WORLD);
    } else {
        MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, IGNORE);
        MPI_Recv(in, 1, MPI_CHAR, peer, 0, WORLD, IGNORE);
    }
}

OWN void matched_probe(void)
{
    NAMED;
    if (rank == late) {
        MPI_Send(out, 1, MPI_CHAR, peer, 0, WORLD);
    } else {
        MPI_Message message;

        MPI_Mprobe(peer, 0, WORLD, &message, IGNORE);
        MPI_Mrecv(in, 1, MPI_CHAR, &message, IGNORE);
    }
}

OWN void test_loop(void)
{
    NAMED;
    if (rank == late) {
        MPI_Send(out, 1, MPI_CHAR, peer, 0, WORLD);
    } else {
        MPI_Irecv(in, 1, MPI_CHAR, peer, 0, WORLD, requests);
        for (int done = 0; !done; polls++)
            MPI_Test(requests, &done, IGNORE);
    }
}

OWN void probe_loop(void)
{
    NAMED;
    if (rank == late) {
        MPI_Send(out, 1, MPI_CHAR, peer, 0, WORLD);
    } else {
        for (int found = 0; !found; polls++)
            MPI_Iprobe(peer, 0, WORLD, &found, IGNORE);
        MPI_Recv(in, 1, MPI_CHAR, peer, 0, WORLD, IGNORE);
    }
}

OWN void send_early(void)
{
    NAMED;
    if (rank == late)
        MPI_Send(out, 1, MPI_CHAR, peer, 0, WORLD);
    else
        MPI_Irecv(in + 1, 1, MPI_CHAR, peer, 0, WORLD, requests + 1);
}

OWN void send_early_to_wildcard(void)
{
    NAMED;
    if (rank == late)
        MPI_Send(out, 1, MPI_CHAR, peer, 0, WORLD);
    else
        MPI_Irecv(in + 1, 1, MPI_CHAR, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, requests + 1);
}

/* Taking the first receive to end for the first message would show no wait. */
OWN void out_of_order(void)
{
    NAMED;
    if (rank == late) {
        MPI_Send(out, 1, MPI_CHAR, peer, 0, WORLD);
    } else {
        MPI_Irecv(in, 1, MPI_CHAR, peer, 0, WORLD, requests);
        MPI_Wait(requests, IGNORE);
        MPI_Wait(requests + 1, IGNORE);
    }
}

OWN void behind_wildcard(void)
{
    NAMED;
    if (rank == late) {
        MPI_Send(out, 1, MPI_CHAR, peer, 0, WORLD);
    } else {
        MPI_Recv(in, 1, MPI_CHAR, peer, 0, WORLD, IGNORE);
        MPI_Wait(requests + 1, IGNORE);
    }
}

OWN void cancel_one(void)
{
    NAMED;
    if (rank == waiter) {
        MPI_Irecv(in, 1, MPI_CHAR, peer, 0, WORLD, requests);
        MPI_Cancel(requests);
        MPI_Wait(requests, IGNORE);
    }
    line_up();
}

OWN void after_cancel(void)
{
    NAMED;
    if (rank == late)
        MPI_Send(out, 1, MPI_CHAR, peer, 0, WORLD);
    else
        MPI_Recv(in, 1, MPI_CHAR, peer, 0, WORLD, IGNORE);
}

OWN void free_one(void)
{
    NAMED;
    send_early();
    if (rank == waiter)
        MPI_Request_free(requests + 1);
}

OWN void after_free(void)
{
    NAMED;
    if (rank == late)
        MPI_Send(out, 1, MPI_CHAR, peer, 0, WORLD);
    else
        MPI_Recv(in, 1, MPI_CHAR, peer, 0, WORLD, IGNORE);
}

OWN void nonblocking_collective(void)
{
    NAMED;
    MPI_Iallreduce(out, in, 1, MPI_INT, MPI_BOR, WORLD, requests);
    MPI_Wait(requests, IGNORE);
}

OWN void fence(void)
{
    NAMED;
    MPI_Win_fence(0, window);
}

OWN void duplicate(void)
{
    NAMED;
    MPI_Comm copy;

    MPI_Comm_dup(WORLD, &copy);
    MPI_Comm_free(&copy);
}

/* Runs in a second thread, while the first has its own traffic. */
OWN void in_thread(void)
{
    NAMED;
    if (rank == late)
        MPI_Send(out, 1, MPI_CHAR, peer, 0, WORLD);
    else
        MPI_Recv(in, 1, MPI_CHAR, peer, 0, WORLD, IGNORE);
}

OWN void chain(void)
{
    NAMED;
    int step = late < waiter ? 1 : -1;

    if (rank != late)
        MPI_Recv(in, 1, MPI_CHAR, rank - step, 0, WORLD, IGNORE);
    if (rank != waiter)
        MPI_Send(out, 1, MPI_CHAR, rank + step, 0, WORLD);
}

/* The middle rank waits as a sender. */
OWN void mixed_chain(void)
{
    NAMED;
    if (rank == late)
        MPI_Recv(in, 1, MPI_CHAR, 1, 0, WORLD, IGNORE);
    if (rank == 1) {
        MPI_Ssend(out, 1, MPI_CHAR, late, 0, WORLD);
        MPI_Send(out, 1, MPI_CHAR, waiter, 0, WORLD);
    }
    if (rank == waiter)
        MPI_Recv(in, 1, MPI_CHAR, MPI_ANY_SOURCE, 0, WORLD, IGNORE);
}

OWN void reordered(void)
{
    NAMED;
    MPI_Bcast(in, 1, MPI_CHAR, size - 1 - late, reversed);
}

/* The middle rank is in no communicator with the others. */
OWN void subset(void)
{
    NAMED;
    MPI_Barrier(ends);
}

OWN void inter_message(void)
{
    NAMED;
    if (rank == late)
        MPI_Send(out, 1, MPI_CHAR, 0, 0, between);
    if (rank == waiter)
        MPI_Recv(in, 1, MPI_CHAR, 0, 0, between, IGNORE);
}

OWN void inter_collective(void)
{
    NAMED;
    MPI_Allreduce(out, in, 1, MPI_INT, MPI_BOR, between);
}

/* Only the middle rank has the late one as a neighbour. */
OWN void neighbours(void)
{
    NAMED;
    MPI_Neighbor_allgather(out, 1, MPI_CHAR, in, 1, MPI_CHAR, row);
}

#define PATTERN(function) .name = #function, .run = function

static const struct pattern {
    const char *name;
    void (*run)(void);
    void (*prepare)(void); /* Before the delay. */
} patterns[] = {
    {PATTERN(receive)},
    {PATTERN(synchronous_send)},
    {PATTERN(large_send)},
    {PATTERN(small_send)},
    {PATTERN(allreduce)},
    {PATTERN(broadcast)},
    {PATTERN(reduce)},
    {PATTERN(early_broadcast)},
    {PATTERN(exchange)},
    {PATTERN(nonblocking)},
    {PATTERN(nonblocking_send)},
    {PATTERN(persistent)},
    {PATTERN(probe)},
    {PATTERN(matched_probe)},
    {PATTERN(test_loop)},
    {PATTERN(probe_loop)},
    {PATTERN(out_of_order), .prepare = send_early},
    {PATTERN(behind_wildcard), .prepare = send_early_to_wildcard},
    {PATTERN(after_cancel), .prepare = cancel_one},
    {PATTERN(after_free), .prepare = free_one},
    {PATTERN(nonblocking_collective)},
    {PATTERN(fence)},
    {PATTERN(duplicate)},
    {PATTERN(in_thread)},
    {PATTERN(chain)},
    {PATTERN(mixed_chain)},
    {PATTERN(reordered)},
    {PATTERN(subset)},
    {PATTERN(inter_message)},
    {PATTERN(inter_collective)},
    {PATTERN(neighbours)},
    {.name = NULL},
};
