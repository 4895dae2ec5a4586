/* The job's first process: perfd-run's child, which must not be able to tell that it is one. */
#pragma once

#include "cli/launch/witness.h"
#include "daemon/client.h"

struct child {
    pid_t pid;
    int channel;
    struct witness witness;
};

/*
 * Forks. The child sends JOIN, and is held before exec. From here on this process takes no signal
 * but those that cannot be blocked. If it fails, nothing has changed. `operand` is where the job's
 * words start in perfd-run's own arguments, and must be no copy.
 */
int child_start(struct child *child, char **command, const char *operand,
                const struct client *client, struct error *error);

/* Lets the child exec, or has it end without. */
void child_release(struct child *child, bool run);

/*
 * Passes signals on until the child has ended, and leaves it unreaped for the daemon to look at.
 * Meanwhile it shows the daemon's notices.
 * Fills in how it ended. Returns the errno if exec failed, and else 0.
 */
int child_wait(struct child *child, struct client *client, struct control_request *end);

void child_reap(struct child *child);

/* Returns the exit code of a wait status. If that is a signal, this process dies of it instead. */
int child_imitate(int wait_status);
