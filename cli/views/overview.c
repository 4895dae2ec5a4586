/* What the summary and the brief both say about a job. */
#include "cli/views/overview.h"

#include <inttypes.h>

#include "cli/render/words.h"
#include "cli/views/notes.h"
#include "cli/views/sampled.h"

/* The busiest rank must work this much more than the mean for the ranks to count as uneven. */
#define IMBALANCE_MIN 1.1
/* A function that explains less of the difference than this may be chance. */
#define CAUSE_SHARE_MIN 0.1
#define CAUSE_WIDTH 60

char *overview_size(const struct profile *profile)
{
    size_t ranks = profile->ranks.count;
    size_t processes = 0;
    uint64_t cpu_ns = profile_cost(profile).job_cpu_ns;

    array_for_each(process, &profile->processes)
        processes += !process->undefined;

    char *who = ranks ? text_format("%s rank%s", words_count(ranks).text, words_plural(ranks))
                      : text_format("%zu process%s", processes, processes == 1 ? "" : "es");
    char *where = profile->hosts.count == 1 ? text_copy(profile->hosts.items[0])
                                            : text_format("%zu hosts", profile->hosts.count);
    char *text = text_format("%s on %s, %s wall%s%s%s", who, where,
                             words_time(profile->wall_ns).text, cpu_ns ? ", " : "",
                             cpu_ns ? words_time(cpu_ns).text : "", cpu_ns ? " CPU" : "");
    free(who);
    free(where);
    return text;
}

double overview_sum(const struct table *table, const char *column)
{
    double sum = 0;

    for (size_t row = 0; row < table_row_count(table); row++) {
        struct cell cell = table_get(table, row, column);

        sum += cell.known ? cell.number : 0;
    }
    return sum;
}

uint64_t overview_count(const struct table *table, const char *column)
{
    uint64_t sum = 0;

    for (size_t row = 0; row < table_row_count(table); row++)
        sum = add_capped(sum, (uint64_t)table_get(table, row, column).integer);
    return sum;
}

static bool is_own_code(const struct table *hotspots, size_t row)
{
    struct cell module = table_get(hotspots, row, "module");

    return table_get(hotspots, row, "self_cpu_s").number > 0 &&
           !(module.known && module_is_of_perfd(module.text));
}

void overview_init(struct overview *overview, const struct profile *profile,
                   const struct query *query)
{
    struct query outside = *query;
    struct table all = {0};
    struct grouping grouping;

    *overview = (struct overview){0};
    outside.options |= OUTSIDE_MPI | FOLD_LIBRARIES;
    ranks_view.fill(profile, query, &overview->ranks);
    hotspots_view.fill(profile, &outside, &all);
    overview->hotspots = table_copy(&all, is_own_code);
    overview->agent_s =
        overview_sum(&all, "self_cpu_s") - overview_sum(&overview->hotspots, "self_cpu_s");
    table_finish(&all);
    overview->has_mpi = overview_sum(&overview->ranks, "mpi_s") > 0;

    grouping_init(&grouping, profile, query);
    array_for_each(sample, &profile->measures.samples) {
        double cpu_s = sampled_selects(&grouping, sample) ? cell_seconds(sample->cpu_ns).number : 0;

        overview->sampled_s += cpu_s;
        overview->kernel_s += sampled_may_be_mpi(profile, sample) ? cpu_s : 0;
    }
    grouping_finish(&grouping);
}

void overview_finish(struct overview *overview)
{
    table_finish(&overview->ranks);
    table_finish(&overview->hotspots);
}

/* Names the function that has most of the CPU time by which a rank exceeds the others. */
static void note_cause(const struct table *hotspots, int64_t rank, double excess_s,
                       text_list *notes)
{
    const char *cause = NULL;
    double most_s = excess_s * CAUSE_SHARE_MIN;
    double all_s = 0;

    for (size_t row = 0; row < table_row_count(hotspots); row++) {
        double extra_s = table_get(hotspots, row, "rank_max_s").number -
                         table_get(hotspots, row, "rank_mean_s").number;

        if (table_get(hotspots, row, "slowest_rank").integer != rank)
            continue;
        all_s += extra_s;
        if (extra_s > most_s) {
            cause = table_get(hotspots, row, "name").text;
            most_s = extra_s;
        }
    }
    if (!cause || most_s < all_s / 2)
        return;

    char *name = words_shorten(cause, CAUSE_WIDTH);
    notes_add(notes, "Most of its extra CPU time is in %s.", name);
    free(name);
}

void overview_note_balance(const struct overview *overview, text_list *notes)
{
    const struct table *ranks = &overview->ranks;
    size_t count = 0;
    int64_t busiest = 0;
    double most_s = 0;

    for (size_t row = 0; row < table_row_count(ranks); row++) {
        struct cell compute = table_get(ranks, row, "compute_s");

        count += compute.known;
        if (compute.known && compute.number > most_s) {
            most_s = compute.number;
            busiest = table_get(ranks, row, "rank").integer;
        }
    }
    if (count < 2 || most_s == 0)
        return;

    double mean_s = overview_sum(ranks, "compute_s") / (double)count;
    if (most_s < IMBALANCE_MIN * mean_s) {
        notes_add(notes, "The ranks are balanced: the busiest computes %.2f times the mean.",
                  most_s / mean_s);
        return;
    }
    notes_add(notes,
              "Imbalance: rank %" PRId64
              " computes %.2f times the mean; even work would save up to %s.",
              busiest, most_s / mean_s, words_seconds(most_s - mean_s).text);
    note_cause(&overview->hotspots, busiest, most_s - mean_s, notes);
}
