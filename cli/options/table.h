/* The one table of options, behind the flags, --help, the environment and the config file. */
#pragma once

#include "cli/options/options.h"

enum option_trait {
    OPTION_REPEATS = 1,     /* Values add up, but a stronger origin starts the list afresh. */
    OPTION_MERGES = 2,      /* Values add up across origins. */
    OPTION_NOT_A_FACT = 4,  /* It does not change what is measured, so the job view omits it. */
    OPTION_OF_ATTACH = 8,   /* Only attach takes it, and only as a flag. */
    OPTION_OF_COLLECT = 16, /* The same for collect. */
    OPTION_FOR_SEND = 32,   /* That verb takes it too, like the next. */
    OPTION_FOR_COLLECT = 64,
    OPTION_IS_SECRET = 128, /* Only a file may give it. */
    OPTION_IS_PATH = 256,
    OPTION_IS_PATH_PAIR = 512,  /* A file's name or path, "=", and a path. */
    OPTION_NEEDS_LAUNCH = 1024, /* It is for a job that perfd-run starts, so attach lacks it. */
};

/* The error quotes the value; the caller adds whose it was. */
typedef int option_setter(struct options *options, const char *value, struct error *error);

struct option_type {
    const char *name;
    char letter;
    const char *argument; /* What --help calls the value. Null for a switch. */
    const char *initial;  /* The default, as a user would type it, or null. */
    option_setter *set;   /* Null if nothing is stored. */
    unsigned traits;
    const char *help;
};

/* Ends with a null name. */
extern const struct option_type option_types[];

const struct option_type *option_find(const char *name);

bool option_is_of(const struct option_type *type, enum options_verb verb);

/* Returns the name that `wrong` may be a misspelling of, or null. */
const char *option_nearest(const char *wrong);
