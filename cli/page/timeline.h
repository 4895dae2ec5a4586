/* The data of the page's timeline, which assets/timeline.js draws. */
#pragma once

#include <stdio.h>

#include "cli/render/progress.h"
#include "cli/views/query.h"

/*
 * Writes one JSON value of at most 5.5 MB, which is safe inside a script element. It obeys the
 * query's ranks and window, and takes a pass over the timeline besides those of the wait analysis.
 */
void page_timeline_write(struct profile *profile, const struct query *query,
                         struct progress *progress, FILE *stream);
