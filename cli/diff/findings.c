/* Says in sentences what changed, and what to do about it. */
#include <math.h>
#include <string.h>

#include "cli/diff/diff.h"
#include "cli/render/words.h"
#include "cli/views/notes.h"

#define NAME_WIDTH 60
/* A run that waited for a CPU for this part of its time was disturbed. */
#define DISTURBED_SHARE 0.1
/* A change gets a sentence if it is this part of the largest, or of the whole. */
#define MENTIONED_SHARE 0.2

static void tell_wall(const struct diff *diff, text_list *findings)
{
    double old_s = diff->old.wall.time_s;
    double new_s = diff->new.wall.time_s;
    double size_s = fabs(new_s - old_s);
    double certain_s = fabs(diff->wall_certain_s);
    const char *trend = new_s > old_s ? "slower" : "faster";
    char *takes = text_format("takes %s %s (%s)", words_seconds(size_s).text,
                              new_s > old_s ? "longer" : "less", words_change(old_s, new_s).text);
    bool is_large = size_s > MAX(DIFF_DRIFT * MIN(old_s, new_s), diff->floor_s);
    bool has_change = false;

    array_for_each(change, &diff->changes)
        has_change |= change->certain_s != 0;
    if (certain_s == 0)
        notes_add(findings, "%s: the job %s%s.",
                  has_change ? "The wall time is within the noise" : "Nothing changed beyond noise",
                  takes, is_large ? ", which waiting for a CPU can explain" : "");
    else if (certain_s < (1 - DISTURBED_SHARE) * size_s)
        notes_add(findings, "The job is %s: it %s, or %s without its waits for a CPU.", trend,
                  takes, words_seconds(certain_s).text);
    else
        notes_add(findings, "The job is %s: it %s.", trend, takes);
    if (certain_s != 0 && !has_change && !diff->request->query.region)
        notes_add(findings, "No region, function or MPI call explains that. Compare both runs' "
                            "time off the CPU with `perfd report --view sched`, or --view gpu.");
    free(takes);
}

/* A caller changes with its callee, so only its own part counts. */
static double blamed_s(const struct change *change)
{
    if (change->part != PART_REGIONS || change->certain_s == 0 || change->is_of_slowest)
        return change->certain_s;

    double self_s = change->new->self_s - change->old->self_s;
    return self_s * change->certain_s > 0 ? self_s : 0;
}

static const struct change *find_largest(const struct diff *diff, enum part part, double sign)
{
    const struct change *best = NULL;

    array_for_each(change, &diff->changes) {
        if (change->part == part && sign * blamed_s(change) > (best ? sign * blamed_s(best) : 0))
            best = change;
    }
    return best;
}

static char *spell_advice(const struct diff *diff, const struct change *change)
{
    static const char *const advice[PART_COUNT][2] = {
        [PART_REGIONS] = {"what it calls", "tree"},
        [PART_HOTSPOTS] = {"its callers", "samples"},
        [PART_MPI] = {"whom it waits for", "waits"},
    };

    if (change->certain_s < 0)
        return text_copy("");

    char *path = text_quote(diff->new.path);
    char *text = text_format(" For %s: perfd report %s --view %s%s", advice[change->part][0], path,
                             advice[change->part][1],
                             change->is_of_slowest && change->part != PART_MPI ? " --by rank" : "");
    free(path);
    return text;
}

static char *spell_calls(const struct change *change)
{
    uint64_t old = (uint64_t)llround(change->old->calls);
    uint64_t new = (uint64_t)llround(change->new->calls);

    if (change->part == PART_HOTSPOTS || old == new)
        return text_copy("");
    return text_format(", with %s call%s in place of %s", words_count(new).text, words_plural(new),
                       words_count(old).text);
}

