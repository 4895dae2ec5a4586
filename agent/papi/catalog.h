/* The names of counters, and how each can be counted here. agent/papi/module.h explains these. */
#pragma once

#include "agent/papi/module.h"

bool catalog_define(const char *text, struct counter_definition *definition);
void catalog_list(counter_visitor *visit, void *context);
