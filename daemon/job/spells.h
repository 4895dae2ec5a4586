/* Joins the spells in which threads ran, waited or slept with the measured calls that were open. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "proto/perfd.pb-c.h"
#include "shared/util/array.h"

struct recorder;
struct thread;

/* perfd.v1.SchedTotal explains the fields. */
struct spell {
    uint64_t start_ns;
    uint64_t end_ns;
    uint32_t subject;
    uint8_t state;
    bool preempts;
    bool migrates;
};

/* Spells with one row of totals that follow each other closely, and become one timeline entry. */
struct spell_run {
    Perfd__V1__SchedTotal *total;
    uint64_t start_ns;
    uint64_t end_ns; /* 0 while it is empty. */
    uint64_t time_ns;
    uint32_t preemptions;
    uint32_t migrations;
};

#define SPELL_RUN_COUNT 8

struct thread_spells {
    ARRAY(struct spell) pending;
    size_t merged_count;
    struct spell_run runs[SPELL_RUN_COUNT];
    size_t next_run;
};

/* Holds a spell until its thread's ring has been drained past it. They must come in order. */
void spells_add(struct thread *thread, const struct spell *spell);

/* Off its CPU a thread stays in one path, and the middle is safe from any error of the clocks. */
static inline uint64_t spells_next_ns(const struct thread_spells *spells)
{
    if (!spells || spells->merged_count == spells->pending.count)
        return UINT64_MAX;

    const struct spell *spell = &spells->pending.items[spells->merged_count];
    return spell->start_ns + (spell->end_ns - spell->start_ns) / 2;
}

/* Credits the spells up to this time to the path that the thread is in now. */
void spells_merge_until(struct thread *thread, uint64_t time_ns);
void spells_finish_thread(struct thread *thread);

/* Hands the runs so far to the timeline. */
void spells_flush(struct recorder *recorder);
