/* A chart as JSON, with the sentences that say what it leaves out. */
#pragma once

#include "cli/page/timeline/chart.h"

/* Returns allocated text, which is safe inside a script element. */
char *chart_describe(struct chart *chart);
