/*
 * A counter as the kernel knows it, and counting it through perf_event. The agent does that from
 * inside a thread, and the daemon from outside.
 */
#pragma once

#include <errno.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

#define COUNTERS_MAX 16
#define COUNTER_TERMS_MAX 12
#define COUNTER_NAME_SIZE 256
#define COUNTER_REASON_SIZE 512

/* One event of the kernel. */
struct counter_term {
    uint32_t type;
    uint64_t config[3];
    bool excludes_user;
    bool excludes_kernel;
    bool excludes_guest;
    double factor;
};

enum counter_method {
    COUNTER_LACKING, /* The name is right, and this user cannot count it on this machine. */
    COUNTER_BY_PAPI,
    COUNTER_BY_KERNEL, /* PAPI cannot count it here. */
};

/* Its value is the sum of its terms, each times its factor. */
struct counter_definition {
    char name[COUNTER_NAME_SIZE];  /* The alias, or else the event as it was given. */
    char event[COUNTER_NAME_SIZE]; /* As PAPI is asked for it. */
    char unit[8];
    enum counter_method method;
    char reason[COUNTER_REASON_SIZE]; /* Why it is not counted by PAPI. */
    uint32_t term_count;
    struct counter_term terms[COUNTER_TERMS_MAX];
};

enum counter_scope {
    COUNTER_INHERITED = 1, /* With the threads and children that are started from now on. */
    COUNTER_FROM_EXEC = 2,
};

/* What the kernel returns for an event. */
struct counter_sample {
    uint64_t value;
    uint64_t enabled_ns;
    uint64_t running_ns;
};

struct counter_reader {
    const struct counter_definition *definition; /* Null unless it is open. */
    bool has_failed;
    int fds[COUNTER_TERMS_MAX];
    struct counter_sample last[COUNTER_TERMS_MAX];
};

static inline bool counter_needs_hardware(const struct counter_definition *definition)
{
    for (uint32_t i = 0; i < definition->term_count; i++) {
        if (definition->terms[i].type != PERF_TYPE_SOFTWARE &&
            definition->terms[i].type != PERF_TYPE_TRACEPOINT)
            return true;
    }
    return false;
}

/* `tid` is 0 for the calling thread. Returns 0 or a negative errno. */
static inline int counter_reader_open(struct counter_reader *reader,
                                      const struct counter_definition *definition, pid_t tid,
                                      unsigned scope)
{
    *reader = (struct counter_reader){0};
    for (uint32_t i = 0; i < definition->term_count; i++) {
        const struct counter_term *term = &definition->terms[i];
        struct perf_event_attr attributes = {
            .type = term->type,
            .size = sizeof(attributes),
            .config = term->config[0],
            .config1 = term->config[1],
            .config2 = term->config[2],
            .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
            .disabled = !!(scope & COUNTER_FROM_EXEC),
            .enable_on_exec = !!(scope & COUNTER_FROM_EXEC),
            .inherit = !!(scope & COUNTER_INHERITED),
            .exclude_user = term->excludes_user,
            .exclude_kernel = term->excludes_kernel,
            .exclude_hv = term->excludes_kernel,
            .exclude_guest = term->excludes_guest,
        };

        reader->fds[i] =
            (int)syscall(SYS_perf_event_open, &attributes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
        if (reader->fds[i] < 0) {
            int code = errno;

            while (i-- > 0)
                close(reader->fds[i]);
            return -code;
        }
    }
    reader->definition = definition;
    return 0;
}

static inline void counter_reader_close(struct counter_reader *reader)
{
    for (uint32_t i = 0; reader->definition && i < reader->definition->term_count; i++)
        close(reader->fds[i]);
    reader->definition = NULL;
}

/*
 * The kernel lets events take turns when there are too few hardware counters. What one counted in
 * its turns is scaled to the whole step; if it had no turn, its rate so far stands in.
 */
static inline double counter_scale_step(const struct counter_sample *old,
                                        const struct counter_sample *now, bool *estimated)
{
    uint64_t value = now->value - old->value;
    uint64_t enabled_ns = now->enabled_ns - old->enabled_ns;
    uint64_t running_ns = now->running_ns - old->running_ns;

    if (running_ns >= enabled_ns)
        return (double)value;
    *estimated = true;
    if (running_ns)
        return (double)value * (double)enabled_ns / (double)running_ns;
    return now->running_ns ? (double)now->value * (double)enabled_ns / (double)now->running_ns : 0;
}

/* Returns how much it has grown since the last call. Sets `estimated`, and never clears it. */
static inline double counter_reader_step(struct counter_reader *reader, bool *estimated)
{
    double step = 0;

    for (uint32_t i = 0; reader->definition && i < reader->definition->term_count; i++) {
        struct counter_sample now;

        if (read(reader->fds[i], &now, sizeof(now)) != sizeof(now)) {
            *estimated = reader->has_failed = true;
            continue;
        }
        step += reader->definition->terms[i].factor *
                counter_scale_step(&reader->last[i], &now, estimated);
        reader->last[i] = now;
    }
    return step;
}
