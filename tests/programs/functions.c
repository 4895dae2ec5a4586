/* Instrumented functions that call each other in ordinary ways. */
#include <alloca.h>
#include <pthread.h>

#include "measured.h"

LEAF(leaf)
LEAF(other_leaf)

MEASURED static void branch(void)
{
    REPEAT(3)
        leaf();
    other_leaf();
}

static void nested(void)
{
    REPEAT(10)
        branch();
    leaf();
}

__attribute__((always_inline)) static inline void inner(void)
{
    leaf();
}

__attribute__((always_inline)) static inline void outer(void)
{
    inner();
    inner();
}

static void inlined(void)
{
    REPEAT(10) {
        outer();
        inner();
    }
}

MEASURED static void large_frame(void)
{
    char bytes[200000];

    explicit_bzero(bytes, sizeof(bytes));
    outer();
    leaf();
}

MEASURED static void growing_frame(size_t size)
{
    inner();
    explicit_bzero(alloca(size), size);
    inner();
}

static void odd_frames(void)
{
    REPEAT(10) {
        large_frame();
        growing_frame(1 + 20000 * (size_t)(9 - turn));
        leaf();
    }
}

static int fibonacci(int number)
{
    return number < 2 ? number : fibonacci(number - 1) + fibonacci(number - 2);
}

static void recursive(void)
{
    CHECK(fibonacci(15) == 610);
}

static void *worker(void *calls)
{
    REPEAT((long)calls)
        leaf();
    return NULL;
}

static void threads(void)
{
    pthread_t workers[4];

    for (long i = 0; i < 4; i++)
        CHECK(pthread_create(&workers[i], NULL, worker, (void *)(1000 * (i + 1))) == 0);
    for (int i = 0; i < 4; i++)
        pthread_join(workers[i], NULL);
}

MEASURED static void dive(int levels)
{
    if (levels > 1)
        dive(levels - 1);
    else
        other_leaf();
}

static void deep(void)
{
    REPEAT(2) {
        dive(100000);
        leaf();
    }
}

static void right(int levels);

MEASURED static void left(int levels)
{
    if (levels > 1) {
        left(levels - 1);
        right(levels - 1);
    }
}

MEASURED static void right(int levels)
{
    if (levels > 1) {
        right(levels - 1);
        left(levels - 1);
    }
}

static void million_paths(void)
{
    leaf();
    left(20);
    leaf();
}

MAIN(SCENARIO(nested), SCENARIO(inlined), SCENARIO(odd_frames), SCENARIO(recursive),
     SCENARIO(threads), SCENARIO(deep), SCENARIO(million_paths))
