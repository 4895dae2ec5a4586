/*
 * Usage: records none|empty|timed|whole COMMAND...
 * Runs the command with the kernel's switch records and no perfd. Nobody reads them. A whole record
 * has what perfd asks for: the time, the task and the CPU.
 */
#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define BUFFER_BYTES (64 << 10)

/* The kernel overwrites a buffer that is mapped read-only, so it never fills. */
static int follow(struct perf_event_attr *attributes, int cpu)
{
    int fd = (int)syscall(SYS_perf_event_open, attributes, 0, cpu, -1, 0);
    size_t bytes = (size_t)getpagesize() + BUFFER_BYTES;

    return fd < 0 || mmap(NULL, bytes, PROT_READ, MAP_SHARED, fd, 0) == MAP_FAILED ? -1 : 0;
}

int main(int count, char **arguments)
{
    struct perf_event_attr attributes = {
        .size = sizeof(attributes),
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .inherit = 1,
        .exclude_kernel = 1,
        .sample_id_all = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
    };
    int status;

    if (count < 3)
        return 2;
    attributes.context_switch = strcmp(arguments[1], "none") != 0;
    if (strcmp(arguments[1], "timed") == 0)
        attributes.sample_type = PERF_SAMPLE_TIME;
    if (strcmp(arguments[1], "whole") == 0)
        attributes.sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_TID | PERF_SAMPLE_CPU;
    for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_CONF); cpu++) {
        if (follow(&attributes, cpu) < 0) {
            perror("perf_event_open");
            return 1;
        }
    }
    if (fork() == 0) {
        execv(arguments[2], arguments + 2);
        _exit(127);
    }
    return wait(&status) < 0 || status != 0;
}
