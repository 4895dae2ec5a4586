/*
 * Threads that live in malloc, dlopen, vector registers, epoll_wait and sleeps, and check all that
 * they get. The main thread does the first argument's kind. It ends with its input.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include <dlfcn.h>
#include <errno.h>
#include <immintrin.h>
#include <link.h>
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "measured.h"

#define KINDS 5
#define BLOCKS 64

static atomic_int running;
static atomic_bool ending;

static void allocate(void)
{
    static unsigned char *blocks[BLOCKS];
    static unsigned seed;

    for (int i = 0; i < BLOCKS; i++) {
        size_t size = 16 + (size_t)rand_r(&seed) % (i ? 4096 : 1 << 20);

        CHECK(!blocks[i] || (blocks[i][0] == i && blocks[i][15] == i));
        free(blocks[i]);
        CHECK(blocks[i] = malloc(size));
        memset(blocks[i], i, 16);
    }
}

static void load(void)
{
    void *library = dlopen("libresolv.so.2", RTLD_NOW);

    CHECK(library && dlsym(library, "ns_initparse") && dlclose(library) == 0);
    CHECK(!dlopen("/nowhere/absent.so", RTLD_NOW));
    REPEAT(5000)
        continue;

    const char *message = dlerror();
    CHECK(message && strstr(message, "absent.so"));
}

/* All of the sums stay in registers, and errno stays set meanwhile. */
__attribute__((target("avx2"))) static void add_vectors(void)
{
    __m256i sums[12];

    CHECK(close(-1) < 0);
    for (int i = 0; i < 12; i++)
        sums[i] = _mm256_setzero_si256();
    for (int step = 0; step < 100000; step++) {
#pragma GCC unroll 12
        for (int i = 0; i < 12; i++) {
            sums[i] = _mm256_add_epi64(sums[i], _mm256_set_epi64x(4, 3, 2, 1));
            __asm__ volatile("" : "+x"(sums[i]));
        }
    }
    for (int i = 0; i < 12 * 4; i++)
        CHECK(sums[i / 4][i % 4] == 100000LL * (i % 4 + 1));
    CHECK(*(volatile int *)&errno == EBADF);
}

static void await_input(void)
{
    struct epoll_event event = {.events = EPOLLIN};
    int fd = epoll_create1(0);

    CHECK(epoll_ctl(fd, EPOLL_CTL_ADD, STDIN_FILENO, &event) == 0);
    CHECK(epoll_wait(fd, &event, 1, -1) == 1);
    ending = 1;
}

static void doze(void)
{
    struct timespec start, end;

    clock_gettime(CLOCK_MONOTONIC, &start);
    CHECK(nanosleep(&(struct timespec){.tv_nsec = 5000000}, NULL) == 0);
    clock_gettime(CLOCK_MONOTONIC, &end);
    CHECK((end.tv_sec - start.tv_sec) * 1000000000 + end.tv_nsec - start.tv_nsec >= 5000000);
}

static void *live(void *kind)
{
    static void (*const works[KINDS])(void) = {allocate, load, add_vectors, await_input, doze};
    sigset_t mask;

    sigemptyset(&mask);
    sigaddset(&mask, SIGUSR1);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    if (++running == KINDS)
        CHECK(write(STDOUT_FILENO, "ready\n", 6) == 6);
    while (!ending)
        works[(intptr_t)kind % KINDS]();
    pthread_sigmask(SIG_SETMASK, NULL, &mask);
    CHECK(sigismember(&mask, SIGUSR1) && !sigismember(&mask, SIGUSR2));
    return NULL;
}

static int wait_in_loader(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)info, (void)size, (void)data;
    CHECK(write(STDOUT_FILENO, "ready\n", 6) == 6);
    await_input();
    return 1;
}

int main(int count, char **arguments)
{
    pthread_t threads[KINDS];
    int initialized;

    CHECK(count == 2);
    if (strcmp(arguments[1], "loader") == 0)
        return !dl_iterate_phdr(wait_in_loader, NULL);

    intptr_t first = atoi(arguments[1]);
    for (intptr_t i = 1; i < KINDS; i++)
        CHECK(pthread_create(&threads[i], NULL, live, (void *)(first + i)) == 0);
    live((void *)first);
    for (int i = 1; i < KINDS; i++)
        pthread_join(threads[i], NULL);
    CHECK(MPI_Initialized(&initialized) == MPI_SUCCESS && !initialized);
    return puts(dlopen("libperfd-inject.so", RTLD_NOW | RTLD_NOLOAD) ? "injected" : "alone") < 0;
}
