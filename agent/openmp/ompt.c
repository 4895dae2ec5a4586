/* The tool that LLVM's and Intel's runtimes tell of their constructs, through OMPT. */
#pragma GCC visibility push(default)
#include "agent/openmp/ompt.h"
#pragma GCC visibility pop

#include <stdlib.h>

#include "agent/openmp/loaded.h"
#include "agent/openmp/sites.h"
#include "agent/openmp/tasks.h"
#include "agent/openmp/team.h"

#define RUNTIMES_MAX 8

/* The runtime keeps one word for each region, and one for each task. Both start as 0. */
struct region {
    uint64_t site : SITE_BITS;
    uint64_t team : TEAM_BITS;
};

struct task {
    uint64_t site : SITE_BITS; /* For a thread's part of a region, the region's. */
    uint64_t work : SITE_BITS; /* The loop or the like whose barrier is yet to come. */
    uint64_t wait : SITE_BITS;
    uint64_t team : TEAM_BITS;
    uint64_t is_working : 1;
    uint64_t is_explicit : 1;
    uint64_t is_running : 1; /* It has started on this thread, and others may run inside it. */
    uint64_t is_worker : 1;
    uint64_t is_alone : 1;
    uint64_t is_told_of_end : 1; /* See team_join(). */
    uint64_t has_arrived : 1;    /* At the closing barrier. */
};

_Static_assert(sizeof(struct region) == 8 && sizeof(struct task) == 8, "each is an ompt_data_t");

struct start {
    uintptr_t caller;
    struct ompt_tool *(*next)(unsigned version, const char *runtime);
    bool has_sanitizer;
};

static struct {
    struct extent whole;
    struct extent tests[2]; /* The functions that try a lock. */
} runtimes[RUNTIMES_MAX];

/* What the thread that starts a region keeps of it, by team. */
static struct {
    _Alignas(64) const void *caller;
    uint32_t size;
} starts[1 << TEAM_BITS];

static _Atomic size_t runtime_count;

static AGENT_THREAD_LOCAL uint32_t awaited_lock; /* A name. */
static AGENT_THREAD_LOCAL uintptr_t taskloop_place;

/* A runtime that was reached by a jump gives none, or its own. Then `around` stands in. */
static uintptr_t place_of(const void *return_address, uintptr_t around)
{
    uintptr_t address = (uintptr_t)return_address;

    for (size_t i = 0; i < runtime_count; i++) {
        if (extent_holds(runtimes[i].whole, address))
            return around;
    }
    return address ? address - 1 : around;
}

static uint32_t site_in(const struct task *task, enum openmp_construct construct,
                        const void *caller)
{
    return sites_find(construct, place_of(caller, task ? sites_address(task->site) : 0));
}

static void on_parallel_begin(struct task *task, const void *frame UNUSED, struct region *region,
                              unsigned requested_size, int flags, const void *caller)
{
    uint32_t site = flags & OMPT_PARALLEL_IS_LEAGUE ? 0 : site_in(task, OPENMP_PARALLEL, caller);

    *region = (struct region){.site = site, .team = site && requested_size != 1 ? team_take() : 0};
    if (region->team)
        starts[region->team].caller = caller;
    core_enter(sites_name(site));
}

static void on_parallel_end(struct region *region, struct task *task UNUSED, int flags UNUSED,
                            const void *caller UNUSED)
{
    team_give_back(region->team);
    core_leave(sites_name(region->site));
    *region = (struct region){0};
}

/* Some have no event for their end: a cancelled loop, and a `single` that GCC has compiled. */
static void end_work(struct task *task)
{
    if (task->is_working)
        core_leave(sites_name(task->work));
    task->is_working = false;
}

static void on_implicit_task(enum ompt_endpoint endpoint, struct region *region, struct task *task,
                             unsigned size, unsigned number, int flags)
{
    if (!task || !(flags & OMPT_TASK_IS_IMPLICIT))
        return;
    if (endpoint == OMPT_END) {
        /* A worker's end is told at any time between the barrier and the next region. */
        if (number == 0 && !task->is_worker)
            end_work(task);
        return;
    }
    if (!region)
        return;
    *task = (struct task){.site = region->site,
                          .team = region->team,
                          .is_running = true,
                          .is_worker = number > 0,
                          .is_alone = size == 1};
    if (number > 0) {
        task->is_told_of_end = team_join(region->team, number);
        core_enter(sites_name(region->site));
    } else if (region->team) {
        starts[region->team].size = size;
    }
}

static void on_work(enum ompt_work kind, enum ompt_endpoint endpoint, struct region *region UNUSED,
                    struct task *task, uint64_t count UNUSED, const void *caller)
{
    bool is_loop =
        kind == OMPT_WORK_LOOP || (kind >= OMPT_WORK_LOOP_STATIC && kind <= OMPT_WORK_LOOP_OTHER);

