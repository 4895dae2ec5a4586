/* Links, adds up and replays values over time. */
#include "cli/profile/series.h"

#include <math.h>

#include "cli/profile/ids.h"
#include "cli/profile/link.h"

void series_link(struct profile *profile, struct file *file, const struct rows *rows)
{
    array_for_each(row, &rows->series) {
        struct series series = {
            .name = link_name(profile, file, row->site),
            .source = row->source,
            .is_level = row->kind == PERFD__V1__SERIES__KIND__LEVEL,
            .file = (uint32_t)(file - profile->files.items),
            .process = row->process ? link_process(profile, file, row->process) : PROFILE_NONE,
            .thread = row->thread ? link_thread(profile, file, row->thread) : PROFILE_NONE,
        };

        array_append(&profile->series, series);
        ids_define(file, ID_SERIES, row->id, profile->series.count - 1, 0);
    }
    array_for_each(total, &rows->series_totals) {
        uint32_t index = ids_find(file, ID_SERIES, total->series).index;
        struct span extent = {total->start_ns, total->end_ns};

        if (index == PROFILE_NONE)
            continue;
        profile->series.items[index].estimated = total->estimated;
        *array_push(&profile->measures.series) = (struct series_sum){
            .series = index,
            .known = true,
            .count = total->count,
            .sum = total->sum,
            .min = total->min,
            .max = total->max,
            .covered_ns = (double)total->covered_ns,
            .spanned_ns = (double)span_length_ns(extent),
            .extent = extent,
        };
    }
}

void series_sum_add(struct series_sum *sum, const struct series_sum *other)
{
    if (!sum->known) {
        *sum = *other;
        return;
    }
    sum->count += other->count;
    sum->sum += other->sum;
    sum->min = MIN(sum->min, other->min);
    sum->max = MAX(sum->max, other->max);
    sum->covered_ns += other->covered_ns;
    sum->spanned_ns += other->spanned_ns;
    sum->extent.start_ns = MIN(sum->extent.start_ns, other->extent.start_ns);
    sum->extent.end_ns = MAX(sum->extent.end_ns, other->extent.end_ns);
}

double series_sum_mean(const struct series_sum *sum)
{
    if (sum->min == sum->max)
        return sum->min;
    return sum->covered_ns > 0 ? sum->sum * (double)NS_PER_S / sum->covered_ns : NAN;
}

double series_sum_per_second(const struct series_sum *sum)
{
    if (sum->covered_ns <= 0 || sum->spanned_ns <= 0)
        return NAN;

    double recorded_ns = (double)span_length_ns(sum->extent) * sum->covered_ns / sum->spanned_ns;
    return sum->sum * (double)NS_PER_S / recorded_ns;
}

/* Returns what an entry gives to one part of its span. */
static struct series_sum share_of(const struct profile *profile,
                                  const struct timeline_reading *entry, struct span part)
{
    bool is_level = profile->series.items[entry->series].is_level;
    double whole_ns = (double)span_length_ns(entry->span);
    double part_ns = (double)span_length_ns(part);
    double share = whole_ns > 0 ? part_ns / whole_ns : 1;

    return (struct series_sum){
        .series = entry->series,
        .known = true,
        .count = is_level ? whole_ns == 0 : part.end_ns == entry->span.end_ns,
        .sum = entry->value * (is_level ? part_ns / (double)NS_PER_S : share),
        .min = entry->value,
        .max = entry->value,
        .covered_ns = part_ns,
        .spanned_ns = part_ns,
        .extent = part,
    };
}

void series_replay(struct profile *profile, const struct window *window, struct map *indexes,
                   const struct timeline_reading *entry)
{
    uint64_t start_ns = MAX(entry->span.start_ns, window->since_ns);
    uint64_t end_ns = MIN(entry->span.end_ns, window->until_ns);

    if (span_length_ns(entry->span) ? start_ns >= end_ns
                                    : !window_contains(window, entry->span.end_ns))
        return;
    do {
        uint32_t interval;
        struct span part = window_first_part(window, (struct span){start_ns, end_ns}, &interval);
        const uint32_t key[] = {entry->series, interval};
        union map_value *index = map_put(indexes, key, sizeof(key));
        if (!index->number)
            index->number = indexes->count;

        struct series_sum share = share_of(profile, entry, part);
        struct series_sum *sum = array_at(&profile->measures.series, index->number - 1);
        share.interval = interval;
        series_sum_add(sum, &share);
        sum->spanned_ns = (double)span_length_ns(sum->extent);
        start_ns = part.end_ns;
    } while (start_ns < end_ns && indexes->count <= REPLAY_ROWS_MAX);
}

void series_read(const struct file *file, const Perfd__V1__SeriesChunk *chunk,
                 void (*take)(void *context, const struct timeline_reading *entry), void *context)
{
    size_t count =
        MIN(MIN(chunk->n_delta_ns, chunk->n_series), MIN(chunk->n_span_ns, chunk->n_values));
    uint64_t monotonic_ns = chunk->start_ns;

    for (size_t i = 0; i < count; i++) {
        monotonic_ns += (uint64_t)chunk->delta_ns[i];

        struct timeline_reading entry = {
            ids_find(file, ID_SERIES, chunk->series[i]).index,
            {file_time_ns(file, subtract_capped(monotonic_ns, chunk->span_ns[i])),
             file_time_ns(file, monotonic_ns)},
            chunk->values[i],
        };
        if (entry.series != PROFILE_NONE)
            take(context, &entry);
    }
}
