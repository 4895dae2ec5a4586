/* The names of counters, and how each can be counted here. shared/meter/papi.h explains these. */
#pragma once

#include "shared/meter/papi.h"

bool catalog_define(const char *text, struct counter_definition *definition);
void catalog_list(counter_visitor *visit, void *context);
int catalog_preset_code(const char *name);
const char *catalog_preset_name(int code);

/* The job's C library starts threads, so this namespace's has not set up its tables for them. */
void catalog_adopt_thread(void);
