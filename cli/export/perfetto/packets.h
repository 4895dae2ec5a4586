/*
 * The packets of a Perfetto trace. All are on one sequence, whose state is never cleared after the
 * first, so a name is interned once. Perfetto sorts them by time, and keeps the order of equal
 * ones.
 */
#pragma once

#include <stdio.h>

#include "cli/export/perfetto/schema.h"
#include "cli/export/wire.h"
#include "cli/profile/profile.h"

#define RECENT_TEXT_COUNT 1024

struct recent_text {
    const char *text;
    enum interned_table table;
    uint32_t iid;
};

struct packets {
    FILE *stream;
    uint64_t written_bytes;
    int failure;      /* The errno of the first write that failed. */
    struct wire wire; /* Whole packets that have not been written, and then the open one. */
    size_t packet;    /* Where the open one starts, and its content. */
    size_t content;
    struct wire interned; /* The entries that the open packet is the first to use. */
    struct map iids;      /* By table and subject. */
    uint32_t iid_counts[INTERNED_TABLE_END];
    struct recent_text recent_texts[RECENT_TEXT_COUNT];
};

void packets_init(struct packets *packets, FILE *stream);
/* Writes what is left. */
void packets_finish(struct packets *packets);

/* Opens a packet, and in it the message that is its content. Returns where its fields go. */
struct wire *packet_open(struct packets *packets, uint64_t time_ns, uint32_t content_field);
void packet_close(struct packets *packets);

/* Opens a packet with a TrackEvent. */
struct wire *packet_open_event(struct packets *packets, uint64_t time_ns, uint64_t track,
                               enum track_event_type type);

/* These add to the open event. Categories, names and keys are literals, or the profile's. */
void packet_name(struct packets *packets, const char *category, const char *name);
void packet_add_number(struct packets *packets, const char *key, uint64_t number);
void packet_add_text(struct packets *packets, const char *key, const char *text);

/* Returns an iid, for the open packet or later ones. */
uint32_t packet_intern_stack(struct packets *packets, const struct profile *profile,
                             uint32_t stack);

void packets_write_counter(struct packets *packets, uint64_t time_ns, uint64_t track, double value);
