/* A counter's value holds until its next, so an amount is shown as a rate that ends with 0. */
#include "cli/export/perfetto/counters.h"

#include <string.h>

#include "shared/util/text.h"

void counters_take_record(struct counters *counters, const struct timeline_record *record)
{
    struct tracks *tracks = counters->tracks;
    const struct name *name = &tracks->profile->names.items[record->values[0]];
    const uint64_t key[] = {record->thread, record->values[0]};
    union map_value *index = map_put(&counters->given_indexes, key, sizeof(key));
    double value;

    index->number = index->number ?: counters->given_indexes.count;

    struct counter_track *track = array_at(&counters->given, index->number - 1);
    if (!track->uuid)
        track->uuid = tracks_add_counter(tracks, tracks_thread(tracks, record->thread).uuid,
                                         name->text, name->unit);
    memcpy(&value, &record->values[1], sizeof(value));
    track->value =
        record->kind == PERFD__V1__EVENT_CHUNK__RECORD__COUNTER_ADD ? track->value + value : value;
    packets_write_counter(tracks->packets, record->time_ns, track->uuid, track->value);
}

static uint64_t find_owner(struct tracks *tracks, const struct series *series)
{
    if (series->thread != PROFILE_NONE)
        return tracks_thread(tracks, series->thread).uuid;
    if (series->process != PROFILE_NONE)
        return tracks_process(tracks, series->process).uuid;
    return tracks_host(tracks, tracks->profile->files.items[series->file].host);
}

static uint64_t describe_series(struct tracks *tracks, const struct series *series)
{
    const struct name *name = &tracks->profile->names.items[series->name];
    char *text = text_format("%s%s", name->text, series->is_level ? "" : " per second");
    char *unit = text_format("%s%s", name->unit, series->is_level ? "" : "/s");
    uint64_t uuid = tracks_add_counter(tracks, find_owner(tracks, series), text, unit);

    free(unit);
    free(text);
    return uuid;
}

static void end_rate(struct counters *counters, struct counter_track *track)
{
    if (track->end_ns)
        packets_write_counter(counters->tracks->packets, track->end_ns, track->uuid, 0);
    track->end_ns = 0;
}

void counters_take_reading(struct counters *counters, const struct timeline_reading *reading)
{
    const struct series *series = &counters->tracks->profile->series.items[reading->series];
    struct counter_track *track = array_at(&counters->series, reading->series);
    struct span span = window_clip(&counters->window, reading->span);
    uint64_t length_ns = span_length_ns(reading->span);
    double value = reading->value;

    /* The span for which a level held adds nothing, unless it was read before the window. */
    if (series->is_level ? length_ns && span.start_ns == reading->span.start_ns : !length_ns)
        return;
    if (!track->uuid)
        track->uuid = describe_series(counters->tracks, series);
    if (!series->is_level) {
        if (track->end_ns < span.start_ns)
            end_rate(counters, track);
        track->end_ns = span.end_ns;
        value *= (double)NS_PER_S / (double)length_ns;
    }
    packets_write_counter(counters->tracks->packets, span.start_ns, track->uuid, value);
}

void counters_finish(struct counters *counters)
{
    array_for_each(track, &counters->series)
        end_rate(counters, track);
    array_finish(&counters->series);
    array_finish(&counters->given);
    map_finish(&counters->given_indexes);
}
