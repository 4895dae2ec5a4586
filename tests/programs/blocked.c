/* Threads that stand in known places until a line of input comes. It fails if one is disturbed. */
#include <pthread.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "measured.h"

#define LONG_WRITE (1 << 20)

static atomic_int is_over;
static int wake[2];
static int full[2];
static char bytes[LONG_WRITE];

MEASURED static void *in_epoll(void *unused)
{
    struct epoll_event event = {.events = EPOLLIN};
    int fd = epoll_create1(0);

    CHECK(epoll_ctl(fd, EPOLL_CTL_ADD, wake[0], &event) == 0 && epoll_wait(fd, &event, 1, -1) == 1);
    return unused;
}

MEASURED static void *in_long_write(void *unused)
{
    CHECK(write(full[1], bytes, LONG_WRITE) == LONG_WRITE);
    return unused;
}

MEASURED static void *in_loop(void *unused)
{
    while (!is_over)
        continue;
    return unused;
}

int main(void)
{
    void *(*const functions[])(void *) = {in_epoll, in_epoll, in_epoll, in_long_write, in_loop};
    pthread_t threads[5];
    char line;

    CHECK(pipe(wake) == 0 && pipe(full) == 0);
    for (int i = 0; i < 5; i++)
        CHECK(pthread_create(&threads[i], NULL, functions[i], NULL) == 0);
    CHECK(read(STDIN_FILENO, &line, 1) == 1);
    is_over = 1;
    CHECK(write(wake[1], "", 1) == 1);
    for (ssize_t left = LONG_WRITE; left > 0;)
        left -= read(full[0], bytes, LONG_WRITE);
    for (int i = 0; i < 5; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
