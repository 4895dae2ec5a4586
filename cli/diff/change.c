/* Pairs the items of two runs, and tells a change from noise. */
#include <math.h>
#include <string.h>

#include "cli/diff/diff.h"

/* In place of DIFF_DRIFT, for a thinned function. */
#define ESTIMATE_DRIFT 0.25
#define STANDARD_DEVIATIONS 3
#define FLOOR_SHARE_OF_WALL 0.01
/* A job may run by the clock if its wall time changes this much less than its time on a CPU. */
#define CLOCK_DRIVEN_RATIO 0.25

static const struct item absent;

/* The smaller of two changes, if they agree in direction. */
static double agreed_s(double one_s, double other_s)
{
    if (one_s * other_s <= 0)
        return 0;
    return fabs(one_s) < fabs(other_s) ? one_s : other_s;
}

/* It must show on the clock, without the waits for a CPU, and without those of other threads. */
static double unqueued_change_s(const struct amount *old, const struct amount *new)
{
    double waits_s = (new->own_s - new->work_s) - (old->own_s - old->work_s);

    waits_s = waits_s > 0 ? MAX(waits_s - new->slack_s, 0) : MIN(waits_s + old->slack_s, 0);
    return agreed_s(agreed_s(new->time_s - old->time_s, new->own_s - old->own_s),
                    new->work_s - old->work_s + waits_s);
}

/* A job that fills its CPUs waits for itself, and that is no noise. */
double diff_unexplained_s(const struct diff *diff, const struct amount *old,
                          const struct amount *new)
{
    double clock_s = new->time_s - old->time_s;
    double change_s = unqueued_change_s(old, new);

    return clock_s > 0 ? MAX(change_s, clock_s - diff->new.spare_s)
                       : MIN(change_s, clock_s + diff->old.spare_s);
}

static double relative_change(double old, double new)
{
    return old == new ? 0 : fabs(new - old) / MAX(old, new);
}

/* A job that runs for a set time gets less CPU time under load, in all its functions. */
static double find_load_drift(const struct diff *diff)
{
    const struct run *old = &diff->old;
    const struct run *new = &diff->new;
    bool is_clock_driven =
        relative_change(old->wall.time_s, new->wall.time_s) <
        MAX(DIFF_DRIFT, CLOCK_DRIVEN_RATIO * relative_change(old->wall.work_s, new->wall.work_s));

    return is_clock_driven ? relative_change(old->cpu_share, new->cpu_share) : 0;
}

/* Of a sum of samples: binomial, and one more for where the first and the last one fell. */
static double sampling_variance(const struct run *run, const struct item *item, double time_s,
                                double rank_count)
{
    if (item->calls <= 0 || item->mean.time_s <= 0)
        return 0;

    double period_s = item->mean.time_s / item->calls;
    double others = MAX(1 - item->mean.time_s / run->sampled_s, 0);
    return (time_s * others + period_s) * period_s / rank_count;
}

static double find_noise_s(const struct diff *diff, const struct change *change, bool of_slowest)
{
    const struct amount *old = of_slowest ? &change->old->slowest : &change->old->mean;
    const struct amount *new = of_slowest ? &change->new->slowest : &change->new->mean;
    bool estimated = change->old->estimated || change->new->estimated;
    double noise_s = (estimated ? ESTIMATE_DRIFT : DIFF_DRIFT) * MIN(old->own_s, new->own_s);

    if (change->part != PART_HOTSPOTS)
        return noise_s;

    double variance = sampling_variance(&diff->old, change->old, old->time_s,
                                        of_slowest ? 1 : diff->old.rank_count) +
                      sampling_variance(&diff->new, change->new, new->time_s,
                                        of_slowest ? 1 : diff->new.rank_count);
    double lost_share = new->time_s > old->time_s ? diff->old.lost_share : diff->new.lost_share;
    return noise_s + STANDARD_DEVIATIONS * sqrt(variance) +
           (lost_share + find_load_drift(diff)) * MAX(old->time_s, new->time_s);
}

/* Returns the change if it counts, and else 0. Under load the clock varies more than the rest. */
static double certain(const struct diff *diff, const struct amount *old, const struct amount *new,
                      double change_s, double noise_s)
{
    bool shows_on_clock =
        fabs(new->time_s - old->time_s) > DIFF_DRIFT * MIN(old->time_s, new->time_s);

    return shows_on_clock && fabs(change_s) > noise_s && fabs(change_s) >= diff->floor_s ? change_s
                                                                                         : 0;
}

static double find_certain_s(const struct diff *diff, const struct change *change, bool of_slowest)
{
    const struct amount *old = of_slowest ? &change->old->slowest : &change->old->mean;
    const struct amount *new = of_slowest ? &change->new->slowest : &change->new->mean;

    return certain(diff, old, new, unqueued_change_s(old, new),
                   find_noise_s(diff, change, of_slowest));
}

static void add_change(struct diff *diff, const struct item *old, const struct item *new)
{
    const struct item *either = old ?: new;
    struct change *change = array_push(&diff->changes);

    *change = (struct change){
        .old = old ?: &absent,
        .new = new ?: &absent,
        .name = either->name,
        .part = either->part,
        .is_known = diff->old.has[either->part] && diff->new.has[either->part],
    };
    if (!change->is_known)
        return;
    change->change_s = change->new->mean.time_s - change->old->mean.time_s;
    change->noise_s = find_noise_s(diff, change, false);
    change->certain_s = find_certain_s(diff, change, false);
    /* The mean hides one slow rank among many. The largest of more ranks is larger by chance. */
    if (change->certain_s != 0 || diff->old.rank_count != diff->new.rank_count)
        return;
    change->certain_s = find_certain_s(diff, change, true);
    change->is_of_slowest = change->certain_s != 0;
}

static int compare_changes(const void *left, const void *right)
{
    const struct change *a = left;
    const struct change *b = right;
    int order = COMPARE(fabs(b->change_s), fabs(a->change_s));

    if (order == 0)
        order = COMPARE(a->part, b->part);
    return order ? order : strcmp(a->name, b->name);
}

void diff_init(struct diff *diff, const struct diff_request *request, const char *const paths[2],
               struct profile *const profiles[2])
{
    struct run *old = &diff->old;
    struct run *new = &diff->new;

    *diff = (struct diff){
        .request = request,
        .uses_sched = profiles[0]->measures.spells.count && profiles[1]->measures.spells.count,
    };
    run_init(old, paths[0], profiles[0], &request->query, diff->uses_sched);
    run_init(new, paths[1], profiles[1], &request->query, diff->uses_sched);

    double shorter_s = MIN(old->wall.own_s, new->wall.own_s);
    diff->floor_s = request->min_change_s >= 0
                        ? request->min_change_s
                        : MAX(DIFF_MIN_CHANGE_S, FLOOR_SHARE_OF_WALL * shorter_s);
    diff->wall_noise_s = DIFF_DRIFT * shorter_s;
    diff->wall_certain_s =
        certain(diff, &old->wall, &new->wall, diff_unexplained_s(diff, &old->wall, &new->wall),
                diff->wall_noise_s);

    array_for_each(item, &old->items)
        add_change(diff, item, run_find(new, item->part, item->name));
    array_for_each(item, &new->items) {
        if (!run_find(old, item->part, item->name))
            add_change(diff, NULL, item);
    }
    array_sort(&diff->changes, compare_changes);
}

void diff_finish(struct diff *diff)
{
    array_finish(&diff->changes);
    run_finish(&diff->old);
    run_finish(&diff->new);
}
