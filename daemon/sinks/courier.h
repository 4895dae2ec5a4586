/* A thread that carries a spool's frames over a link, and tries again for as long as it must. */
#pragma once

#include "daemon/sinks/link.h"
#include "daemon/sinks/spool.h"

struct courier;

struct courier_status {
    struct link_receipt receipt; /* The latest. */
    uint64_t sent_bytes;         /* Of frames that have a receipt. */
    uint64_t failing_since_ns;   /* 0 while it works. */
    bool is_refused;
    bool has_left_hole; /* The other side has asked for frames that were no longer there. */
    struct error failure;
};

/* Takes over the spool, which must have its first frame. */
struct courier *courier_create(const struct net_options *options, const char *folder,
                               struct spool *spool);
/* It does not wait for a thread that is inside a call of its link. */
void courier_destroy(struct courier *courier);

/* Has it send what the spool holds now. */
void courier_wake(struct courier *courier);

/* The same, without a pause after a failure. Returns whether all has arrived by the deadline. */
bool courier_deliver(struct courier *courier, uint64_t deadline_ns);

void courier_read_status(struct courier *courier, struct courier_status *status);
