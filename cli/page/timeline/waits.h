/* Fills a chart with the waits and messages that the wait analysis finds. */
#pragma once

#include "cli/page/timeline/chart.h"

/* As analysis_run(). The analysis is of the whole run, whatever the chart's window. */
int chart_analyse(struct chart *chart, bool wants_critical_path, struct analysis *analysis,
                  struct error *error);
