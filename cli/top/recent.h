/* One file's rows, with a memory of how its totals grew in the last seconds. */
#pragma once

#include "cli/profile/rows.h"
#include "shared/store/reader.h"

#define RECENT_AMOUNTS_MAX 4
/* Updates come a little early or late, which must not make the window one update longer. */
#define RECENT_WINDOW_SHARE_MIN 0.9

/* What a row of totals held before an update. */
struct change {
    uint32_t table;
    uint32_t index;
    uint64_t amounts[RECENT_AMOUNTS_MAX];
};

/* From one update with totals to the next. */
struct step {
    uint64_t start_ns;
    ARRAY(struct change) changes;
};

struct recent {
    struct rows rows;
    struct text_pool *texts;
    uint64_t window_ns;
    ARRAY(struct step) steps; /* Those in the window, the oldest first. */
    struct step open_step;
    uint64_t job_start_ns; /* As the last update told it. */
    uint64_t totals_ns;    /* When the last step ended. */
    bool has_new_totals;
    struct map mpi_threads; /* The ids of those that have ever called MPI. */
};

enum reach {
    REACH_NOTHING,
    REACH_WINDOW,
    REACH_WHOLE_RUN,
};

void recent_init(struct recent *recent, struct text_pool *texts, uint64_t window_ns);
void recent_finish(struct recent *recent);

/* A store_visitor. */
void recent_visit(void *context, const struct store_frame *frame);

/* Returns when, on the file's clock, the totals of that reach begin. They end at totals_ns. */
uint64_t recent_start_ns(const struct recent *recent, enum reach reach);

/*
 * Copies the tasks, their positions, the totals of calls, samples, the scheduler and GPUs within
 * that reach, and only the definitions that these need. The copy is for linking, and has no keys.
 */
void recent_slice(const struct recent *recent, enum reach reach, struct rows *slice);