static void tell_change(const struct diff *diff, const struct change *change, text_list *findings)
{
    double old_s = (change->is_of_slowest ? change->old->slowest : change->old->mean).time_s;
    double new_s = (change->is_of_slowest ? change->new->slowest : change->new->mean).time_s;
    bool has_ranks = diff->old.rank_count > 1 || diff->new.rank_count > 1;
    const char *where = change->is_of_slowest ? " on its slowest rank" : " per rank";
    char *name = words_shorten(change->name, NAME_WIDTH);
    char *calls = spell_calls(change);
    char *advice = spell_advice(diff, change);

    notes_add(findings, "%s takes %s %s %s%s (%s)%s.%s", name,
              words_seconds(fabs(new_s - old_s)).text, new_s > old_s ? "more" : "less",
              change->part == PART_HOTSPOTS ? "CPU time" : "time", has_ranks ? where : "",
              words_change(old_s, new_s).text, calls, advice);
    free(advice);
    free(calls);
    free(name);
}

/* Tells of each part's largest change in one direction. */
static void tell_changes(const struct diff *diff, double sign, text_list *findings)
{
    const struct change *largest[PART_COUNT];
    double most_s = 0;

    for (enum part part = 0; part < PART_COUNT; part++) {
        largest[part] = find_largest(diff, part, sign);
        most_s = MAX(most_s, largest[part] ? fabs(blamed_s(largest[part])) : 0);
    }
    if (largest[PART_REGIONS] && largest[PART_HOTSPOTS] &&
        strcmp(largest[PART_REGIONS]->name, largest[PART_HOTSPOTS]->name) == 0)
        largest[PART_HOTSPOTS] = NULL;
    for (enum part part = 0; part < PART_COUNT; part++) {
        if (largest[part] && fabs(blamed_s(largest[part])) >= MENTIONED_SHARE * most_s)
            tell_change(diff, largest[part], findings);
    }
}

/* Time that a rank spends however many there are grows in the sum, though no row shows it. */
static void tell_scaling(const struct diff *diff, text_list *findings)
{
    double old_count = diff->old.rank_count;
    double new_count = diff->new.rank_count;
    double most_s = MENTIONED_SHARE * diff->old.wall.own_s * old_count;
    const struct change *worst = NULL;

    if (old_count == new_count || diff->new.wall.time_s <= 0)
        return;
    notes_add(findings,
              "On %.0f rank%s in place of %.0f, the job is %.2f times as fast. Perfect scaling "
              "gives %.2f for a problem of the same size, and 1 for one that grows with the ranks.",
              new_count, new_count == 1 ? "" : "s", old_count,
              diff->old.wall.time_s / diff->new.wall.time_s, new_count / old_count);
    array_for_each(change, &diff->changes) {
        double growth_s = new_count * change->new->self_s - old_count * change->old->self_s;

        if (change->is_known && growth_s > most_s) {
            most_s = growth_s;
            worst = change;
        }
    }
    if (!worst)
        return;

    char *name = words_shorten(worst->name, NAME_WIDTH);
    notes_add(findings, "%s scales worst: summed over the ranks, its own time grew by %s.", name,
              words_seconds(most_s).text);
    free(name);
}

static void tell_load(const struct diff *diff, text_list *findings)
{
    double old_share = 1 - diff->old.cpu_share;
    double new_share = 1 - diff->new.cpu_share;

    if (MAX(old_share, new_share) < DISTURBED_SHARE)
        return;
    notes_add(findings,
              "The busiest thread waited for a CPU for %s of its time in the old run and %s in the "
              "new, which can hide a change. Give each thread a CPU that nothing else uses, and "
              "record again.",
              words_percent(old_share).text, words_percent(new_share).text);
}

void findings_tell(const struct diff *diff, text_list *findings)
{
    double sign = diff->wall_certain_s < 0 ? -1 : 1;

    tell_wall(diff, findings);
    tell_changes(diff, sign, findings);
    tell_changes(diff, -sign, findings);
    tell_scaling(diff, findings);
    tell_load(diff, findings);
}
