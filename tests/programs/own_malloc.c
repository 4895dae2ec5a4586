/* A program whose own malloc is instrumented, holds a lock, and has the first event of a thread. */
#include <pthread.h>
#include <stdatomic.h>

#include "measured.h"

#define HEADER_BYTES 16

static _Alignas(HEADER_BYTES) char heap[1 << 24];
static size_t used;
static long allocations;
static atomic_flag lock = ATOMIC_FLAG_INIT;

MEASURED static void *carve(size_t size)
{
    char *block = heap + used + HEADER_BYTES;

    used += (size + 2 * HEADER_BYTES - 1) / HEADER_BYTES * HEADER_BYTES;
    CHECK(used <= sizeof(heap));
    memcpy(block - HEADER_BYTES, &size, sizeof(size));
    allocations++;
    return block;
}

/* One thread runs at a time, so a lock that is held means that malloc was entered again. */
PLAIN static void *allocate(size_t size)
{
    CHECK(!atomic_flag_test_and_set(&lock));
    void *block = carve(size);
    atomic_flag_clear(&lock);
    return block;
}

PLAIN void *malloc(size_t size)
{
    return allocate(size);
}

PLAIN void *calloc(size_t count, size_t size)
{
    return allocate(count * size);
}

PLAIN void *realloc(void *old, size_t size)
{
    void *block = allocate(size);
    size_t old_size = old ? *(size_t *)((char *)old - HEADER_BYTES) : 0;

    return old ? memcpy(block, old, old_size < size ? old_size : size) : block;
}

PLAIN void free(void *block)
{
    (void)block;
}

PLAIN static void *worker(void *unused)
{
    REPEAT(100) {
        void *volatile block = malloc(100);

        free(block);
    }
    return unused;
}

PLAIN int main(void)
{
    REPEAT(3) {
        pthread_t thread;

        CHECK(pthread_create(&thread, NULL, worker, NULL) == 0);
        pthread_join(thread, NULL);
    }
    fprintf(stderr, "carve=%ld\n", allocations);
    return 0;
}
