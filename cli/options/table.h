/* The one table of options, behind the flags, --help, the environment and the config file. */
#pragma once

#include "cli/options/options.h"

enum option_trait {
    OPTION_REPEATS = 1,    /* Values add up, but a stronger origin starts the list afresh. */
    OPTION_MERGES = 2,     /* Values add up across origins. */
    OPTION_NOT_A_FACT = 4, /* It does not change what is measured, so the job view omits it. */
    OPTION_OF_ATTACH = 8,  /* Only attach takes it, and only as a flag. */
};

struct option_type {
    const char *name;
    char letter;
    const char *argument; /* What --help calls the value. Null for a switch. */
    const char *initial;  /* The default, as a user would type it, or null. */
    /* The error quotes the value; the caller adds whose it was. Null if nothing is stored. */
    int (*set)(struct options *options, const char *value, struct error *error);
    unsigned traits;
    const char *help;
};

/* Ends with a null name. */
extern const struct option_type option_types[];

const struct option_type *option_find(const char *name);

/* Returns the name that `wrong` may be a misspelling of, or null. */
const char *option_nearest(const char *wrong);

/* "sample,mpi", as a mask. */
int option_parse_sources(const char *text, uint32_t *sources, struct error *error);
