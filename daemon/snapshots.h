/* When the totals are written, and which of them. */
#pragma once

#include "daemon/recorder.h"

struct snapshots {
    struct recorder *recorder;
    uint64_t last_ns;
    uint64_t totals_ns;
    uint64_t checkpoint_ns;
    uint64_t troubles;
    unsigned postponements;
    Perfd__V1__Clock *clock;       /* The latest. */
    Perfd__V1__Clock last_reading; /* It may not have been written. */
};

void snapshots_init(struct snapshots *snapshots, struct recorder *recorder);

/* Call each of these right after a drain. */
void snapshots_write_if_due(struct snapshots *snapshots);
/* `urgent` means that the daemon may soon be killed. Returns a count for snapshots_stored(). */
uint64_t snapshots_write_now(struct snapshots *snapshots, bool urgent);
/* Finishes the recording, and waits until it is stored. */
void snapshots_write_last(struct snapshots *snapshots);

bool snapshots_stored(struct snapshots *snapshots, uint64_t count);
