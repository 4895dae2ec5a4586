/*
 * How a perfd-run before a launcher reaches the ranks on other nodes. The launcher starts each rank
 * through a few lines of bash, the relay, which hands it to that node's perfd-run if there is one.
 */
#pragma once

#include "cli/launch/syntax.h"
#include "shared/util/text.h"

struct relay {
    text_list command;  /* What to run. A null follows its last word. */
    bool is_in_command; /* Every rank passes a perfd-run, so the launcher needs no agent. */
    char *remedy;       /* What to do if ranks are missing in the end. */
};

/* Whether the relay can stand in the command itself. */
bool relay_fits(char *const *command);

/* It passes on the variables that job_export has set, and may set some more. */
void relay_init(struct relay *relay, char *const *command);
void relay_finish(struct relay *relay);

enum relay_arrival {
    RELAY_NONE,    /* No relay started this perfd-run. */
    RELAY_BELOW,   /* It descends from the outer perfd-run, whose daemon follows it already. */
    RELAY_OUTSIDE, /* It is on another node, or a child of the batch system. */
};

/* Removes the relay's mark from the environment. */
enum relay_arrival relay_take_arrival(void);
