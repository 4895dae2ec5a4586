/* The process's meters: PAPI's, and the plugins that are read at each enter and leave. */
#pragma once

#include <stdbool.h>

#include "agent/attributes.h"
#include "shared/meter/meter.h"

#define METERS_MAX 17

/* One thread's use of them. */
struct meter_states {
    void *states[METERS_MAX]; /* Null for one that this thread does not read. */
};

struct meter_counters {
    uint32_t count;
    uint32_t names[READ_COUNTERS_MAX];
};

/* It does not change once meters_open() has succeeded. */
extern AGENT_HIDDEN struct meter_counters meter_counters;

/* Keeps a copy of the value of AGENT_METERS_VARIABLE, which may be null. It loads nothing. */
void meters_configure(const char *text);
bool meters_are_wanted(void);

/*
 * Loads and starts the meters if nobody has, and opens them for this thread. Returns false if it
 * has nothing to read. Unlike the rest of the agent it may call malloc, through the loader.
 */
bool meters_open(struct meter_states *thread);
void meters_close(struct meter_states *thread);

/* Stores every counter's total, or NAN. Returns a bit for each that is an estimate. */
uint32_t meters_read(struct meter_states *thread, double *values);

void meters_forget_parent(void);
