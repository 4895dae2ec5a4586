/*
 * Runs one plugin in a child of the daemon, so that whatever it does costs only its own values.
 * The child writes messages to a pipe, and shows in shared memory which call it is in.
 */
#pragma once

#include <signal.h>
#include <stdatomic.h>

#include "agent/include/perfd_plugin.h"
#include "daemon/options.h"

#define RUNNER_COUNTERS_MAX 256
#define RUNNER_TEXT_SIZE_MAX 4000 /* With its message, less than PIPE_BUF. */
/* From the daemon: the job has ended. */
#define RUNNER_STOP_SIGNAL SIGRTMIN

enum runner_message_type {
    RUNNER_VALUE = 1,
    RUNNER_COUNTER, /* The next counter. Its text is a name, a null byte and a unit. */
    RUNNER_STARTED, /* After the first reading, if it is polled. */
    RUNNER_FAILED,  /* Its text is the reason. */
    RUNNER_STOPPED,
    RUNNER_SPAN, /* A value that holds for `span_ns` up to its time, and for no other time. */
    RUNNER_LACK, /* Its text is what the plugin goes on without, with cause and remedy. */
};

/* Each is written at once with its text, so those of several threads do not mix. */
struct runner_message {
    uint16_t type;
    uint16_t text_size; /* With the last null byte. */
    int32_t subject;    /* A value's counter, or a counter's meaning. */
    uint64_t time_ns;
    double value;
    uint64_t span_ns;
};

enum runner_call {
    RUNNER_IN_LOADING,
    RUNNER_IN_START,
    RUNNER_IN_READ,
    RUNNER_IN_STOP,
    RUNNER_IDLE,
};

struct runner_status {
    _Atomic uint32_t call;
    _Atomic uint32_t call_count;
    _Atomic uint32_t reads;
    _Atomic uint32_t late_reads; /* Those that took longer than the interval. */
};

struct runner {
    pid_t pid;       /* Also the number of its process group. */
    int fd;          /* The pipe, which does not block. */
    int lifeline[2]; /* A pipe whose closing kills that group; -1 if there is none. */
    struct runner_status *status;
};

/* `folder` becomes the plugin's working folder. Returns 0 or a negative errno. */
int runner_start(struct runner *runner, const struct plugin_option *option, const char *folder);

/* Returns whether it has ended, and then how. It stays to be destroyed. */
bool runner_has_ended(const struct runner *runner, siginfo_t *end);

/* Kills it, with all that it has started. */
void runner_destroy(struct runner *runner);

/* The rest is for a built-in plugin, in the child. It may add counters at any time. */
int runner_add_counter(const char *name, const char *unit, enum perfd_plugin_meaning meaning);
void runner_report_span(int counter, uint64_t start_ns, uint64_t end_ns, double value);
void runner_tell_lack(const char *text);
_Noreturn void runner_fail(const char *reason);
