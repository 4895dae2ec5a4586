/*
 * Stands in for the entry points of GCC's libgomp, which has no interface for tools.
 *
 * All their arguments and results are integers or pointers, so they pass through as words. Nothing
 * that gives a lock back is here: a function may end with a jump to it, which hides whose it is.
 */
#include <string.h>

#include "agent/openmp/routes.h"
#include "agent/openmp/sites.h"
#include "agent/openmp/tasks.h"
#include "agent/openmp/team.h"

#define THUNK_COUNT 256
#define EXIT_UNDEFINED_SYMBOL 127

typedef uintptr_t word;
/* What the compiler has made of the inside of a region or a task. */
typedef void body_function(void *data);

struct region {
    word reductions; /* GOMP_parallel_reductions reads the first word of the data. */
    body_function *body;
    void *data;
    const struct route *route;
    uint32_t name;
    uint32_t wait_name;
    uint32_t team;
    uint32_t size;
};

/* The innermost one that this thread is running, or 0. */
static AGENT_THREAD_LOCAL uintptr_t current_body;

static _Atomic(body_function *) task_bodies[THUNK_COUNT];

/* Ends the process as the loader would have, which happens only if its libgomp is damaged. */
AGENT_NOINLINE static void lack_function(void)
{
    static const char text[] =
        "perfd: the job calls a function of libgomp that no library defines\n";

    syscall(SYS_write, STDERR_FILENO, text, strlen(text));
    _exit(EXIT_UNDEFINED_SYMBOL);
}

static void *next_of(const struct route *route, enum gomp_function function)
{
    if (UNLIKELY(!route->next[function]))
        lack_function();
    return route->next[function];
}

static uint32_t name_at(enum openmp_construct construct, uintptr_t address)
{
    return sites_name(sites_find(construct, address));
}

static void run_body(body_function *body, void *data)
{
    uintptr_t outer = current_body;

    current_body = (uintptr_t)body;
    body(data);
    current_body = outer;
}

static uint32_t ask(const struct region *region, enum gomp_function query)
{
    return (uint32_t)((int (*)(void))region->route->next[query])();
}

/* Each thread of the team runs this, and then goes into the closing barrier. */
static void run_region(void *context)
{
    struct region *region = context;
    uint32_t number = ask(region, FUNCTION_omp_get_thread_num);
    bool waits;

    if (number == 0) {
        region->size = ask(region, FUNCTION_omp_get_num_threads);
        waits = region->size > 1;
    } else {
        waits = team_join(region->team, number);
        core_enter(region->name);
    }
    run_body(region->body, region->data);
    if (waits)
        core_enter(region->wait_name);
    else if (number > 0)
        core_leave(region->name);
}

static void begin_region(struct region *region)
{
    region->name = name_at(OPENMP_PARALLEL, (uintptr_t)region->body);
    region->wait_name = name_at(OPENMP_PARALLEL_WAIT, (uintptr_t)region->body);
    region->team = team_take();
    core_enter(region->name);
}

static void end_region(const struct region *region)
{
    team_end(region->team, region->size);
    team_give_back(region->team);
    if (region->size > 1)
        core_leave(region->wait_name);
    core_leave(region->name);
}

AGENT_NOINLINE static void run_task(void *data, size_t thunk)
{
    body_function *body = task_bodies[thunk];
    uint32_t name = name_at(OPENMP_TASK, (uintptr_t)body);

    tasks_enter(name, true);
    run_body(body, data);
    tasks_leave(name, true);
}

