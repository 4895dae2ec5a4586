/* Messages that are hard to pair. No two of a channel have the same size. */
#include "mpi_scenario.h"

#include <pthread.h>
#include <time.h>

#define ROUNDS 30
#define BATCH 12
#define ROOM 512
#define THREADS 3
#define THREAD_MESSAGES 200

static int draw(int choices)
{
    static unsigned seed = 1;

    return rand_r(&seed) % choices;
}

enum receive_kind {
    EXACT,
    ANY_SOURCE,
    ANY_TAG,
    PERSISTENT,
    CANCELLED,
    BLOCKING,
    PROBED,
    MATCHED,
    MATCHED_NONBLOCKING,
    RECEIVE_KINDS,
};

/* Whatever its kind, it takes the oldest message that no earlier receive has taken. */
static void post(enum receive_kind kind, char *room, int tag, MPI_Request *request)
{
    MPI_Message message;

    *request = MPI_REQUEST_NULL;
    if (kind == CANCELLED) {
        MPI_Irecv(room, ROOM, MPI_CHAR, MPI_ANY_SOURCE, 99, WORLD, request);
        MPI_Cancel(request);
        MPI_Wait(request, MPI_STATUS_IGNORE);
    }
    if (kind == PROBED)
        MPI_Probe(1, MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE);
    if (kind == MATCHED || kind == MATCHED_NONBLOCKING)
        MPI_Mprobe(MPI_ANY_SOURCE, tag, WORLD, &message, MPI_STATUS_IGNORE);

    if (kind == MATCHED) {
        MPI_Mrecv(room, ROOM, MPI_CHAR, &message, MPI_STATUS_IGNORE);
    } else if (kind == MATCHED_NONBLOCKING) {
        MPI_Imrecv(room, ROOM, MPI_CHAR, &message, request);
    } else if (kind == BLOCKING || kind == PROBED) {
        MPI_Recv(room, ROOM, MPI_CHAR, 1, tag, WORLD, MPI_STATUS_IGNORE);
    } else if (kind == PERSISTENT) {
        MPI_Recv_init(room, ROOM, MPI_CHAR, 1, tag, WORLD, request);
        MPI_Start(request);
    } else {
        MPI_Irecv(room, ROOM, MPI_CHAR, kind == ANY_SOURCE ? MPI_ANY_SOURCE : 1,
                  kind == ANY_TAG ? MPI_ANY_TAG : tag, WORLD, request);
    }
}

static void complete_at_random(MPI_Request *requests)
{
    for (int left = BATCH; left > 0; left--) {
        MPI_Request *request = &requests[draw(left)];

        MPI_Wait(request, MPI_STATUS_IGNORE);
        if (*request != MPI_REQUEST_NULL)
            MPI_Request_free(request);
        *request = requests[left - 1];
    }
}

static void shuffle(int kinds)
{
    MPI_Request requests[BATCH];

    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < BATCH; i++) {
            int bytes = 1 + round * BATCH + i;
            int tag = bytes * bytes / 7 % 2;

            if (rank == 1)
                MPI_Send(out, bytes, MPI_CHAR, 0, tag, WORLD);
            else
                post(draw(kinds), in + i * ROOM, tag, &requests[i]);
        }
        if (rank == 0)
            complete_at_random(requests);
    }
}

static void exact(void)
{
    shuffle(EXACT + 1);
}

static void wildcards(void)
{
    shuffle(PROBED + 1);
}

static void matched(void)
{
    shuffle(RECEIVE_KINDS);
}

static void *exchange(void *argument)
{
    int tag = *(int *)argument;
    char room[ROOM];
    MPI_Request requests[THREAD_MESSAGES];

    for (int i = 0; i < THREAD_MESSAGES; i++)
        MPI_Isend(out, i + 1, MPI_CHAR, 1 - rank, tag, WORLD, &requests[i]);
    for (int i = 0; i < THREAD_MESSAGES; i++)
        MPI_Recv(room, ROOM, MPI_CHAR, MPI_ANY_SOURCE, tag, WORLD, MPI_STATUS_IGNORE);
    MPI_Waitall(THREAD_MESSAGES, requests, MPI_STATUSES_IGNORE);
    return NULL;
}

static void threads(void)
{
    pthread_t ids[THREADS];
    int tags[THREADS];

    for (int i = 0; i < THREADS; i++) {
        tags[i] = i;
        CHECK(pthread_create(&ids[i], NULL, exchange, &tags[i]) == 0);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(ids[i], NULL);
}

/* The ranks' steps end at the same moments, whatever else the machine does. */
static void balanced(void)
{
    struct timespec end;

    clock_gettime(CLOCK_MONOTONIC, &end);
    MPI_Bcast(&end, sizeof(end), MPI_BYTE, 0, WORLD);
    for (int step = 0; step < 2; step++) {
        end.tv_sec++;
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &end, NULL);
        MPI_Sendrecv(out, 8, MPI_CHAR, 1 - rank, 0, in, 8, MPI_CHAR, 1 - rank, 0, WORLD,
                     MPI_STATUS_IGNORE);
        MPI_Barrier(WORLD);
    }
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"exact", exact},     {"wildcards", wildcards}, {"matched", matched},
        {"threads", threads}, {"balanced", balanced},   {NULL, NULL},
    };

    thread_level = MPI_THREAD_MULTIPLE;
    return run_scenario(argc, argv, scenarios);
}
