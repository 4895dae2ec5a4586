/* Adds up each thread's spells. */
#include "cli/analysis/hindrance.h"

#include "cli/analysis/efficiency.h"
#include "cli/profile/spells.h"
#include "shared/util/memory.h"

/* The largest sum so far among those of one thread. */
struct contest {
    struct map sums;
    uint64_t most_ns;
};

struct contests {
    struct contest cpus;
    struct contest thieves[2];
    struct contest paths[2];
};

static void enter_contest(struct contest *contest, uint32_t entrant, uint64_t time_ns,
                          uint32_t *winner)
{
    uint64_t sum_ns = map_put(&contest->sums, &entrant, sizeof(entrant))->number += time_ns;

    if (sum_ns >= contest->most_ns) {
        contest->most_ns = sum_ns;
        *winner = entrant;
    }
}

static void finish_contests(struct contests *contests)
{
    map_finish(&contests->cpus.sums);
    for (size_t i = 0; i < LENGTH(contests->thieves); i++) {
        map_finish(&contests->thieves[i].sums);
        map_finish(&contests->paths[i].sums);
    }
    *contests = (struct contests){0};
}

static enum occupation occupation_of(const struct spell *spell)
{
    if (spell->state == SPELL_RUNNABLE)
        return OCCUPATION_QUEUE;
    if (spell->subject == PERFD__V1__SCHED_TOTAL__BLOCK__UNINTERRUPTIBLE)
        return OCCUPATION_IO;
    return spell->subject == PERFD__V1__SCHED_TOTAL__BLOCK__SLEEP ? OCCUPATION_SLEEP
                                                                  : OCCUPATION_BLOCKED;
}

static void add_theft(const struct profile *profile, const struct spell *spell, bool is_outside_mpi,
                      struct hindrance *sum, struct contests *contests)
{
    bool is_own = profile->thieves.items[spell->subject].kind == PERFD__V1__THIEF__KIND__JOB;
    struct theft *theft = is_own ? &sum->by_job : &sum->by_others;

    theft->time_ns += spell->time_ns;
    enter_contest(&contests->thieves[is_own], spell->subject, spell->time_ns, &theft->thief);
    theft->thief_ns = contests->thieves[is_own].most_ns;
    if (!is_outside_mpi)
        return;
    theft->outside_mpi_ns += spell->time_ns;
    enter_contest(&contests->paths[is_own], spell->origin.path, spell->time_ns, &theft->path);
}

struct hindrance *hindrance_measure(const struct profile *profile)
{
    struct hindrance *threads = memory_new(profile->threads.count, sizeof(*threads));
    bool *outside_mpi = profile_find_paths_outside_mpi(profile);
    uint64_t *mpi_ns = efficiency_mpi_times(profile);
    struct contests contests = {0};

    array_for_each(spell, &profile->measures.spells) {
        struct hindrance *sum = &threads[spell->origin.thread];
        bool is_outside_mpi = outside_mpi[spell->origin.path];

        if (!sum->known_ns)
            finish_contests(&contests);
        sum->known_ns += spell->time_ns;
        sum->migrations += spell->migrations;
        if (spell->state == SPELL_RUNNING) {
            sum->running_ns += spell->time_ns;
            enter_contest(&contests.cpus, spell->subject, spell->time_ns, &sum->cpu);
            sum->cpu_count = (uint32_t)contests.cpus.sums.count;
        } else if (is_outside_mpi) {
            sum->outside_mpi_ns[occupation_of(spell)] += spell->time_ns;
        }
        if (spell_is_stolen(spell))
            add_theft(profile, spell, is_outside_mpi, sum, &contests);
    }
    for (size_t i = 0; i < profile->threads.count; i++) {
        uint64_t work_ns = subtract_capped(threads[i].known_ns, mpi_ns[i]);

        for (enum occupation other = OCCUPATION_QUEUE; other < OCCUPATION_COUNT; other++)
            work_ns = subtract_capped(work_ns, threads[i].outside_mpi_ns[other]);
        threads[i].outside_mpi_ns[OCCUPATION_WORK] = work_ns;
        threads[i].mpi_ns = mpi_ns[i];
    }
    finish_contests(&contests);
    free(mpi_ns);
    free(outside_mpi);
    return threads;
}

enum occupation hindrance_explain(const struct profile *profile, const struct hindrance *threads,
                                  int32_t rank)
{
    /* Its time in MPI would be that of a longer run than its spells. */
    if (profile_late_start_ns(profile))
        return OCCUPATION_COUNT;

    /* A rank stands for itself by the thread that is longest in MPI. */
    const struct hindrance **leaders = memory_new(profile->ranks.count, sizeof(struct hindrance *));
    const struct hindrance *own = NULL;
    double others_ns[OCCUPATION_COUNT] = {0};
    size_t other_count = 0;

    for (uint32_t i = 0; i < profile->threads.count; i++) {
        const struct rank *found = profile_find_rank(profile, profile_process_of(profile, i)->rank);

        if (!found)
            continue;

        const struct hindrance **leader = &leaders[found - profile->ranks.items];
        if (threads[i].known_ns && threads[i].mpi_ns > (*leader ? (*leader)->mpi_ns : 0))
            *leader = &threads[i];
    }
    for (size_t i = 0; i < profile->ranks.count; i++) {
        if (profile->ranks.items[i].number == rank) {
            own = leaders[i];
        } else if (leaders[i]) {
            other_count++;
            for (enum occupation each = 0; each < OCCUPATION_COUNT; each++)
                others_ns[each] += (double)leaders[i]->outside_mpi_ns[each];
        }
    }
    free(leaders);

    enum occupation most = OCCUPATION_COUNT;
    double most_ns = 0;
    for (enum occupation each = 0; own && other_count && each < OCCUPATION_COUNT; each++) {
        double excess_ns =
            (double)own->outside_mpi_ns[each] - others_ns[each] / (double)other_count;

        most = excess_ns > most_ns ? each : most;
        most_ns = MAX(most_ns, excess_ns);
    }
    return most;
}
