/*
 * Turns calls into waits, and gives each wait to the code that made its cause late.
 *
 * Steps come in the order of their ends. They pass through a bounded queue, since a send may end
 * before the record of its receive is read.
 */
#pragma once

#include "cli/analysis/critical.h"
#include "cli/analysis/history.h"
#include "cli/analysis/matching.h"

enum step_kind {
    STEP_WORK, /* Part of a span outside MPI was spent at the place. */
    STEP_NEED, /* The call that follows could not end before this meeting. */
    STEP_CALL,
    STEP_LOST,    /* What the thread did until now is not known. */
    STEP_SETTLED, /* Ahead of its turn. */
};

struct step {
    enum step_kind kind;
    uint32_t thread;
    uint32_t place;
    struct span span;
    union {
        uint64_t work_ns;
        struct meeting *meeting; /* A reference. */
    };
    size_t next; /* The number of its thread's next step, or 0. */
};

struct blame;

/* `critical` may be null. */
struct blame *blame_create(struct matching *matching, struct critical *critical,
                           const struct analysis_request *request, struct analysis *analysis);
/* Settles the steps that are left. */
void blame_destroy(struct blame *blame);

/* Hints that the thread will soon have a step. */
void blame_prefetch(const struct blame *blame, uint32_t thread);
void blame_add(struct blame *blame, const struct step *step);
/* Settles what can be, once a call's steps have all been added. */
void blame_advance(struct blame *blame);
