/* A cell as JSON, which CSV also uses for what is not text. */
#pragma once

#include "cli/render/table.h"

/* Returns an allocated string of ASCII. */
char *json_spell_cell(enum column_type type, const struct cell *cell);
