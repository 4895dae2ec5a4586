/* Has a fork wait for the module's walks of the loader's objects. */
#include "agent/cuda/forks.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>

#include "shared/segment/clock.h"

#define WAIT_STEP_NS (100 * NS_PER_US)
/* The walk may be waiting for the thread that forks, or be beneath its signal handler. */
#define PATIENCE_NS (2 * NS_PER_S)

/* Each side counts itself before it reads the other's count, all sequentially consistent. */
static atomic_uint forks;
static atomic_uint walks;

static void before_fork(void)
{
    int saved_errno = errno;
    uint64_t deadline_ns = clock_now_ns() + PATIENCE_NS;

    forks++;
    while (walks && clock_now_ns() < deadline_ns)
        nanosleep(&(struct timespec){.tv_nsec = WAIT_STEP_NS}, NULL);
    errno = saved_errno;
}

static void in_parent(void)
{
    forks--;
}

/* The child's own forks must not wait for a thread that it lacks. */
static void in_child(void)
{
    walks = 0;
}

void forks_watch(void)
{
    pthread_atfork(before_fork, in_parent, in_child);
}

bool forks_hold_off(void)
{
    walks++;
    if (!forks)
        return true;
    walks--;
    return false;
}

void forks_allow(void)
{
    walks--;
}
