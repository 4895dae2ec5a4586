/* The command lines of the verbs that read recordings. Each verb has a table of its flags. */
#pragma once

#include <stdio.h>

#include "cli/render/render.h"
#include "cli/views/query.h"

/* Its error need not name the flag. */
typedef int flag_setter(void *field, const char *value, struct error *error);

struct flag {
    const char *name;
    const char *value; /* What help calls it. */
    flag_setter *set;
    size_t offset; /* Of its field in the verb's options. */
    const char *help;
};

struct flag_table {
    const char *verb;
    const struct flag *flags;
    size_t count;
    size_t recording_count; /* How many it takes at most: 1 or 2. */
};

struct operands {
    bool help;
    const char *recordings[2]; /* Or null. */
};

/* Fails on wrong usage. The options and operands borrow from argv. */
int flags_parse(const struct flag_table *table, int argc, char **argv, void *options,
                struct operands *operands, struct error *error);
void flags_print(const struct flag_table *table, FILE *stream);

/* For a string. "-" as an output is null, for standard output. */
flag_setter flag_set_text, flag_set_output;
/* For a struct query, whose window starts as WINDOW_WHOLE. */
flag_setter flag_set_ranks, flag_set_region, flag_set_since, flag_set_until;

/* clang-format off */
#define FLAG_RANK(offset) \
    {"--rank", "LIST", flag_set_ranks, offset, "only these ranks, such as 0,4-7"}
#define FLAG_SINCE(offset) \
    {"--since", "TIME", flag_set_since, offset, "only from this long after the job's start"}
#define FLAG_UNTIL(offset) \
    {"--until", "TIME", flag_set_until, offset, "only up to this long after the job's start"}
/* clang-format on */

/* Among the formats of tables, which html is not. `see` is the command that lists them. */
int flags_find_format(const char *name, const char *see, const struct format **found,
                      struct error *error);

int flags_check_window(const struct query *query, struct error *error);
