/* One host's monotonic clock, and its place on the job's axis. docs/clocks.md has the method. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "shared/util/array.h"

/* What a clock's place goes by. */
enum clock_basis {
    BASIS_WALL_CLOCK,
    BASIS_LAUNCH,    /* Its wall clock is far off: see launch.h. */
    BASIS_ONE_WAY,   /* Messages bound it on one side, or only against hosts that are adrift. */
    BASIS_MESSAGES,  /* They bound it on both sides, so it has an uncertainty. */
    BASIS_REFERENCE, /* The others are set by it. */
};

/* Its local time counts from the start of its earliest file. */
struct clock {
    uint32_t host;
    bool has_ranks;
    uint64_t length_ns;
    uint32_t piece_count; /* Pieces of equal length, which are each straight. */

    uint64_t realtime_ns; /* The wall clock at local time 0, or 0 if unknown. */
    double wall_drift;    /* By how much the wall clock runs faster, apart from its steps. */
    uint64_t step_count;
    double stepped_ns; /* Their sum. */

    uint64_t delay_ns; /* From the job's start to local time 0. */
    double *bends_ns;  /* Added to that at each end of a piece, starting with 0; or null. */
    enum clock_basis basis;
    double uncertainty_ns; /* Against the reference. */
};

static inline double clock_piece_ns(const struct clock *clock)
{
    return (double)clock->length_ns / clock->piece_count;
}

/* Returns the piece that a local time is in, and how far through it, from 0 to 1. */
static inline uint32_t clock_find_piece(const struct clock *clock, double local_ns, double *share)
{
    double place = local_ns / clock_piece_ns(clock);
    uint32_t piece = place < clock->piece_count ? (uint32_t)place : clock->piece_count - 1;

    *share = place < clock->piece_count ? place - piece : 1;
    return piece;
}

/* Interpolates values that are given at the ends of the pieces. */
static inline double clock_interpolate(const struct clock *clock, const double *values,
                                       double local_ns)
{
    double share;
    uint32_t piece = clock_find_piece(clock, local_ns, &share);

    return values[piece] + (values[piece + 1] - values[piece]) * share;
}

/* Converts a local time to the job's. A later one is never earlier. */
uint64_t clock_job_ns(const struct clock *clock, uint64_t local_ns);
