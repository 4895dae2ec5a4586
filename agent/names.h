/*
 * The process's names: one id for each function, region, counter and module. The table takes no
 * lock, so it works in signal handlers and forked children. Past its caps, a name is NAME_OTHER.
 */
#pragma once

#include "agent/segment.h"

struct name_key {
    enum name_kind kind;
    uint32_t module;
    uint64_t value;
    const char *text;
    uint32_t text_length;    /* If it is not 0, the text needs no null byte. */
    const char *second_text; /* Stored after the first, and no part of a counter's identity. */
};

/* A forked child passes its parent's header, and keeps the parent's ids. */
bool names_start(struct segment *segment, struct segment_header *parent);

uint32_t names_intern(const struct name_key *key);

/* NAME_UNWRITTEN for an id that was never given out. */
enum name_kind names_kind(uint32_t name);

/* For an id that has a text. */
const char *names_text(uint32_t name);

/* Whether this is the region that --capture names. */
bool names_is_captured(uint32_t name);

struct segment_name *names_shared(uint32_t name);
