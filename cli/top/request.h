/* The command line of perfd top. */
#pragma once

#include "cli/options/options.h"

struct request {
    bool help;
    bool once;
    bool attaches;
    const char *recording; /* Or null. */
    const char *sort;      /* Or null, like the next. */
    const char *filter;
    int32_t rank; /* The one to open, or -1. */
    uint64_t window_ns;
    uint64_t refresh_ns;
    struct options attach; /* If it attaches. */
};

/* Fails on wrong usage. It reorders and borrows from argv, and needs finishing in either case. */
int request_parse(struct request *request, char **argv, struct error *error);
void request_finish(struct request *request);

void request_print_help(FILE *stream);
