/* Looks in CUPTI's variables for a tool's buffer callbacks, of which no function of CUPTI tells. */
#pragma once

#include <stdbool.h>

/* `function` is one of CUPTI's. It may find other pointers to code, once CUPTI has been used. */
bool registry_may_have_callbacks(const void *function);
