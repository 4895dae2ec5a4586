/*
 * What perfd-run and the daemon say to each other, on the socket where agents hand over segments.
 * Each request gets one reply. The daemon takes a sender's pid from the packet's credentials.
 */
#pragma once

#include <limits.h>
#include <stdint.h>

#include "daemon/options.h"
#include "daemon/sinks/remote.h"

#define CONTROL_VERSION 1

enum control_type {
    /*
     * From perfd-run, after it connects. Once this is answered, the daemon stays until the
     * connection closes. A daemon that was just ending closes the connection instead.
     */
    CONTROL_HELLO = HANDOVER_PACKET + 1,
    /* From perfd-run's child on the same connection, before exec: record me and my descendants. */
    CONTROL_JOIN,
    /*
     * From perfd-run, when its child has ended and is not yet reaped. The reply comes once the
     * recording on disk is up to date; if the job has no process left here, once it is finished.
     */
    CONTROL_ENDED,
    /*
     * In place of HELLO, from a rank that the daemon follows already, before exec. The reply comes
     * once the daemon has read its rank, which it could not if the process had ended by then.
     */
    CONTROL_PASSING,
};

struct control_request {
    uint32_t type;
    uint32_t version;
    int32_t wait_status; /* ENDED: as from waitpid. */
    uint32_t linger_ms;  /* ENDED: how long to wait for the job's other processes on this node. */
    uint64_t max_rss_bytes; /* ENDED: from the child's resource usage. */
    char time_limit[32];    /* ENDED: Slurm's, if the job has exhausted it; or empty. */
};

struct control_reply {
    uint32_t is_notice;       /* It answers no request, and has only a warning. */
    uint32_t working_sources; /* JOIN: those that are on, or on a fallback, for this process. */
    uint32_t finished;        /* ENDED: this node's file is complete. */
    char output[PATH_MAX];    /* The folder that the daemon writes to. */
    char reasons[SOURCE_COUNT][256]; /* JOIN: why a source does not work. */
    char warning[1024];    /* To be shown to the user, or empty. Each goes to one perfd-run only. */
    uint64_t send_wait_ns; /* How much longer the answer to ENDED may take. */
    struct delivery delivery; /* ENDED: if the recording is streamed. */
};
