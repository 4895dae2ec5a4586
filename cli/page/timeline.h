/* The data of the page's timeline, which assets/timeline.js draws. */
#pragma once

#include "cli/page/timeline/chart.h"

/*
 * Completes a chart that has its waits, in one pass over the timeline. Returns one JSON value of at
 * most 5.5 MB, allocated, which is safe inside a script element.
 */
char *page_timeline_make(struct chart *chart);
