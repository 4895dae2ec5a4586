/*
 * What papi.so offers. It needs nothing of the agent's core, so that the core can load it into a
 * namespace of its own, and the command line can load it to check and list names.
 */
#pragma once

#include "shared/meter/meter.h"
#include "shared/segment/counters.h"

#define PAPI_MODULE_FILE "papi.so"
#define PAPI_MODULE_SYMBOL "perfd_papi_module"

struct counter_entry {
    const char *name;
    const char *description;
};

typedef void counter_visitor(void *context, const struct counter_entry *entry);

struct papi_module {
    struct meter_type meter; /* Its arguments are a list as for --counters. */

    /* Defines EVENT or ALIAS=EVENT. Returns false, with a reason, if no machine has that name. */
    bool (*define)(const char *text, struct counter_definition *definition);
    /* Visits the names that are known for this processor, whether or not they can be counted. */
    void (*list)(counter_visitor *visit, void *context);
    /* Between a preset's name and PAPI's code for it. They return 0 and null if there is none. */
    int (*preset_code)(const char *name);
    const char *(*preset_name)(int code);
    int version[2]; /* Of PAPI: major and minor. */
};
