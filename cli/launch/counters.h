/* Checks --counters before the job starts, and tells the agents what to read. */
#pragma once

#include "cli/options/options.h"
#include "shared/meter/papi.h"
#include "shared/util/error.h"

/* Loads papi.so, which stays loaded. Returns null, with the reason, if it cannot. */
const struct papi_module *counters_load_module(struct error *error);

/*
 * Defines each of options->counters, whose `event` is so far the text as it was given. It fails
 * for a name that no machine has. A counter that only this one lacks gets COUNTER_LACKING.
 */
int counters_check(struct daemon_options *options, struct error *error);
/* After that: fails if --require names the counters, and one is lacking. */
int counters_check_required(const struct options *options, struct error *error);

/* Sets AGENT_METERS_VARIABLE, from the counters and the plugins. */
void counters_export(const struct daemon_options *options);
