/* Fills a chart with all but the waits and messages, in one pass over the timeline. */
#pragma once

#include "cli/page/timeline/chart.h"

void chart_fill(struct chart *chart);
