/* Fills a chart with the waits and messages that the wait analysis finds. */
#pragma once

#include "cli/page/timeline/chart.h"

void chart_analyse(struct chart *chart);