    if (kind == OMPT_WORK_TASKLOOP)
        taskloop_place = endpoint == OMPT_BEGIN ? place_of(caller, 0) : 0;
    if (!task || !(is_loop || kind <= OMPT_WORK_SINGLE_OTHER))
        return;
    end_work(task);
    if (endpoint != OMPT_BEGIN)
        return;
    task->work = site_in(task,
                         is_loop                      ? OPENMP_FOR
                         : kind == OMPT_WORK_SECTIONS ? OPENMP_SECTIONS
                                                      : OPENMP_SINGLE,
                         caller);
    task->is_working = kind != OMPT_WORK_SINGLE_OTHER;
    if (task->is_working)
        core_enter(sites_name(task->work));
}

/* Before OpenMP 5.1, only its address tells the closing barrier from that of a loop. */
static bool is_closing(enum ompt_sync kind, const struct task *task, const void *caller)
{
    return kind == OMPT_BARRIER_PARALLEL || kind == OMPT_BARRIER_TEAMS ||
           (kind <= OMPT_BARRIER_IMPLICIT &&
            (task->is_worker ? !caller : caller == starts[task->team].caller));
}

static uint32_t wait_after(uint32_t site)
{
    return sites_find(OPENMP_PARALLEL_WAIT + sites_construct(site), sites_address(site));
}

static void begin_barrier(enum ompt_sync kind, struct task *task, const void *caller)
{
    end_work(task);
    task->has_arrived = is_closing(kind, task, caller);
    if (task->is_alone) {
        task->wait = 0;
    } else if (!task->has_arrived) {
        task->wait = task->work && kind != OMPT_BARRIER_EXPLICIT
                         ? wait_after(task->work)
                         : site_in(task, OPENMP_BARRIER_WAIT, caller);
    } else if (task->is_worker && !task->is_told_of_end) {
        core_leave(sites_name(task->site));
    } else {
        /* It also ends a loop that has no barrier of its own, as that of `parallel for`. */
        task->wait =
            wait_after(sites_construct(task->work) == OPENMP_FOR ? task->work : task->site);
    }
    /* A reduction has a barrier of its own before the loop's. */
    if (kind != OMPT_BARRIER_IMPLEMENTATION)
        task->work = 0;
    core_enter(sites_name(task->wait));
}

static void on_sync_wait(enum ompt_sync kind, enum ompt_endpoint endpoint,
                         struct region *region UNUSED, struct task *task, const void *caller)
{
    bool is_for_tasks = kind == OMPT_TASKWAIT || kind == OMPT_TASKGROUP;

    if (!task || kind == OMPT_REDUCTION)
        return;
    if (endpoint == OMPT_BEGIN && is_for_tasks) {
        task->wait =
            site_in(task, kind == OMPT_TASKWAIT ? OPENMP_TASKWAIT : OPENMP_TASKGROUP_WAIT, caller);
        tasks_enter(sites_name(task->wait), false);
    } else if (endpoint == OMPT_BEGIN) {
        begin_barrier(kind, task, caller);
    } else if (is_for_tasks) {
        tasks_leave(sites_name(task->wait), false);
        task->wait = 0;
    } else if (!(task->has_arrived && task->is_worker)) {
        if (task->has_arrived)
            team_end(task->team, starts[task->team].size);
        core_leave(sites_name(task->wait));
        task->wait = 0;
    }
}

static void on_task_create(struct task *parent, const void *frame UNUSED, struct task *task,
                           int flags, int has_dependences UNUSED, const void *caller)
{
    uintptr_t around = taskloop_place ? taskloop_place : parent ? sites_address(parent->site) : 0;

    if (flags & OMPT_TASK_IS_EXPLICIT)
        *task = (struct task){.site = sites_find(OPENMP_TASK, place_of(caller, around)),
                              .is_explicit = true};
}

/* A switch starts a task inside the prior one, or an untied task gives way to the outer one. */
static void on_task_schedule(struct task *prior, enum ompt_task_status status, struct task *next)
{
    bool is_switch = status == OMPT_TASK_SWITCH || status == OMPT_TASK_YIELD;

    if (is_switch && next && next->is_explicit && !next->is_running) {
        next->is_running = true;
        tasks_enter(sites_name(next->site), true);
    } else if ((is_switch || status <= OMPT_TASK_DETACH) && prior && prior->is_explicit &&
               prior->is_running) {
        prior->is_running = false;
        tasks_leave(sites_name(prior->site), true);
    }
}

