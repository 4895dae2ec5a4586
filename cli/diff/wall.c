/* Divides a job's wall time as its busiest thread spent it, and finds who waited for a CPU. */
#include "cli/diff/run.h"
#include "shared/util/memory.h"

static bool is_waiting_call(const struct name *name)
{
    return name->kind == PERFD__V1__SITE__KIND__MPI ||
           (name->kind == PERFD__V1__SITE__KIND__OPENMP && text_ends_with(name->unit, "wait"));
}

/* An OpenMP task works, even where a barrier runs it. */
static bool *find_waiting_paths(const struct profile *profile)
{
    bool *waits = memory_new(profile->paths.nodes.count, sizeof(*waits));

    for (uint32_t path = 1; path < profile->paths.nodes.count; path++) {
        const struct name *name = profile_path_name(profile, path);

        waits[path] = is_waiting_call(name) || (waits[profile->paths.nodes.items[path].parent] &&
                                                name->kind != PERFD__V1__SITE__KIND__OPENMP);
    }
    return waits;
}

static void measure_loads(struct run *run)
{
    const struct profile *profile = run->profile;
    double worst_s = 0;
    double second_s = 0;

    array_for_each(spell, &profile->measures.spells) {
        if (spell->state == SPELL_RUNNABLE)
            run->loads[spell->origin.thread].queued_s += seconds_of(spell->time_ns);
    }
    for (size_t i = 0; i < profile->threads.count; i++) {
        second_s = MAX(second_s, MIN(worst_s, run->loads[i].queued_s));
        worst_s = MAX(worst_s, run->loads[i].queued_s);
    }
    for (size_t i = 0; i < profile->threads.count; i++)
        run->loads[i].slack_s = run->loads[i].queued_s < worst_s ? worst_s : second_s;
}

static double find_spare_s(const struct profile *profile, double wall_s)
{
    double *spare_s = memory_new(profile->hosts.count, sizeof(*spare_s));
    struct map cpus = {0};
    double most_s = 0;

    array_for_each(spell, &profile->measures.spells) {
        uint32_t file = profile_process_of(profile, spell->origin.thread)->file;
        const uint32_t key[] = {profile->files.items[file].host, spell->subject};

        if (spell->state != SPELL_RUNNING)
            continue;
        if (!map_put(&cpus, key, sizeof(key))->number++)
            spare_s[key[0]] += wall_s;
        spare_s[key[0]] -= seconds_of(spell->time_ns);
    }
    for (size_t i = 0; i < profile->hosts.count; i++)
        most_s = MAX(most_s, spare_s[i]);
    map_finish(&cpus);
    free(spare_s);
    return most_s;
}

/* Of the processes alone, since perfd's own start and end vary with load. */
static double find_lifetime_s(const struct profile *profile)
{
    struct span life = {UINT64_MAX, 0};

    array_for_each(process, &profile->processes) {
        life.start_ns = MIN(life.start_ns, process->life.start_ns);
        life.end_ns = MAX(life.end_ns, process->life.end_ns);
    }
    return seconds_of(MIN(span_length_ns(life), profile->wall_ns));
}

static void follow_busiest_thread(struct run *run)
{
    const struct profile *profile = run->profile;
    struct {
        double running_s;
        double polling_s;
    } *threads = memory_new(profile->threads.count, sizeof(*threads));
    size_t best = 0;

    array_for_each(call, &profile->measures.calls) {
        if (run->waits[call->origin.path])
            threads[call->origin.thread].polling_s += seconds_of(call->self_ns);
    }
    array_for_each(spell, &profile->measures.spells) {
        if (spell->state == SPELL_RUNNING)
            threads[spell->origin.thread].running_s += seconds_of(spell->time_ns);
        else if (run->waits[spell->origin.path])
            threads[spell->origin.thread].polling_s -= seconds_of(spell->time_ns);
    }
    run->wall.work_s = 0;
    for (size_t i = 0; i < profile->threads.count; i++) {
        double work_s = threads[i].running_s - MAX(threads[i].polling_s, 0);

        if (work_s > run->wall.work_s) {
            run->wall.work_s = work_s;
            best = i;
        }
    }

    const struct thread_load *load = &run->loads[best];
    run->wall.own_s = MAX(run->wall.time_s - load->queued_s, run->wall.work_s);
    run->wall.slack_s = load->slack_s;
    if (threads[best].running_s > 0)
        run->cpu_share = threads[best].running_s / (threads[best].running_s + load->queued_s);
    free(threads);
}

void wall_measure(struct run *run, bool uses_sched)
{
    const struct profile *profile = run->profile;
    double wall_s = find_lifetime_s(profile);

    run->waits = find_waiting_paths(profile);
    run->loads = memory_new(profile->threads.count, sizeof(*run->loads));
    run->wall = (struct amount){wall_s, wall_s, wall_s, 0};
    run->cpu_share = 1;
    if (!uses_sched)
        return;
    measure_loads(run);
    follow_busiest_thread(run);
    run->spare_s = find_spare_s(profile, wall_s);
}
