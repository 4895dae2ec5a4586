/* Data for the page's scripts. */
#pragma once

#include <jansson.h>

/* Frees the value. Returns its JSON, allocated, which is safe inside a script element. */
char *script_spell(json_t *value, size_t flags);
