/* The recording that a verb reads when none is named: the newest in the working folder. */
#pragma once

#include "shared/util/error.h"

/* Both return a name, allocated, or null if there is no recording. */
char *newest_find(void);
char *newest_unless_given(const char *given, struct error *error);
