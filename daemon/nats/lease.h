/*
 * Who owns a recording. It belongs to the first folder that claims it, and of that folder's
 * collectors to the one that keeps renewing its entry. No two clocks are compared.
 */
#pragma once

#include "daemon/nats/bus.h"
#include "daemon/nats/wire.h"

struct lease_holder {
    char folder[WIRE_ID_SIZE];
    char collector[WIRE_ID_SIZE];
};

/* All zeros is one that is not held. */
struct lease {
    bool is_held;
    uint64_t revision; /* Of the entry, as last seen or written. */
    uint64_t since_ns; /* When it first was. */
    uint64_t next_look_ns;
    bool is_deserted; /* It is another folder's, whose collector has stopped renewing it. */
};

/*
 * Takes or renews it if it is time to, and sets is_held. A recording that is nobody's is left to
 * the others for `patience_ns`. After a failure, the lease may not be relied on.
 */
int lease_pursue(struct lease *lease, struct bus *bus, const char *id,
                 const struct lease_holder *holder, uint64_t patience_ns, struct error *error);

/* The recording stays the folder's. */
int lease_release(struct lease *lease, struct bus *bus, const char *id,
                  const struct lease_holder *holder, struct error *error);
