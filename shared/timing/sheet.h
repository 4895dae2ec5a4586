/*
 * One process's timers, as GPTL's files show them. libgptl fills a sheet from its spans, and
 * `perfd export` from a recording.
 */
#pragma once

#include <stdio.h>

#include "shared/segment/tally.h"
#include "shared/timing/options.h"
#include "shared/util/array.h"
#include "shared/util/map.h"

#define TIMING_ROOT UINT32_MAX /* In place of a row: outside all timers. */

/* All zeros is a timer that has never run. */
struct timing_figures {
    bool is_on;
    bool has_extremes;
    uint64_t calls;
    uint64_t recursions;
    double wall_s;
    double min_s;
    double max_s;
    double user_s;
    double system_s;
    double bytes;
    double estimated_cost_s;
    double measured_cost_s;
    double counts[COUNTERS_MAX];
};

struct timing_parent {
    uint32_t row;
    uint64_t count;
};

struct timing_row {
    char *name;
    struct timing_figures figures;
    ARRAY(struct timing_parent) parents; /* In order of first use. */
};

struct timing_thread {
    ARRAY(struct timing_row) rows; /* In order of first use. */
    struct map indexes;            /* From a name to its row plus 1. */
};

/* All zeros is an empty one. */
struct timing_sheet {
    ARRAY(struct timing_thread) threads;
};

void timing_figures_add(struct timing_figures *figures, const struct timing_figures *other);
/* Adds one of a timer's further sums. Parents are not among its figures. */
void timing_figures_add_sum(struct timing_figures *figures, enum timer_sum_kind kind, uint32_t key,
                            double value);

/* Returns the row of that name, after adding it if it is new. Adding one moves the others. */
struct timing_row *timing_sheet_put(struct timing_sheet *sheet, uint32_t thread, const char *name);
/* Returns null if there is none. */
const struct timing_row *timing_thread_find(const struct timing_thread *thread, const char *name);

/* Counts starts of a timer inside another. A parent that is null or unknown is the root. */
void timing_sheet_add_parent(struct timing_sheet *sheet, uint32_t thread, const char *name,
                             const char *parent, uint64_t count);
void timing_sheet_finish(struct timing_sheet *sheet);

/* Writes what GPTLpr does. */
void timing_print_threads(const struct timing_sheet *sheet, const struct timing_options *options,
                          FILE *stream);

/* Writes a name, in quotes if those are wanted, and fills `width` with blanks. */
void timing_print_name(const char *name, size_t width, const struct timing_options *options,
                       FILE *stream);

/* A count that was kept as a double, and may have been damaged. */
static inline uint64_t timing_count_of(double value)
{
    return value > 0 && value < 0x1p63 ? (uint64_t)value : 0;
}
