/* Scenarios for sampling, in which each function's share of the CPU time is known. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <sys/epoll.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "measured.h"

#define WORKERS 3
#define BLOCK_BYTES (1 << 20)

/* The empty statement after the call keeps the caller on the stack. */
#define CALL(call)            \
    do {                      \
        call;                 \
        __asm__ volatile(""); \
    } while (0)

MEASURED static void heavy(long milliseconds)
{
    burn_ms(milliseconds * 3);
}

MEASURED static void light(long milliseconds)
{
    burn_ms(milliseconds);
}

MEASURED static void both(long rounds)
{
    REPEAT(rounds) {
        CALL(heavy(50));
        CALL(light(50));
    }
}

static void shares(void)
{
    CALL(both(10));
}

static void *work(void *unused)
{
    CALL(both(2));
    return unused;
}

static void family(void)
{
    pthread_t threads[WORKERS];
    pid_t child = fork();
    int status;

    for (int i = 0; child != 0 && i < WORKERS; i++)
        CHECK(pthread_create(&threads[i], NULL, work, NULL) == 0);
    CALL(both(2));
    if (child == 0)
        _exit(0);
    for (int i = 0; i < WORKERS; i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void *replace(void *unused)
{
    CALL(light(300));
    execl("/proc/self/exe", "shares", "shares", NULL);
    return unused;
}

static void replaced(void)
{
    pthread_t thread;

    CHECK(pthread_create(&thread, NULL, replace, NULL) == 0);
    pthread_join(thread, NULL);
}

static double system_s(void)
{
    struct rusage usage;

    getrusage(RUSAGE_SELF, &usage);
    return (double)usage.ru_stime.tv_sec + (double)usage.ru_stime.tv_usec / 1e6;
}

MEASURED static void ask_kernel(void)
{
    static char block[BLOCK_BYTES];

    while (system_s() < 0.6)
        CHECK(getrandom(block, sizeof(block), 0) > 0);
}

static void kernel(void)
{
    CALL(ask_kernel());
    CALL(light(300));
    printf("%f\n", system_s());
}

MEASURED static int descend(int depth)
{
    volatile char ballast[1024];

    ballast[0] = 1;
    if (depth > 0)
        return descend(depth - 1) + ballast[0];
    CALL(light(300));
    return 0;
}

static void deep(void)
{
    CHECK(descend(100) == 100);
}

static volatile sig_atomic_t signals_handled;

static void count_signal(int number)
{
    signals_handled += number == SIGUSR1;
}

/* Goes back and forth between running and calls that any stop would make fail with EINTR. */
static void restless(void)
{
    int poller = epoll_create1(0);
    struct epoll_event event;
    sigset_t never;
    long sent = 0;

    sigemptyset(&never);
    sigaddset(&never, SIGUSR2);
    CHECK(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = count_signal}, NULL) == 0);
    while (clock() < 3 * CLOCKS_PER_SEC / 2) {
        REPEAT(20000)
            continue;
        CHECK(sigtimedwait(&never, NULL, &(struct timespec){.tv_nsec = 1000}) < 0 &&
              errno == EAGAIN);
        CHECK(sent % 32 != 0 || epoll_wait(poller, &event, 1, 1) == 0);
        CHECK(raise(SIGUSR1) == 0 && signals_handled == ++sent);
    }
}

/* A stop would make these reads return early. */
static void bulky(void)
{
    static char block[BLOCK_BYTES];
    int zeros = open("/dev/zero", O_RDONLY);

    while (clock() < CLOCKS_PER_SEC) {
        CHECK(read(zeros, block, sizeof(block)) == sizeof(block));
        REPEAT(20000)
            continue;
    }
}

MAIN(SCENARIO(shares), SCENARIO(family), SCENARIO(kernel), SCENARIO(deep), SCENARIO(restless),
     SCENARIO(bulky), SCENARIO(replaced))
