/* The exporter's entry: in folder.c, or in absent.c for a build without the library. */
#pragma once

#include "cli/export/export.h"

int otf2_write(struct export *export, struct error *error);

/* Returns the library's version, or else null and the remedy. */
const char *otf2_version(struct error *error);
