/*
 * What replay.c and replay_cpus.c share. The folder $REPLAY_FOLDER has a file "node" with this
 * struct, and for each made-up CPU a file "N.buffer" in perf_event's layout and a FIFO "N.wakeup".
 */
#pragma once

#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define REPLAY_RANKS 256

struct replay_node {
    pid_t daemon;
    int first_cpu;                 /* Those before it are the machine's own. */
    struct perf_event_attr sample; /* As the daemon asks for it. */
};

static inline void replay_path(char path[static 4096], int cpu, const char *name)
{
    if (cpu < 0)
        snprintf(path, 4096, "%s/%s", getenv("REPLAY_FOLDER"), name);
    else
        snprintf(path, 4096, "%s/%d.%s", getenv("REPLAY_FOLDER"), cpu, name);
}

/* `cpu` is -1 for a file of the whole node. */
static inline int replay_open(int cpu, const char *name, int flags)
{
    char path[4096];

    replay_path(path, cpu, name);

    int fd = open(path, O_RDWR | O_CLOEXEC | flags, 0600);
    if (fd < 0)
        abort();
    return fd;
}
