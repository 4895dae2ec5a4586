/* Remembers what each request is for, until it is completed or freed. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "agent/mpi/wrappers/call.h"

struct request {
    union {
        struct communicator *communicator; /* A reference. */
        struct request *next_spare;
    };
    uint64_t key; /* Of its handle. */
    union {
        uint64_t bytes;   /* What a persistent send sends on each start. */
        MPI_Comm created; /* The handle that its communicator is to have. */
    };
    struct posting *posting; /* Of an active receive. */
    uint32_t ticket;         /* Of an active send or collective. */
    uint32_t number;         /* Of the message that a matched receive is getting. */
    int peer;                /* As the job gave it, so it may be MPI_ANY_SOURCE. */
    int tag;                 /* Likewise. */
    unsigned references;     /* One for the table, and one for each call that is working on it. */
    bool receives;
    bool creates; /* It is making its communicator. */
    bool persistent;
    bool active;
    bool cancelled; /* The job has asked for it, which need not succeed. Under the world's lock. */
};

void request_send(struct call *call, MPI_Request handle, int peer, int tag);
void request_receive(struct call *call, MPI_Request handle, int peer, int tag);
void request_claimed(struct call *call, MPI_Request handle);
void request_persistent_send(struct call *call, MPI_Request handle, int peer, int tag,
                             MPI_Count count, MPI_Datatype type);
void request_persistent_receive(struct call *call, MPI_Request handle, int peer, int tag);
void request_duplicate(struct call *call, MPI_Request handle, MPI_Comm created);
/* For a collective, or a request whose end needs no report. */
void request_other(struct call *call, MPI_Request handle);

void request_cancelled(MPI_Request handle);
void request_found_done(MPI_Request handle);

/* For a request that `creates`, once it is complete. */
void request_deliver(struct request *request);

/* The rest need the world's lock. */

/* Returns a reference, or null. */
struct request *request_find(MPI_Request handle);
void request_release(struct request *request);

/* Drops the requests that no call is working on. */
void requests_forget(void);

/* Follows a request that MPI has given another handle, or MPI_REQUEST_NULL. */
void request_move(struct request *request, MPI_Request handle);
