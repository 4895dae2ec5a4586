/* A cell as JSON, which CSV also uses for what is not text. */
#pragma once

#include <jansson.h>

#include "cli/render/table.h"

/* In ASCII no control character reaches a terminal. 15 digits hold nanoseconds for 11 days. */
#define JSON_SPELLING (JSON_ENCODE_ANY | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15))

/* Returns a new reference. */
json_t *json_make_cell(enum column_type type, const struct cell *cell);

/* Returns an allocated string of ASCII. */
char *json_spell_cell(enum column_type type, const struct cell *cell);
