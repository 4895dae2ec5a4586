/* What the summary and the brief both say about a job. */
#include "cli/views/overview.h"

#include <inttypes.h>

#include "cli/render/words.h"

/* The busiest rank must work this much more than the mean for the ranks to count as uneven. */
#define IMBALANCE_MIN 1.1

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

char *overview_balance(const struct table *ranks)
{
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
        return NULL;

    double mean_s = overview_sum(ranks, "compute_s") / (double)count;
    if (most_s < IMBALANCE_MIN * mean_s)
        return text_format("The ranks are balanced: the busiest computes %.2f times the mean.",
                           most_s / mean_s);
    return text_format("Imbalance: rank %" PRId64 " computes %.2f times the mean; even work would "
                       "save up to %s.",
                       busiest, most_s / mean_s, words_seconds(most_s - mean_s).text);
}
