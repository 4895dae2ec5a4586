/*
 * A thread's time between two MPI calls, by place. Measured calls give their part exactly. The rest
 * goes by samples: a long burst by its own, and a short one by all those that the thread has had
 * between the same two call sites.
 */
#pragma once

#include "cli/analysis/blame.h"
#include "cli/analysis/places.h"

#define HABIT_PLACES 8

struct burst_sample {
    uint64_t time_ns;
    uint32_t stack;
    bool is_unmeasured; /* It was taken outside every measured call. */
};

struct burst_part {
    uint32_t place; /* 0 for time outside every measured call. */
    uint64_t time_ns;
};

/* What samples have told of one pair of call sites. */
struct habit {
    uint32_t call_place; /* The whole stack of the second, or 0. */
    uint32_t total;
    uint64_t bursts;
    uint64_t silent_bursts; /* Those that began or ended with a silence. */
    struct {
        uint32_t place;
        uint32_t count;
    } places[HABIT_PLACES];
};

/* What all threads' bursts share. */
struct burst_context {
    struct places *places;
    struct blame *blame;
    uint64_t period_ns; /* Between samples; 0 if there are none. */
};

struct burst {
    uint32_t thread;
    uint64_t start_ns;
    ARRAY(struct burst_part) parts;
    uint64_t sites; /* The ids of the paths of the last two calls. */
    ARRAY(struct burst_sample) samples;
    size_t used_samples;
    struct map habits;
};

void burst_finish(struct burst *burst);

void burst_add_sample(struct burst *burst, struct burst_sample sample);
void burst_add_time(struct burst *burst, uint32_t place, uint64_t time_ns);
/* Takes back time that was added at this place. */
void burst_shorten(struct burst *burst, uint32_t place, uint64_t time_ns);
/* Starts a new burst, and forgets the old one if it was not reported. */
void burst_restart(struct burst *burst, uint64_t time_ns);

/* Reports the burst, which ends at a call. With no call, `call` is null. */
void burst_report(struct burst *burst, const struct burst_context *context, uint32_t call_id,
                  const struct path_place *call, uint64_t end_ns);

/* The best that is known of where the call that followed the burst was made. */
uint32_t burst_place_call(struct burst *burst, const struct burst_context *context,
                          const struct path_place *call, uint64_t end_ns);
