/*
 * A library to preload. The thread perfd-cuda says "walking" and lingers under the loader's lock
 * until a fork has begun. The child then needs that lock, as it would for dlopen.
 */
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

typedef int visitor(struct dl_phdr_info *object, size_t size, void *context);

static int (*walk)(visitor *visit, void *context);
static atomic_bool forking;

static int linger(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)object, (void)size, (void)context;
    if (!forking) {
        dprintf(STDOUT_FILENO, "walking\n");
        while (!forking)
            usleep(1000);
        usleep(100000);
    }
    return 1;
}

static void before_fork(void)
{
    forking = true;
}

static void in_child(void)
{
    alarm(10);
    walk(linger, NULL);
}

int dl_iterate_phdr(visitor *visit, void *context)
{
    char name[16] = "";

    if (!walk)
        walk = dlsym(RTLD_NEXT, "dl_iterate_phdr");
    prctl(PR_GET_NAME, name);
    if (!forking && strcmp(name, "perfd-cuda") == 0) {
        pthread_atfork(before_fork, NULL, in_child);
        walk(linger, NULL);
    }
    return walk(visit, context);
}
