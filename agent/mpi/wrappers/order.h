/*
 * Numbers the messages of each channel (communicator, peer and tag) from 1, alike on both sides, so
 * that a reader can pair them even across a gap in the timeline. 0 stands for an unknown number.
 *
 * Receives take their messages in the order in which they were posted, but may be completed in any
 * other. So a receive's number is settled when it ends, or, if one that was posted before it may
 * still turn out to have taken from the same channel, when that one ends.
 *
 * All of these need the world's lock. Ranks and tags are as the job gave them, or got them.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "agent/mpi/wrappers/handles.h"

/* A receive that has been posted. */
struct posting {
    struct posting *previous; /* The queue is a circle. */
    struct posting *next;
    struct posting *next_ended;
    uint64_t serial; /* Its place among the communicator's postings. */
    int peer;
    int tag;
    uint32_t ticket;
    uint32_t number;
    bool is_unlinked; /* It has its number. */
    bool cancelling;
    bool ended; /* It stays only for its number, and belongs to the list of such. */
};

/* All zeros is an empty one. */
struct order {
    struct handles counts; /* Numbers in place of pointers. */
    struct handles queues; /* By peer and tag, wildcards included: the oldest with no number. */
    struct posting *first_ended;
    uint64_t last_serial;
    uint32_t wildcard_count; /* In the queues. */
    uint32_t ended_count;
    bool is_full; /* New channels are not counted. */
    bool is_lost; /* Some receive took a message, and its channel will never be known. */
};

void order_finish(struct order *order);

/* Names an operation from its start to its end, within this process. */
uint32_t order_new_ticket(void);

uint32_t order_number_send(struct order *order, int peer, int tag);

/* Returns null with no memory. */
struct posting *order_post(struct order *order, int peer, int tag);

/*
 * The receive has got a message from this peer. If that gives it no number yet, one is reported for
 * its ticket later. This and the next two take over the posting.
 */
uint32_t order_receive(struct order *order, struct posting *posting, int peer, int tag);
void order_cancel(struct order *order, struct posting *posting);
/* Its end will not be seen. */
void order_abandon(struct order *order, struct posting *posting);

/* For a receive that was never posted. Returns false if it must be, to get its number later. */
bool order_receive_now(struct order *order, int peer, int tag, uint32_t *number);

/* The number of the message that a probe has seen, and left where it was. */
uint32_t order_peek(struct order *order, int peer, int tag);
