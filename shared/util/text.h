/* Strings. Whatever returns a char * has allocated it, but for text_cut_line(). */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "shared/util/array.h"
#include "shared/util/macros.h"

/* A list that owns its strings. */
typedef ARRAY(char *) text_list;

enum text_rule {
    TEXT_UTF8,      /* Bytes that are not UTF-8 become \xNN. */
    TEXT_PRINTABLE, /* So do the bytes of control characters, newline and tab included. */
};

#define TEXT_BYTE_ORDER_MARK "\xef\xbb\xbf"
#define TEXT_ESCAPED_SIZE(size) (4 * (size) + 1)

char *text_copy(const char *text) __attribute__((returns_nonnull));
char *text_format(const char *format, ...) PRINTF_LIKE(1) __attribute__((returns_nonnull));
char *text_escape(const char *text, enum text_rule rule) __attribute__((returns_nonnull));
/* As it would be typed to a shell. */
char *text_quote(const char *word) __attribute__((returns_nonnull));
void text_escape_into(char *escaped, const char *text, enum text_rule rule);

/* Returns what follows the prefix, or null if the text does not start with it. */
const char *text_after(const char *text, const char *prefix);
bool text_starts_with_any(const char *text, const char *const *prefixes, size_t count);
bool text_ends_with(const char *text, const char *suffix);

/* Ends the line at *text with a null byte, and moves *text on. Returns the line, in place. */
char *text_cut_line(char **text);

/* Appends the parts between separators, trimmed of blanks. Empty parts are left out. */
void text_split(text_list *list, const char *text, char separator);
void text_list_finish(text_list *list);

/* Finds the right name for a misspelt one: set `wrong`, consider each candidate, read `best`. */
struct text_nearest {
    const char *wrong;
    const char *best; /* Null while no candidate is near enough to suggest. */
    size_t distance;
};

void text_nearest_consider(struct text_nearest *nearest, const char *candidate);
