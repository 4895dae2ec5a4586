/*
 * Each thread's timers, and the numbers under which they are printed.
 *
 * OpenMP may give one number to several threads, in turn or at once. Each still has timers of its
 * own, so that a start needs no lock, and those of one name and number are twins that add up.
 */
#pragma once

#include "agent/gptl/table.h"
#include "shared/util/hash.h"

/* One thread's use of one prefix. */
struct scope {
    struct prefix prefix;
    bool is_off_path; /* Its timers are of MPI calls, which are on the path already. */
};

/* All threads with one number. */
struct lane {
    uint32_t number;
    bool is_by_openmp;             /* Or else by first use, and it gives way to OpenMP's. */
    ARRAY(struct timer *) listing; /* The first of each name, in order of first use. */
    struct map by_name;
};

struct timer_thread {
    /* Its scope, while the short way may be taken: at once, or after asking OpenMP. */
    const struct scope *_Atomic fast_scope;
    const struct scope *_Atomic team_scope;
    struct timer *top;    /* The innermost one that is on, or threads_no_timer. */
    struct timer **guess; /* What the next start is likely to be. */
    int64_t room;         /* Levels that are left above the depth limit. */
    bool asks_openmp;     /* At each call, whether it still has this number in its team. */
    int team_number;
    /* The second guess: what was last started by a name at such an address, or null. */
    ARRAY(struct timer *) by_address;

    _Atomic bool is_outdated; /* The state has changed since it took up the next three. */
    const struct scope *scope;
    uint64_t resets;
    uint64_t initializations;
    struct lane *lane;
    bool is_free;                    /* Its thread has ended. */
    struct timer_thread *same_owner; /* The thread's timers under another number. */
    struct prefix own_prefix;
    struct map scopes;
    struct scope mpi_scope;
    struct scope plain_scope;
    struct timer *first_guess;
    ARRAY(struct timer *) timers;
    struct map by_name;
    char *chunk;
    size_t chunk_left;
    struct event_reader reader;
    struct usage usage;
};

/* Never null: until a thread has timers, it points to some that never take the short way. */
extern AGENT_HIDDEN AGENT_THREAD_LOCAL struct timer_thread *threads_self;
/* Stands outside all timers, and has no name. */
extern AGENT_HIDDEN struct timer threads_no_timer;

/* Null in a program without OpenMP. */
__attribute__((weak)) int omp_get_thread_num(void);

/* Only for a thread that has a timer. The count is a power of two. */
static inline struct timer **threads_second_guess(struct timer_thread *thread, const char *name)
{
    return &thread->by_address.items[hash_mix(0, (uintptr_t)name) & (thread->by_address.count - 1)];
}

/* Returns the caller's timers, up to date with the state. It may take the lock. */
struct timer_thread *threads_find_own(void);
/* The same, if the caller has any. */
void threads_catch_up(void);

/* Writes a name as the scope's timers are known by, and returns the length. */
size_t threads_full_name(const struct prefix *prefix, const char *name, size_t length,
                         char full_name[NAME_LENGTH_MAX + 1]);

/* The rest need the lock. The first forgets the timers of an earlier initialization. */
void threads_start(void);
/* Makes all threads take up the state at their next call. */
void threads_outdate(void);
void threads_for_each_timer(void (*action)(struct timer *timer));
void threads_list(struct timer *timer);

uint32_t threads_count_lanes(void);
/* Returns null if no thread has had that number. */
const struct lane *threads_lane(uint32_t number);
/* The prefix that the threads with that number have now. */
struct prefix threads_prefix_of(const struct lane *lane);
