/*
 * The witness: a process that sits in the job's process group and blocks every signal.
 *
 * A signal does not say whether it was sent to one process or to its group. But if the witness got
 * it too, then so did the job, and perfd-run must not pass it on.
 */
#pragma once

#include <signal.h>
#include <stdbool.h>

struct witness {
    pid_t pid;
    int channel; /* -1 if there is no witness. */
};

/* Call with all signals blocked. `command` is the job's first word, within this process's argv. */
void witness_start(struct witness *witness, pid_t job, const char *command);
void witness_stop(struct witness *witness);

/* Did the witness get this signal, from the same sender? Each one counts for one question. */
bool witness_saw(struct witness *witness, const siginfo_t *signal);

/* Has the witness send SIGCONT to this process whenever it finds it stopped and the job not. */
bool witness_watch_stop(struct witness *witness);
