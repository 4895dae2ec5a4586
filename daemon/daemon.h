/* The daemon's entry points. */
#pragma once

#include "daemon/options.h"
#include "daemon/sinks/remote.h"
#include "shared/util/error.h"
#include "shared/util/procfs.h"

/* Batch systems send these to warn of a time limit, and before they kill. */
#define DAEMON_WARNING_SIGNALS SIGTERM, SIGHUP, SIGINT, SIGUSR1, SIGUSR2, SIGXCPU

/*
 * Records a job until its last process and its last perfd-run on this node are gone.
 * `listener` is bound to options->agent.socket and listening, and the caller's first connection
 * is already waiting on it. The process must already be detached: see daemon/client.h.
 */
int daemon_run(const struct daemon_options *options, int listener);

struct attachment {
    const number_list *pids;      /* Their descendants are recorded too. */
    uint64_t duration_ns;         /* 0 for no end. */
    uint32_t required_sources;    /* It fails unless these work. */
    const char *injected_library; /* Its path, if the options ask for an injection. */
    bool looks;                   /* It ends by taking the stack of every thread. */
    struct delivery *delivery;    /* It is filled in if the recording is streamed. */
};

/*
 * Records running processes, in the calling process, until the duration is over, one of the signals
 * that end a program comes, or they have all ended. Warnings go to standard error.
 */
int daemon_attach(const struct daemon_options *options, const struct attachment *attachment,
                  struct error *error);

enum source_state {
    SOURCE_OFF,
    SOURCE_ON,
    SOURCE_FALLBACK,
};

/* Tries whether this user can sample here. Unless that is SOURCE_ON, says why and what to do. */
enum source_state daemon_probe_sampling(struct error *reason);
/* The same, for scheduler data. */
enum source_state daemon_probe_sched(struct error *reason);
/* The same, for --probe. */
enum source_state daemon_probe_uprobes(struct error *reason);
