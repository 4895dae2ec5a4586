/* Finds the OpenMP barriers at which threads wait for a slower one. */
#include <string.h>

#include "cli/render/words.h"
#include "cli/views/judge.h"
#include "shared/segment/openmp.h"

#define SHARE_MIN 0.05 /* Of the process's time. */
/* Where no thread is the slow one, waits have to be longer than those that any barrier has. */
#define TURNS_SHARE_MIN 0.2
#define TURNS_WAIT_MIN_NS (200 * NS_PER_US)
#define FINDINGS_MAX 2

/* One thread's waits at one barrier. */
struct waiter {
    uint32_t name;
    uint32_t process;
    uint32_t thread;
    bool estimated;
    uint64_t calls;
    uint64_t wait_ns;
};

typedef ARRAY(struct waiter) waiter_list;

/* Those of one process at one barrier. */
struct imbalance {
    struct waiter slowest; /* It waited least. */
    size_t thread_count;
    uint64_t wait_ns; /* The mean of the others, or of all if they take turns. */
    uint64_t cost_ns;
    bool takes_turns;
};

static const struct barrier {
    enum openmp_construct wait;
    enum openmp_construct work; /* What it ends, or else the same. */
    const char *advice;
} barriers[] = {
    {OPENMP_PARALLEL_WAIT, OPENMP_PARALLEL,
     "Spread the work more evenly; for a loop, try schedule(dynamic) or schedule(guided)."},
    {OPENMP_FOR_WAIT, OPENMP_FOR,
     "Try schedule(dynamic) or schedule(guided), smaller chunks, or nowait."},
    {OPENMP_SECTIONS_WAIT, OPENMP_SECTIONS, "Split the longest section, or use tasks."},
    {OPENMP_SINGLE_WAIT, OPENMP_SINGLE, "Share that work among the threads, or add nowait."},
    {OPENMP_BARRIER_WAIT, OPENMP_BARRIER_WAIT,
     "Spread the work before it more evenly; for a loop, try schedule(dynamic) or "
     "schedule(guided)."},
};

static const struct barrier *barrier_of(const struct name *name)
{
    for (size_t i = 0; name->kind == PERFD__V1__SITE__KIND__OPENMP && i < LENGTH(barriers); i++) {
        if (strcmp(name->unit, openmp_construct_text(barriers[i].wait)) == 0)
            return &barriers[i];
    }
    return NULL;
}

static int compare_waiters(const void *left, const void *right)
{
    const struct waiter *one = left;
    const struct waiter *other = right;

    return one->name != other->name ? COMPARE(one->name, other->name)
                                    : COMPARE(one->process, other->process);
}

/* A barrier's own time leaves out the tasks that ran in it. */
static void gather_waiters(const struct profile *profile, waiter_list *waiters)
{
    struct map places = {0};

    array_for_each(call, &profile->measures.calls) {
        const struct thread *thread = &profile->threads.items[call->origin.thread];
        const uint32_t key[] = {profile->paths.nodes.items[call->origin.path].name,
                                call->origin.thread};

        if (!call->timed || thread->number < 0 || !barrier_of(&profile->names.items[key[0]]))
            continue;

        union map_value *place = map_put(&places, key, sizeof(key));
        if (!place->number)
            place->number = waiters->count + 1;

        struct waiter *waiter = array_at(waiters, place->number - 1);
        waiter->name = key[0];
        waiter->process = thread->process;
        waiter->thread = key[1];
        waiter->estimated |= call->self_estimated;
        waiter->calls += MAX(call->calls, 1);
        waiter->wait_ns += call->self_ns;
    }
    array_sort(waiters, compare_waiters);
    map_finish(&places);
}

static double mean_wait_ns(const struct waiter *waiter)
{
    return (double)waiter->wait_ns / (double)waiter->calls;
}

/*
 * With even work, all would arrive as the mean thread did. Estimated waits, which were microseconds
 * each, and threads that were seldom in the team, say too little.
 */
