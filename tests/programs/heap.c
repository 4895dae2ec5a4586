/* Allocates known amounts. Each function has sizes of its own, and none is instrumented. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <sys/wait.h>
#include <unistd.h>

#include "measured.h"

#define THREADS 4
#define BLOCKS 5000

/* Only where the agent is loaded. */
extern void perfd_begin(const char *name) __attribute__((weak));
extern void perfd_end(const char *name) __attribute__((weak));
extern void perfd_pause(void) __attribute__((weak));
extern void perfd_resume(void) __attribute__((weak));

/* NOLINTBEGIN(clang-analyzer-unix.Malloc): the leaks are planted. */

/* Keeps the compiler from removing an allocation, or the frame of its caller. */
static inline void *keep(void *block)
{
    CHECK(block);
    __asm__ volatile("" : "+r"(block) : : "memory");
    return block;
}

MEASURED static void *make(size_t bytes)
{
    return keep(malloc(bytes));
}

MEASURED static void leak(void)
{
    REPEAT(3)
        keep(make(12345));
}

MEASURED static void tidy(void)
{
    void *blocks[10];

    REPEAT(100) {
        for (volatile int i = 0; i < 10; i++)
            blocks[i] = make(100);
        for (int i = 0; i < 10; i++)
            free(blocks[i]);
    }
}

MEASURED static void spike(void)
{
    free(keep(make(50000000)));
    __asm__ volatile("");
}

MEASURED static void grow(void)
{
    void *block = NULL;
    volatile size_t too_much = SIZE_MAX / 2;

    for (volatile size_t bytes = 1; bytes <= 1 << 20; bytes *= 2)
        block = keep(realloc(block, bytes));
    CHECK(!realloc(block, too_much));
    CHECK(!malloc(too_much) && errno == ENOMEM);
}

MEASURED static void every_form(void)
{
    void *block = NULL;

    keep(calloc(1, 1));
    keep(reallocarray(NULL, 5, 2));
    CHECK((uintptr_t)keep(memalign(64, 100)) % 64 == 0);
    CHECK(posix_memalign(&block, 128, 1000) == 0 && (uintptr_t)block % 128 == 0);
    CHECK((uintptr_t)keep(aligned_alloc(16, 10000)) % 16 == 0);
    CHECK((uintptr_t)keep(valloc(100000)) % 4096 == 0);
    CHECK(posix_memalign(&block, 3, 7) == EINVAL);
}

/* Its frame has another size at each call. */
MEASURED static void vary(size_t bytes)
{
    volatile char *room = __builtin_alloca(bytes);

    room[0] = 0;
    keep(make(3));
}

MEASURED static void left(size_t bytes)
{
    vary(bytes);
    __asm__ volatile("# left");
}

MEASURED static void right(size_t bytes)
{
    vary(bytes);
    __asm__ volatile("# right");
}

MEASURED static void while_paused(void *earlier)
{
    perfd_pause();
    keep(make(31));
    free(earlier);
    perfd_resume();
}

MEASURED static void steps(void)
{
    leak();
    tidy();
    spike();
    grow();
    every_form();
    REPEAT(50) {
        left((size_t)turn % 5 * 16 + 1);
        right((size_t)turn % 7 * 16 + 1);
    }
    perfd_begin("solve");
    keep(make(555));
    perfd_end("solve");
    while_paused(make(29));
    puts(dlsym(RTLD_DEFAULT, "mallctl") ? "jemalloc" : "glibc");
}

/* The blocks must come from jemalloc itself, and not just while it is loaded. */
MEASURED static void ask_jemalloc(void)
{
    int (*control)(const char *, void *, size_t *, void *, size_t) = dlsym(RTLD_DEFAULT, "mallctl");
    uint64_t bytes = 0;
    size_t size = sizeof(bytes);

    steps();
    CHECK(control("thread.allocated", &bytes, &size, NULL, 0) == 0 && bytes > 50000000);
}

