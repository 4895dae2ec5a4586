/* Keeps a chart's strips. */
#include "cli/page/timeline/chart.h"

#include "shared/util/memory.h"

#define DETAIL_STRIPS_MAX 6000

static uint32_t label_text(struct chart *chart, const char *text)
{
    return labels_find(
        &chart->labels,
        (struct label){LABEL_OTHER, text_pool_keep(&chart->profile->texts, text ?: ""), NULL});
}

/* These come first, since later labels may find no room. */
static void label_lanes(struct chart *chart)
{
    const struct profile *profile = chart->profile;

    array_for_each(lane, &chart->lanes.all) {
        lane->host_label =
            label_text(chart, profile->hosts.items[profile->files.items[lane->file].host]);
        if (lane->process == PROFILE_NONE)
            continue;

        char *program = process_program(&profile->processes.items[lane->process]);
        lane->program_label = label_text(chart, program);
        free(program);
    }
    for (uint32_t i = 0; i < chart->thread_count; i++) {
        if (chart_lane_of(chart, i))
            chart->threads[i].name_label = label_text(chart, profile->threads.items[i].row.name);
    }
}

void chart_init(struct chart *chart, struct profile *profile,
                const struct timeline_selection *selection, struct progress *progress)
{
    *chart = (struct chart){profile, *selection, progress, .thread_count = profile->threads.count};
    chart->threads = memory_new(chart->thread_count, sizeof(*chart->threads));
    lanes_init(&chart->lanes, profile, selection);
    label_lanes(chart);
}

void chart_finish(struct chart *chart)
{
    lanes_finish(&chart->lanes);
    labels_finish(&chart->labels);
    pool_finish(&chart->detail);
    pool_finish(&chart->outline);
    map_finish(&chart->strips);
    array_finish(&chart->messages);
    free(chart->threads);
}

struct strip *chart_find_strip(struct chart *chart, const struct lane *lane, struct strip_key key)
{
    uint32_t lane_index = (uint32_t)(lane - chart->lanes.all.items);
    const uint32_t words[] = {lane_index << 8 | key.kind, key.thread, key.subject, key.index};
    struct strip *strip = map_get(&chart->strips, words, sizeof(words)).pointer;

    if (strip)
        return strip;
    if (lane->is_detailed && chart->detail.strips.count >= DETAIL_STRIPS_MAX) {
        chart->has_more_strips = true;
        return NULL;
    }
    strip = pool_add_strip(
        lane->is_detailed ? &chart->detail : &chart->outline,
        &(struct strip){key.kind, lane_index, key.thread, key.subject, .index = key.index});
    map_put(&chart->strips, words, sizeof(words))->pointer = strip;
    return strip;
}