static void on_mutex_acquired(void)
{
    core_leave(awaited_lock);
    awaited_lock = NAME_NULL;
}

/* Older runtimes tell of a try as of any other request, and say nothing when it fails. */
static bool is_try(enum ompt_mutex kind, uintptr_t sender)
{
    for (size_t i = 0; i < runtime_count; i++) {
        if (extent_holds(runtimes[i].tests[0], sender) ||
            extent_holds(runtimes[i].tests[1], sender))
            return true;
    }
    return kind == OMPT_MUTEX_TEST_LOCK || kind == OMPT_MUTEX_TEST_NEST_LOCK;
}

static void on_mutex_acquire(enum ompt_mutex kind, unsigned hint UNUSED, unsigned method UNUSED,
                             uint64_t id UNUSED, const void *caller)
{
    enum openmp_construct construct = kind == OMPT_MUTEX_CRITICAL  ? OPENMP_CRITICAL_WAIT
                                      : kind == OMPT_MUTEX_ATOMIC  ? OPENMP_ATOMIC_WAIT
                                      : kind == OMPT_MUTEX_ORDERED ? OPENMP_ORDERED_WAIT
                                                                   : OPENMP_LOCK_WAIT;

    on_mutex_acquired();
    if (is_try(kind, (uintptr_t)__builtin_return_address(0)))
        return;
    awaited_lock = sites_name(site_in(NULL, construct, caller));
    core_enter(awaited_lock);
}

static int initialize(ompt_lookup lookup, int device UNUSED, void *data UNUSED)
{
    ompt_set_callback set = (ompt_set_callback)lookup("ompt_set_callback");

    if (!set)
        return 0;
    set(OMPT_PARALLEL_BEGIN, (ompt_function)on_parallel_begin);
    set(OMPT_PARALLEL_END, (ompt_function)on_parallel_end);
    set(OMPT_IMPLICIT_TASK, (ompt_function)on_implicit_task);
    set(OMPT_WORK, (ompt_function)on_work);
    set(OMPT_SYNC_REGION_WAIT, (ompt_function)on_sync_wait);
    set(OMPT_TASK_CREATE, (ompt_function)on_task_create);
    set(OMPT_TASK_SCHEDULE, (ompt_function)on_task_schedule);
    set(OMPT_MUTEX_ACQUIRE, (ompt_function)on_mutex_acquire);
    set(OMPT_MUTEX_ACQUIRED, on_mutex_acquired);
    /* This comes instead if the thread has the lock already. */
    set(OMPT_NEST_LOCK, on_mutex_acquired);
    return 1;
}

static void finalize(void *data UNUSED)
{
}

static void survey(const struct loaded *loaded, void *context)
{
    struct start *start = context;
    const struct dynamic *self = loaded_at(loaded, (uintptr_t)survey);
    const struct dynamic *caller = loaded_at(loaded, start->caller);

    for (const struct dynamic *object = loaded->objects; object < loaded->objects + loaded->count;
         object++) {
        bool is_runtime = dynamic_function(object, "__kmpc_fork_call");

        start->has_sanitizer |= dynamic_function(object, "__tsan_init") != NULL;
        if (object > self && !is_runtime && !start->next)
            start->next = dynamic_function(object, "ompt_start_tool");
        /* One that is linked into the program shares its addresses. */
        if (object == caller && is_runtime && object != loaded->objects &&
            runtime_count < RUNTIMES_MAX) {
            runtimes[runtime_count].whole = object->extent;
            runtimes[runtime_count].tests[0] = dynamic_extent_of(object, "__kmpc_test_lock");
            runtimes[runtime_count].tests[1] = dynamic_extent_of(object, "__kmpc_test_nest_lock");
            runtime_count++;
        }
    }
}

/* A runtime takes one tool. The job's own goes first, as does the one for the sanitizer. */
struct ompt_tool *ompt_start_tool(unsigned version, const char *runtime)
{
    static struct ompt_tool tool = {.initialize = initialize, .finalize = finalize};
    struct start start = {.caller = (uintptr_t)__builtin_return_address(0)};
    const char *libraries = getenv("OMP_TOOL_LIBRARIES");

    loaded_inspect(survey, &start);

    struct ompt_tool *own = start.next ? start.next(version, runtime) : NULL;
    if (!core_is_loaded())
        return own;
    if (own || start.has_sanitizer || (libraries && *libraries)) {
        core_note("The job has an OMPT tool of its own, which gets the constructs; to record them, "
                  "run without it, OMP_TOOL_LIBRARIES and ThreadSanitizer");
        return own;
    }
    perfd_module_fact(OPENMP_FACT, runtime && *runtime ? runtime : "OMPT");
    return &tool;
}