static void *blocks[THREADS][BLOCKS];
static pthread_barrier_t barrier;

/* Frees all but one of its neighbour's blocks. */
MEASURED static void *work(void *argument)
{
    uintptr_t own = (uintptr_t)argument;

    for (volatile int i = 0; i < BLOCKS; i++)
        blocks[own][i] = make(72);
    pthread_barrier_wait(&barrier);
    for (int i = 1; i < BLOCKS; i++)
        free(blocks[(own + 1) % THREADS][i]);
    return NULL;
}

MEASURED static void threads(void)
{
    pthread_t ids[THREADS];

    pthread_barrier_init(&barrier, NULL, THREADS);
    REPEAT(10) {
        for (uintptr_t i = 0; i < THREADS; i++)
            CHECK(pthread_create(&ids[i], NULL, work, (void *)i) == 0);
        for (int i = 0; i < THREADS; i++)
            pthread_join(ids[i], NULL);
    }
}

MEASURED static void *churn(void *stop)
{
    while (!*(_Atomic int *)stop)
        free(make(40));
    return NULL;
}

MEASURED static void child(void *inherited)
{
    free(inherited);
    keep(make(222));
    _exit(0);
}

MEASURED static void forks(void)
{
    void *inherited = make(111);
    _Atomic int stop = 0;
    pthread_t id;
    int status;

    CHECK(pthread_create(&id, NULL, churn, (void *)&stop) == 0);
    REPEAT(5) {
        if (fork() == 0)
            child(inherited);
        CHECK(wait(&status) > 0 && status == 0);
    }
    stop = 1;
    pthread_join(id, NULL);
}

/* Each of its 4 to the power of `depth` blocks has another stack. */
MEASURED static void branch(int depth)
{
    if (depth == 0) {
        keep(malloc(5));
        return;
    }
    branch(depth - 1);
    branch(depth - 1);
    branch(depth - 1);
    branch(depth - 1);
}

MEASURED static void many_stacks(void)
{
    branch(7);
}

static volatile sig_atomic_t interruptions;

MEASURED static void interrupt(int signal)
{
    free(make((size_t)signal));
    interruptions++;
}

/* As long as glibc serves both sizes from the thread's cache, the handler is safe. */
MEASURED static void interrupted(void)
{
    long pairs = 1;

    interrupt(SIGALRM);
    free(make(500));
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = interrupt}, NULL);
    ualarm(200, 200);
    for (; interruptions < 200; pairs++)
        free(make(500));
    signal(SIGALRM, SIG_IGN);
    printf("%ld\n", pairs);
}

MEASURED static void replace(void)
{
    leak();
    CHECK(execl("/proc/self/exe", "heap", "leak", NULL) == 0);
}

/* The variable of that name holds the path of a library with that function. */
MEASURED static void *load(void *name)
{
    REPEAT(100) {
        void *library = keep(dlopen(getenv(name), RTLD_NOW));

        ((void (*)(void))keep(dlsym(library, name)))();
        CHECK(dlclose(library) == 0);
    }
    return NULL;
}

MEASURED static void plugins_in_turn(void)
{
    load("first");
    load("second");
}

MEASURED static void plugins_at_once(void)
{
    pthread_t first;
    pthread_t second;

    CHECK(pthread_create(&first, NULL, load, "first") == 0);
    CHECK(pthread_create(&second, NULL, load, "second") == 0);
    pthread_join(first, NULL);
    pthread_join(second, NULL);
}

MEASURED static void stay(void)
{
    leak();
    puts("ready");
    fflush(stdout);
    for (;;)
        pause();
}

/* NOLINTEND(clang-analyzer-unix.Malloc) */

MAIN(SCENARIO(steps), SCENARIO(ask_jemalloc), SCENARIO(threads), SCENARIO(forks), SCENARIO(stay),
     SCENARIO(leak), SCENARIO(replace), SCENARIO(plugins_in_turn), SCENARIO(plugins_at_once),
     SCENARIO(many_stacks), SCENARIO(interrupted))
