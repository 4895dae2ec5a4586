/* The collector's log, which no peer can flood. */
#pragma once

#include "shared/util/macros.h"

/* As log_line(), from any thread. Past a few lines a second, it only counts them. */
void collector_log(const char *format, ...) PRINTF_LIKE(1);
