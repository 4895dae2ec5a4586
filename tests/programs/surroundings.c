/* Instrumented programs that change their process, before the first event and again after it. */
#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "measured.h"

#define DESCRIPTORS 1024

LEAF(before)
LEAF(after)
LEAF(in_thread)
LEAF(in_child)

PLAIN static void *worker(void *unused)
{
    in_thread();
    return unused;
}

PLAIN static void call_everywhere(void)
{
    pthread_attr_t small;
    pthread_t thread;
    int status;

    after();
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 256 * 1024);
    CHECK(pthread_create(&thread, &small, worker, NULL) == 0);
    pthread_join(thread, NULL);
    if (fork() == 0) {
        in_child();
        _exit(0);
    }
    CHECK(wait(&status) > 0 && status == 0);
}

PLAIN static void around(void (*change)(void))
{
    change();
    before();
    change();
    call_everywhere();
}

PLAIN static void close_all(void)
{
    for (int fd = 3; fd < DESCRIPTORS; fd++)
        close(fd);
}

PLAIN static void leave_folder(void)
{
    CHECK(chdir("/") == 0);
}

PLAIN static void clear_environment(void)
{
    CHECK(clearenv() == 0);
}

PLAIN static void closing(void)
{
    around(close_all);
}

PLAIN static void moving(void)
{
    around(leave_folder);
}

PLAIN static void clearing(void)
{
    around(clear_environment);
}

/* Its own file takes the number of the agent's descriptor, and must stay open and empty. */
PLAIN static void reusing(void)
{
    struct stat status;

    before();
    close_all();
    int file = open("own", O_RDWR | O_CREAT, 0600);
    for (int fd = file + 1; fd < 1000; fd++)
        CHECK(dup2(file, fd) == fd);
    call_everywhere();
    for (int fd = file; fd < 1000; fd++)
        CHECK(fstat(fd, &status) == 0 && status.st_size == 0);
}

PLAIN static void unchanged(void)
{
    before();
    call_everywhere();
    printf("the next descriptor is %d\n", dup(0));
}

MAIN(SCENARIO(closing), SCENARIO(moving), SCENARIO(clearing), SCENARIO(reusing),
     SCENARIO(unchanged))
