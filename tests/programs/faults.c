/* Touches known numbers of fresh pages. Usage: faults SCENARIO */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <limits.h>
#include <perfd.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "pages.h"

static void touch_in(const char *region, size_t pages)
{
    perfd_begin(region);
    touch(pages);
    perfd_end(region);
}

static void neighbours(void)
{
    touch_in("touch", PAGES);
    perfd_begin("neighbour");
    for (volatile int i = 0; i < 10000000; i++)
        continue;
    perfd_end("neighbour");
}

static void nested(void)
{
    perfd_begin("outer");
    touch(PAGES);
    touch_in("inner", 2 * PAGES);
    touch_in("inner", PAGES);
    perfd_end("outer");
    touch(PAGES / 2);
}

static void overlapping(void)
{
    perfd_begin("first");
    touch(PAGES);
    perfd_begin("second");
    touch(PAGES);
    perfd_end("first");
    touch(PAGES);
    perfd_end("second");
}

static void *work(void *region)
{
    if (region)
        touch_in(region, PAGES / 4);
    else
        touch(PAGES / 4);
    return NULL;
}

/* Eight threads, one after the other and on small stacks, and then a child. */
static void spawn(const char *region)
{
    pthread_attr_t attributes;
    pthread_t thread;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, (size_t)PTHREAD_STACK_MIN);
    for (int i = 0; i < 8; i++) {
        if (pthread_create(&thread, &attributes, work, (void *)region))
            abort();
        pthread_join(thread, NULL);
    }
    if (fork() == 0) {
        region ? touch_in("child", PAGES) : touch(PAGES);
        exit(0);
    }
    wait(NULL);
}

static void family(void)
{
    spawn("worker");
    touch_in("after", PAGES);
}

static void plain_family(void)
{
    spawn(NULL);
}

static void frequent(void)
{
    perfd_begin("loop");
    for (int i = 0; i < 10 * PAGES; i++)
        touch_in("brief", 1);
    perfd_end("loop");
    touch_in("rare", PAGES);
}

static void paused(void)
{
    perfd_begin("work");
    touch(PAGES);
    perfd_pause();
    touch(2 * PAGES);
    perfd_resume();
    touch(PAGES);
    perfd_end("work");
}

static void killed(void)
{
    perfd_begin("open");
    touch(PAGES);
    touch_in("done", PAGES);
    raise(SIGKILL);
}

/* Prints the number of a new descriptor, and then those that a new program inherits. */
static void descriptors(void)
{
    touch_in("touch", 1);
    printf("%d\n", dup(STDOUT_FILENO));
    fflush(stdout);
    execlp("ls", "ls", "/proc/self/fd", NULL);
}

static void sleeping(void)
{
    perfd_begin("sleep");
    for (int i = 0; i < 50; i++)
        usleep(1000);
    perfd_end("sleep");
    touch_in("touch", 1);
}

static void closing(void)
{
    touch_in("before", PAGES);
    for (int fd = STDERR_FILENO + 1; fd < 1024; fd++)
        close(fd);
    touch_in("after", PAGES);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {
        {"neighbours", neighbours},
        {"nested", nested},
        {"overlapping", overlapping},
        {"family", family},
        {"plain_family", plain_family},
        {"frequent", frequent},
        {"paused", paused},
        {"killed", killed},
        {"descriptors", descriptors},
        {"closing", closing},
        {"sleeping", sleeping},
    };

    for (size_t i = 0; argc == 2 && i < sizeof(scenarios) / sizeof(scenarios[0]); i++) {
        if (strcmp(argv[1], scenarios[i].name) == 0) {
            scenarios[i].run();
            return 0;
        }
    }
    return 2;
}
