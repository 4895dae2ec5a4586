/* Instrumented code before main and after it, and as threads end. */
#include <pthread.h>

#include "measured.h"

/* What a C++ compiler calls for a thread_local with a destructor. */
int __cxa_thread_atexit_impl(void (*function)(void *), void *object, void *module);
extern void *__dso_handle;

static pthread_key_t key;

LEAF(leaf)

/* Runs before the constructors of every library, the agent's included. */
static void earliest(void)
{
    leaf();
}
__attribute__((section(".preinit_array"), used)) static void (*const preinit)(void) = earliest;

__attribute__((constructor)) static void constructor(void)
{
    leaf();
}

__attribute__((destructor)) static void destructor(void)
{
    leaf();
}

static void at_exit(void)
{
    leaf();
}

static void local_destructor(void *unused)
{
    (void)unused;
    leaf();
}

static void key_destructor(void *unused)
{
    (void)unused;
    leaf();
}

MEASURED static void leave_thread(void)
{
    pthread_exit(NULL);
}

static void *worker(void *unused)
{
    pthread_setspecific(key, &key);
    __cxa_thread_atexit_impl(local_destructor, NULL, &__dso_handle);
    return unused;
}

static void *quitter(void *unused)
{
    leave_thread();
    return unused;
}

static void edges(void)
{
    CHECK(atexit(at_exit) == 0 && pthread_key_create(&key, key_destructor) == 0);
    REPEAT(3) {
        pthread_t thread;

        CHECK(pthread_create(&thread, NULL, worker, NULL) == 0);
        pthread_join(thread, NULL);
        CHECK(pthread_create(&thread, NULL, quitter, NULL) == 0);
        pthread_join(thread, NULL);
    }
}

MAIN(SCENARIO(edges))
