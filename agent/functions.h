/* Naming a function by its module and offset, which outlast the address. */
#pragma once

#include <stdint.h>

#include "agent/attributes.h"

uint32_t function_name(uintptr_t address);
uint32_t function_name_from_text(const char *text);

/* A new one starts at each dlclose. */
extern AGENT_HIDDEN _Atomic uint64_t functions_era;
