/* The daemon's entry points. */
#pragma once

#include "daemon/options.h"
#include "shared/util/error.h"

/* Batch systems send these to warn of a time limit, and before they kill. */
#define DAEMON_WARNING_SIGNALS SIGTERM, SIGHUP, SIGINT, SIGUSR1, SIGUSR2, SIGXCPU

/*
 * Records a job until its last process and its last perfd-run on this node are gone.
 * `listener` is bound to options->agent.socket and listening, and the caller's first connection
 * is already waiting on it. The process must already be detached: see daemon/client.h.
 */
int daemon_run(const struct daemon_options *options, int listener);

enum source_state {
    SOURCE_OFF,
    SOURCE_ON,
    SOURCE_FALLBACK,
};

/* Tries whether this user can sample here. Unless that is SOURCE_ON, says why and what to do. */
enum source_state daemon_probe_sampling(struct error *reason);
/* The same, for scheduler data. */
enum source_state daemon_probe_sched(struct error *reason);