static struct imbalance weigh(const struct profile *profile, const struct waiter *waiters,
                              size_t count)
{
    const struct process *process = &profile->processes.items[waiters->process];
    double life_ns = (double)process_recorded_ns(process, process->life);
    struct imbalance imbalance = {0};
    uint64_t calls = 0;
    double sum_ns = 0;
    double measured_ns = 0;

    for (size_t i = 0; i < count; i++)
        calls = MAX(calls, waiters[i].calls);
    for (const struct waiter *waiter = waiters; waiter < waiters + count; waiter++) {
        if (waiter->calls * 2 <= calls)
            continue;
        if (!imbalance.thread_count++ || mean_wait_ns(waiter) < mean_wait_ns(&imbalance.slowest))
            imbalance.slowest = *waiter;
        sum_ns += mean_wait_ns(waiter) * (double)calls;
        measured_ns += waiter->estimated ? 0 : mean_wait_ns(waiter) * (double)calls;
    }
    if (imbalance.thread_count < 2 || measured_ns < sum_ns / 2)
        return (struct imbalance){0};

    double mean_ns = sum_ns / (double)imbalance.thread_count;
    double least_ns = mean_wait_ns(&imbalance.slowest) * (double)calls;
    imbalance.takes_turns = least_ns > mean_ns - least_ns &&
                            least_ns >= TURNS_SHARE_MIN * life_ns &&
                            least_ns >= (double)calls * TURNS_WAIT_MIN_NS;

    double cost_ns = imbalance.takes_turns ? mean_ns : mean_ns - least_ns;
    imbalance.wait_ns =
        (uint64_t)(imbalance.takes_turns
                       ? mean_ns
                       : (sum_ns - least_ns) / (double)(imbalance.thread_count - 1));
    if (cost_ns >= FINDING_COST_MIN_NS && cost_ns >= SHARE_MIN * life_ns)
        imbalance.cost_ns = (uint64_t)cost_ns;
    return imbalance;
}

/* Whether the slow thread was late mostly because it queued for a CPU, outside its waits. */
static bool lacked_cpu(const struct profile *profile, const struct imbalance *imbalance)
{
    uint64_t queued_ns = 0;

    array_for_each(spell, &profile->measures.spells) {
        const struct name *name = profile_path_name(profile, spell->origin.path);

        if (spell->origin.thread == imbalance->slowest.thread && spell->state == SPELL_RUNNABLE &&
            spell->origin.path && !barrier_of(name))
            queued_ns += spell->time_ns;
    }
    return queued_ns > imbalance->wait_ns / 4 * 3;
}

/* "at the end of omp for in solve (solver.c:42)", allocated. */
static char *spell_place(const struct name *name, const struct barrier *barrier)
{
    char *start = text_format("omp %s", name->unit);
    const char *rest = text_after(name->text, start);
    char *text =
        rest && barrier->work != barrier->wait
            ? text_format("at the end of omp %s%s", openmp_construct_text(barrier->work), rest)
            : text_format("at omp barrier%s", rest ? rest : "");

    free(start);
    return text;
}

static void tell(const struct profile *profile, const struct imbalance *imbalance,
                 finding_list *findings)
{
    const struct name *name = &profile->names.items[imbalance->slowest.name];
    const struct barrier *barrier = barrier_of(name);
    int32_t rank = profile->processes.items[imbalance->slowest.process].rank;
    size_t others = imbalance->thread_count - 1;
    char *place = spell_place(name, barrier);
    char *whose = rank < 0 ? text_copy("") : text_format(" of rank %d", rank);
    const char *cause =
        lacked_cpu(profile, imbalance)
            ? "Much of that time it lacked a CPU, so first check that each thread has "
              "a core of its own. "
            : "";
    char *text =
        imbalance->takes_turns
            ? text_format("The %zu threads%s take turns at being late, and waited %s each %s. %s",
                          imbalance->thread_count, whose, words_time(imbalance->wait_ns).text,
                          place, barrier->advice)
            : text_format("%zu thread%s%s waited %s%s for thread %d %s. %s%s", others,
                          words_plural(others), whose, words_time(imbalance->wait_ns).text,
                          others > 1 ? " each" : "",
                          profile->threads.items[imbalance->slowest.thread].number, place, cause,
                          barrier->advice);

    *array_push(findings) =
        (struct finding){"thread_imbalance", text, imbalance->cost_ns, rank, "regions"};
    free(place);
    free(whose);
}

static int compare_imbalances(const void *left, const void *right)
{
    return COMPARE(((const struct imbalance *)right)->cost_ns,
                   ((const struct imbalance *)left)->cost_ns);
}

void judge_threads(const struct profile *profile, finding_list *findings)
{
    ARRAY(struct imbalance) worst = {0}; /* Of the processes, for each barrier. */
    waiter_list waiters = {0};

    gather_waiters(profile, &waiters);
    for (size_t first = 0, end = 0; first < waiters.count; first = end) {
        while (end < waiters.count &&
               compare_waiters(&waiters.items[first], &waiters.items[end]) == 0)
            end++;

        struct imbalance imbalance = weigh(profile, &waiters.items[first], end - first);
        struct imbalance *last = worst.count ? &worst.items[worst.count - 1] : NULL;
        if (imbalance.cost_ns && (!last || last->slowest.name != imbalance.slowest.name))
            array_append(&worst, imbalance);
        else if (last && imbalance.cost_ns > last->cost_ns)
            *last = imbalance;
    }
    array_sort(&worst, compare_imbalances);
    for (size_t i = 0; i < MIN(worst.count, FINDINGS_MAX); i++)
        tell(profile, &worst.items[i], findings);
    array_finish(&worst);
    array_finish(&waiters);
}
