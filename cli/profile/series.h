/* Values over time, as the daemon read them: their totals, and their replay for a window. */
#pragma once

#include "cli/profile/replay.h"

void series_link(struct profile *profile, struct file *file, const struct rows *rows);

/* Adds one sum to another of the same kind, from any series. */
void series_sum_add(struct series_sum *sum, const struct series_sum *other);

/* Of a level, over time; NAN if it is not known. */
double series_sum_mean(const struct series_sum *sum);
/* Of an amount: its total over the time in which any of its series was recorded, or NAN. */
double series_sum_per_second(const struct series_sum *sum);

void series_read(const struct file *file, const Perfd__V1__SeriesChunk *chunk,
                 void (*take)(void *context, const struct timeline_reading *entry), void *context);

/*
 * Adds an entry to the profile's sums. `indexes` is kept between calls. An amount is spread evenly
 * over the time that it was read for.
 */
void series_replay(struct profile *profile, const struct window *window, struct map *indexes,
                   const struct timeline_reading *entry);
