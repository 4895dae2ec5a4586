/* Preloaded into perfd-run, it adds a CPU for each rank, whose perf buffer replay.c fills. */
#include <dlfcn.h>
#include <errno.h>
#include <stdarg.h>
#include <stdbool.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "tests/bench/replay.h"

#define NEXT(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))
#define DESCRIPTORS_MAX 65536

/* 0 for any real one, since CPU 0 is real. */
static int cpu_of_descriptor[DESCRIPTORS_MAX];

static bool is_perfd;

/* The job inherits this library, and the daemon later writes over its own name. */
__attribute__((constructor)) static void find_program(void)
{
    is_perfd = strcmp(program_invocation_short_name, "perfd-run") == 0;
}

long sysconf(int name)
{
    return NEXT(sysconf)(name) + (is_perfd && name == _SC_NPROCESSORS_CONF ? REPLAY_RANKS : 0);
}

static int made_up_cpu(int fd)
{
    return fd >= 0 && fd < DESCRIPTORS_MAX ? cpu_of_descriptor[fd] : 0;
}

static void describe_node(const struct perf_event_attr *sample, int first_cpu)
{
    struct replay_node node = {getpid(), first_cpu, *sample};
    int fd = replay_open(-1, "node", O_CREAT);

    if (write(fd, &node, sizeof(node)) != sizeof(node))
        abort();
    close(fd);
}

/* The event that holds a CPU's buffer is the daemon's own. Only that for samples gets one. */
static long open_event(const struct perf_event_attr *attributes, pid_t pid, int cpu, int first_cpu)
{
    char path[4096];

    replay_path(path, cpu, "wakeup");
    if (pid == 0 && mkfifo(path, 0600) < 0) {
        errno = ENODEV;
        return -1;
    }
    if (pid != 0 && cpu == first_cpu)
        describe_node(attributes, first_cpu);

    int fd = pid == 0 ? replay_open(cpu, "wakeup", O_NONBLOCK) : open("/dev/null", O_CLOEXEC);
    if (fd >= 0 && fd < DESCRIPTORS_MAX)
        cpu_of_descriptor[fd] = cpu;
    return fd;
}

long syscall(long number, ...)
{
    static __typeof__(syscall) *next;
    va_list list;
    long words[6];

    va_start(list, number);
    for (int i = 0; i < 6; i++)
        words[i] = va_arg(list, long);
    va_end(list);
    if (number == SYS_perf_event_open) {
        int first_cpu = (int)NEXT(sysconf)(_SC_NPROCESSORS_CONF);

        if ((int)words[2] >= first_cpu)
            return open_event((void *)words[0], (pid_t)words[1], (int)words[2], first_cpu);
    }
    next = next ?: NEXT(syscall);
    return next(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}

int ioctl(int fd, unsigned long request, ...)
{
    va_list list;

    va_start(list, request);
    void *argument = va_arg(list, void *);
    va_end(list);
    if (request == PERF_EVENT_IOC_SET_OUTPUT && made_up_cpu(fd))
        return 0;
    return NEXT(ioctl)(fd, request, argument);
}

static void *map(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
    if (!made_up_cpu(fd))
        return NEXT(mmap)(address, size, protection, flags, fd, offset);

    int file = replay_open(made_up_cpu(fd), "buffer", O_CREAT);
    void *buffer = ftruncate(file, (off_t)size) < 0
                       ? MAP_FAILED
                       : NEXT(mmap)(address, size, protection, flags | MAP_POPULATE, file, 0);
    close(file);
    return buffer;
}

__typeof__(mmap) mmap __attribute__((alias("map")));
__typeof__(mmap) mmap64 __attribute__((alias("map")));
