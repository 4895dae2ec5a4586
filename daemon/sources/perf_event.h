/* perf_event_open(2), which libc does not wrap. */
#pragma once

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Returns a descriptor, or a negative errno. */
static inline int perf_event_open_on(const struct perf_event_attr *attributes, pid_t tid, int cpu)
{
    long fd = syscall(SYS_perf_event_open, attributes, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);

    return fd < 0 ? -errno : (int)fd;
}

/* Finds out whether this user may open such an event. */
static inline int perf_event_try(const struct perf_event_attr *attributes)
{
    int fd = perf_event_open_on(attributes, 0, -1);

    return fd < 0 ? fd : close(fd);
}
