/* An attachment that runs beside the screen, and ends with this process however that ends. */
#pragma once

#include "cli/attach/session.h"

struct tap {
    struct session session;
    char *temporary; /* The folder around the recording, or null with -o. */
    pid_t keeper;
    int lifeline; /* Closing it ends the attachment. */
    int outcome;  /* A pipe from the recorder, until that has ended. */
    int messages; /* What it has written to its standard error. */
};

/* Fails as session_init() does. Stop the tap even then. */
int tap_start(struct tap *tap, struct options *options, struct error *error);

/* Returns 0 while it records, 1 once it has ended well, or else why it failed, once. */
int tap_check(struct tap *tap, struct error *error);

/* Detaches, waits for that, and prints the recorder's warnings. */
void tap_stop(struct tap *tap);
