/*
 * The one way to report errors. A function returns 0 or a negative errno, and where the number is
 * not enough it also fills a struct error. The caller that knows the context logs it, once.
 */
#pragma once

#include "shared/util/macros.h"

struct error {
    char text[1024]; /* The thing, the cause and the remedy, in one line. */
};

/* Returns -code, where code is a positive errno. */
int error_set(struct error *error, int code, const char *format, ...) PRINTF_LIKE(3);

/* Writes "perfd: TEXT" to standard error as one line, with control characters escaped. */
void log_line(const char *format, ...) PRINTF_LIKE(1);