/* The runtime copies a task's data and writes to it, so each body gets a function of its own. */
/* clang-format off */
#define SIXTEEN(X, high)                                                                \
    X(high##0) X(high##1) X(high##2) X(high##3) X(high##4) X(high##5) X(high##6) X(high##7) \
    X(high##8) X(high##9) X(high##a) X(high##b) X(high##c) X(high##d) X(high##e) X(high##f)
#define THUNKS(X)                                                       \
    SIXTEEN(X, 0x0) SIXTEEN(X, 0x1) SIXTEEN(X, 0x2) SIXTEEN(X, 0x3) \
    SIXTEEN(X, 0x4) SIXTEEN(X, 0x5) SIXTEEN(X, 0x6) SIXTEEN(X, 0x7) \
    SIXTEEN(X, 0x8) SIXTEEN(X, 0x9) SIXTEEN(X, 0xa) SIXTEEN(X, 0xb) \
    SIXTEEN(X, 0xc) SIXTEEN(X, 0xd) SIXTEEN(X, 0xe) SIXTEEN(X, 0xf)
#define DEFINE_THUNK(index) static void run_task_##index(void *data) { run_task(data, index); }
#define PICK_THUNK(index) case index: return run_task_##index;
/* clang-format on */

THUNKS(DEFINE_THUNK)

/* A table would have to be relocated in every process. */
static body_function *thunk_at(size_t index)
{
    switch (index) {
        THUNKS(PICK_THUNK)
    default:
        return NULL;
    }
}

static body_function *find_thunk(body_function *body)
{
    static atomic_flag has_told = ATOMIC_FLAG_INIT;

    for (size_t step = 0; step < THUNK_COUNT; step++) {
        size_t index = ((uintptr_t)body / 16 + step) % THUNK_COUNT;
        body_function *found = task_bodies[index];

        if (!found && atomic_compare_exchange_strong(&task_bodies[index], &found, body))
            found = body;
        if (found == body)
            return thunk_at(index);
    }
    if (!atomic_flag_test_and_set(&has_told))
        core_note("Only the first 256 task constructs of a process are recorded");
    return body;
}

AGENT_NOINLINE static word measure_wait(word argument, word (*next)(word),
                                        enum openmp_construct construct, uintptr_t address)
{
    uint32_t name = name_at(construct, address);
    bool is_for_tasks = construct == OPENMP_TASKWAIT || construct == OPENMP_TASKGROUP_WAIT;

    if (is_for_tasks)
        tasks_enter(name, false);
    else
        core_enter(name);

    word result = next(argument);
    if (is_for_tasks)
        tasks_leave(name, false);
    else
        core_leave(name);
    return result;
}

static word route_wait(word argument, enum gomp_function function, enum openmp_construct construct,
                       uintptr_t address)
{
    const struct route *route = routes_find(address);

    /* After a jump, the body around it is all that is known of the place. */
    if (!route->calls_openmp && current_body) {
        address = current_body;
        route = routes_find(address);
    }

    word (*next)(word) = (word(*)(word))next_of(route, function);
    return route->is_measured ? measure_wait(argument, next, construct, address) : next(argument);
}

#define MORE_2(prefix) prefix a, prefix b
#define MORE_3(prefix) MORE_2(prefix), prefix c
#define MORE_5(prefix) MORE_3(prefix), prefix d, prefix e
#define MORE_6(prefix) MORE_5(prefix), prefix f
#define MORE_8(prefix) MORE_6(prefix), prefix g, prefix h
#define MORE_9(prefix) MORE_8(prefix), prefix i

/* See exports.map. */
#define STAND_IN(name, version, ...)                          \
    AGENT_EXPORT word stand_in_##name(__VA_ARGS__);           \
    __asm__(".symver stand_in_" #name "," #name "@" version); \
    word stand_in_##name(__VA_ARGS__)

#define NEXT(route, name) ((__typeof__(&stand_in_##name))next_of(route, FUNCTION_##name))

#define DEFINE_WAIT(name, version, construct)                          \
    STAND_IN(name, version, word argument)                             \
    {                                                                  \
        return route_wait(argument, FUNCTION_##name, construct,        \
                          (uintptr_t)__builtin_return_address(0) - 1); \
    }

/* The measuring half is apart, since a function whose variables are pointed to makes no jump. */
#define DEFINE_REGION(name, version, count)                                               \
    AGENT_NOINLINE static word measure_##name(body_function *body, void *data,            \
                                              MORE_##count(word));                        \
    STAND_IN(name, version, body_function *body, void *data, MORE_##count(word))          \
    {                                                                                     \
        const struct route *route = routes_find((uintptr_t)body);                         \
                                                                                          \
        return (route->is_measured ? measure_##name : NEXT(route, name))(body, data,      \
                                                                         MORE_##count()); \
    }                                                                                     \
    static word measure_##name(body_function *body, void *data, MORE_##count(word))       \
    {                                                                                     \
        struct region region = {                                                          \
            .body = body, .data = data, .route = routes_find((uintptr_t)body)};           \
                                                                                          \
        if (FUNCTION_##name == FUNCTION_GOMP_parallel_reductions)                         \
            region.reductions = *(const word *)data;                                      \
        begin_region(&region);                                                            \
        word result = NEXT(region.route, name)(run_region, &region, MORE_##count());      \
        end_region(&region);                                                              \
        return result;                                                                    \
    }

#define DEFINE_TASK(name, version, count)                                            \
    STAND_IN(name, version, body_function *body, void *data, MORE_##count(word))     \
    {                                                                                \
        const struct route *route = routes_find((uintptr_t)body);                    \
                                                                                     \
        return NEXT(route, name)(route->is_measured ? find_thunk(body) : body, data, \
                                 MORE_##count());                                    \
    }

GOMP_WAITS(DEFINE_WAIT)
GOMP_REGIONS(DEFINE_REGION)
GOMP_TASKS(DEFINE_TASK)
