/* What slices are called. Each label is stored once. */
#pragma once

#include "cli/profile/profile.h"
#include "shared/util/text.h"

/* The script's list is in the same order. */
enum label_kind {
    LABEL_OTHER,
    LABEL_CODE,
    LABEL_MPI,
    LABEL_WAIT,    /* A slice's value is the rank that caused it, plus 1. */
    LABEL_RUNNING, /* The CPU, plus 1. */
    LABEL_RUNNABLE,
    LABEL_BLOCKED,
    LABEL_KERNEL,   /* The time since its launch, plus 1. */
    LABEL_TRANSFER, /* Bytes. */
    LABEL_MARK,
    LABEL_GAP,
};

/* Strings are compared by their addresses. */
struct label {
    enum label_kind kind;
    const char *text;
    const char *note; /* A wait's cause, a thief, a unit, or the place of a launch; or null. */
};

/* All zeros is an empty list. */
struct labels {
    ARRAY(struct label) all;
    struct map indexes;
    size_t size_bytes;
    bool is_full;
};

/* Once they would take too much of a page, new ones are "(other)". */
uint32_t labels_find(struct labels *labels, struct label label);
void labels_finish(struct labels *labels);

/* Returns a name as the page has it, allocated. */
char *labels_shorten(const char *text);
