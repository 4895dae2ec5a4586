/*
 * Compresses, numbers and stores parcels on a thread of its own, so that a slow disk never stalls
 * draining. Past the size limit, or once a write has failed, it holds back the timeline and keeps
 * only its newest part.
 */
#pragma once

#include "daemon/record/parcel.h"
#include "daemon/sinks/sink.h"

struct outbox;

struct outbox_status {
    uint64_t sent; /* Parcels, of which the first `done` have been dealt with. */
    uint64_t done;
    bool holding;        /* The timeline is being held back. */
    uint64_t cut_ns;     /* As perfd.v1.Node.timeline_cut_ns. */
    uint64_t resumed_ns; /* As perfd.v1.Node.timeline_resumed_ns. */
    bool lacks_rows;     /* Rows were lost, and no checkpoint has been stored since. */
    uint64_t troubles;   /* How often `trouble` was set. */
    struct error trouble;
};

/* Takes over the sink. */
struct outbox *outbox_create(struct sink *sink, uint64_t max_bytes);
/* Stores what is queued, and closes the sink. */
void outbox_destroy(struct outbox *outbox);

/* Takes over the parcel. The caller keeps the queue bounded, by asking outbox_has_room() first. */
void outbox_send(struct outbox *outbox, struct parcel *parcel);
/* So many bytes may come at once, which is no sign of a slow sink. Room stays for the largest. */
void outbox_expect_burst(struct outbox *outbox, size_t bytes);
/* Totals find room for longer than the timeline does. */
bool outbox_has_room(struct outbox *outbox, enum frame_kind kind);

/* While it is on, what is sent is urgent, and is followed by the timeline that was held back. */
void outbox_set_urgent(struct outbox *outbox, bool urgent);

/* Waits until at most this many bytes are queued or being written. */
void outbox_wait(struct outbox *outbox, size_t bytes);

void outbox_read_status(struct outbox *outbox, struct outbox_status *status);
/* Returns a timeline parcel that has been stored or given up, or null. The caller destroys it. */
struct parcel *outbox_take_receipt(struct outbox *outbox);
