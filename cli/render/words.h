/* Numbers and names, spelled for people. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "cli/render/table.h"

/* Returned by value, so that `words_bytes(n).text` can be an argument of printf. */
struct words {
    char text[40];
};

struct words words_count(uint64_t count);    /* 1,234,567 */
struct words words_number(double number);    /* -1,234,567 or 0.123457 */
struct words words_bytes(uint64_t bytes);    /* 1.18 MiB */
struct words words_seconds(double seconds);  /* 12.3 ms */
struct words words_time(uint64_t time_ns);   /* The same, from nanoseconds. */
struct words words_percent(double fraction); /* 4.5% */
/* "+30.0%", "-4.5%", or "new" if there was nothing before. */
struct words words_change(double old, double new);

static inline const char *words_plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

/* Counts the cells that valid UTF-8 takes on a terminal. */
size_t words_width(const char *text);

/* These return allocated, printable text of at most `width` cells, or 8 if that is more. */

/* Gives up a name's template arguments first, then its namespaces, and then its middle. */
char *words_shorten(const char *text, size_t width);

/* Gives up the words after the first, since a launcher's options come before its program. */
char *words_command(const char *command, size_t width);

/* Gives up the text's end. */
char *words_clip(const char *text, size_t width);

/* Spells "main > solve > MPI_Wait", and gives up the outer names first. */
char *words_path(const struct table_path *path, size_t width);
/* The same, but it keeps one of the callers if there is any room for it. */
char *words_path_through(const struct table_path *path, const struct table_path *caller,
                         size_t width);
