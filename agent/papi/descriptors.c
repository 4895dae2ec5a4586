/*
 * PAPI opens its events through syscall(), with the lowest free descriptors and no close-on-exec.
 * This module comes first in its namespace, so it can keep them out of the job's way.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "shared/util/macros.h"

#define SYSCALL_ARGUMENTS 6
/* With fewer than this many descriptors left, they are the job's. */
#define SPARE_DESCRIPTORS 16

static long (*next_syscall)(long number, ...);

__attribute__((constructor)) static void find_next(void)
{
    next_syscall = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
}

static long move_out_of_the_way(int fd)
{
    struct rlimit limit = {0};

    getrlimit(RLIMIT_NOFILE, &limit);

    int moved = fcntl(fd, F_DUPFD_CLOEXEC, MIN(limit.rlim_cur, 1024) / 2);
    close(fd);
    if (moved >= 0 && (rlim_t)moved + SPARE_DESCRIPTORS >= limit.rlim_cur) {
        close(moved);
        errno = EMFILE;
        return -1;
    }
    return moved;
}

__attribute__((visibility("default"))) long syscall(long number, ...)
{
    long words[SYSCALL_ARGUMENTS];
    va_list arguments;

    va_start(arguments, number);
    for (int i = 0; i < SYSCALL_ARGUMENTS; i++)
        words[i] = va_arg(arguments, long);
    va_end(arguments);
    if (!next_syscall)
        find_next();
    if (number == SYS_perf_event_open)
        words[4] |= PERF_FLAG_FD_CLOEXEC;

    long result = next_syscall(number, words[0], words[1], words[2], words[3], words[4], words[5]);
    return number == SYS_perf_event_open && result >= 0 ? move_out_of_the_way((int)result) : result;
}

/* The C library's is a cancellation point, and a thread must not be cancelled inside the agent. */
__attribute__((visibility("default"))) ssize_t read(int fd, void *buffer, size_t size)
{
    if (!next_syscall)
        find_next();
    return next_syscall(SYS_read, fd, buffer, size);
}
