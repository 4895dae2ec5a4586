/* The command line of perfd report. */
#pragma once

#include "cli/views/view.h"

struct report_options {
    bool help;
    const char *recording; /* Or null. */
    const char *title;     /* In place of the recording's name; or null. */
    const char *output;    /* Or null. */
    const struct view *view;
    const struct format *format;
    struct query query;
    bool has_limit;
};

/* Fails on wrong usage. The options borrow from argv, and need finishing in either case. */
int report_options_parse(struct report_options *options, int argc, char **argv,
                         struct error *error);
void report_options_finish(struct report_options *options);

/* Loads the recording, and prints the view. Returns the exit code. */
int report_run(const struct report_options *options, struct error *error);

/* Draws a document in the options' format, to their output. */
int report_write(const struct report_options *options, const struct document *document,
                 struct error *error);

void report_options_print_help(FILE *stream);
