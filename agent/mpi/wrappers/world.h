/* The state of MPI in this process, and the one lock over the module's tables. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

#include "agent/mpi/wrappers/library.h"

enum world_state {
    WORLD_WAITING,
    WORLD_RUNNING, /* Only now may handlers call MPI. */
    WORLD_STOPPED,
};

struct world {
    _Atomic enum world_state state;
    bool threaded;    /* The job has MPI_THREAD_MULTIPLE. */
    bool is_injected; /* The module has not seen all of the job's calls. */
    pthread_mutex_t mutex;
};

extern AGENT_HIDDEN struct world world;

static inline enum world_state world_state(void)
{
    /* Pairs with the release in world_start(). */
    return atomic_load_explicit(&world.state, memory_order_acquire);
}

/* MPI calls back with its own locks held, so nobody may call it while holding this one. */
static inline void world_lock(void)
{
    if (world.threaded)
        pthread_mutex_lock(&world.mutex);
}

static inline void world_unlock(void)
{
    if (world.threaded)
        pthread_mutex_unlock(&world.mutex);
}

/* Does nothing unless MPI is initialised. The job's own tool may hide MPI_Init from perfd. */
void world_start(void);
void world_stop(void);
void world_control(int level);

/* Returns zeroed memory, or leaves a note and returns null. Keeps errno. */
void *world_allocate(size_t count, size_t size);

/* Leaves a note unless the flag says that it was left before. */
void world_note_once(atomic_flag *noted, const char *text);
