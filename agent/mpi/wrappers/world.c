/* Starts and stops the module's bookkeeping along with MPI. */
#include "agent/mpi/wrappers/world.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "agent/include/perfd.h"
#include "agent/module.h"
#include "agent/mpi/wrappers/communicator.h"

/* Larger than MPI_MAX_LIBRARY_VERSION_STRING, which the job's library may have set higher. */
#define VERSION_SIZE 32768

struct world world = {.mutex = PTHREAD_MUTEX_INITIALIZER};

/* Keeps the first line, with each run of blanks as one space. */
static void tidy_version(char *text)
{
    char *end = text;

    for (const char *next = text; *next && *next != '\n'; next++) {
        if (*next != ' ' && *next != '\t')
            *end++ = *next;
        else if (end > text && end[-1] != ' ')
            *end++ = ' ';
    }
    *end = '\0';
}

static void report_version(void)
{
    char *version = world_allocate(VERSION_SIZE, 1);
    int length;

    if (version && library.PMPI_Get_library_version(version, &length) == MPI_SUCCESS) {
        tidy_version(version);
        perfd_module_fact("mpi", version);
    }
    free(version);
}

static bool is_initialized(void)
{
    int initialized = 0, finalized = 0;

    library.PMPI_Initialized(&initialized);
    library.PMPI_Finalized(&finalized);
    return initialized && !finalized;
}

static void start(void)
{
    int level = MPI_THREAD_MULTIPLE;

    library.PMPI_Query_thread(&level);
    world.threaded = level == MPI_THREAD_MULTIPLE;
    communicators_start();
    perfd_module_set_rank(communicator_world.rank, communicator_world.size);
    report_version();
    /* Pairs with the acquire in world_state(). */
    atomic_store_explicit(&world.state, WORLD_RUNNING, memory_order_release);
}

void world_start(void)
{
    static pthread_mutex_t starting = PTHREAD_MUTEX_INITIALIZER;
    int saved_errno = errno;

    pthread_mutex_lock(&starting);
    if (world_state() == WORLD_WAITING && is_initialized())
        start();
    pthread_mutex_unlock(&starting);
    errno = saved_errno;
}

void world_stop(void)
{
    if (atomic_exchange(&world.state, WORLD_STOPPED) == WORLD_RUNNING)
        communicators_stop();
}

void world_control(int level)
{
    if (level == 0)
        perfd_pause();
    else if (level == 1)
        perfd_resume();
}

void *world_allocate(size_t count, size_t size)
{
    static atomic_flag noted = ATOMIC_FLAG_INIT;
    int saved_errno = errno;
    void *memory = calloc(count, size);

    if (!memory)
        world_note_once(&noted, "some MPI messages are not counted: the process ran out of "
                                "memory; raise its limit");
    errno = saved_errno;
    return memory;
}

void world_note_once(atomic_flag *noted, const char *text)
{
    if (!atomic_flag_test_and_set(noted))
        perfd_module_note(BINDING_SOURCE, text);
}
