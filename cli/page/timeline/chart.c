/* Keeps a chart's strips, and what the wait analysis tells. */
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
        if (chart->lanes.shows_thread[i])
            chart->threads[i].name_label = label_text(chart, profile->threads.items[i].row.name);
    }
}

void chart_init(struct chart *chart, struct profile *profile,
                const struct timeline_selection *selection)
{
    *chart = (struct chart){profile, *selection, .thread_count = profile->threads.count};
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

void chart_add_wait(struct chart *chart, const struct observed_wait *wait)
{
    static const char *const kinds[] = {
        [WAIT_LATE_SENDER] = "late sender",
        [WAIT_LATE_RECEIVER] = "late receiver",
        [WAIT_COLLECTIVE] = "collective",
    };
    const struct profile *profile = chart->profile;

    if (wait->thread >= chart->thread_count || !chart->lanes.shows_thread[wait->thread])
        return;

    struct strip **strip = &chart->threads[wait->thread].waits;
    if (!*strip)
        *strip = chart_find_strip(chart, chart_lane_of(chart, wait->thread),
                                  (struct strip_key){STRIP_WAITS, wait->thread, PROFILE_NONE, 0});
    if (!*strip)
        return;

    const struct label label = {
        LABEL_WAIT, kinds[wait->kind],
        wait->cause_name == NAME_UNKNOWN ? NULL : profile->names.items[wait->cause_name].text};
    strip_add(*strip, wait->span, labels_find(&chart->labels, label),
              (uint32_t)profile_process_of(profile, wait->cause_thread)->rank + 1U);
}

static int compare_receives(const void *left, const void *right)
{
    const struct observed_message *one = left;
    const struct observed_message *other = right;

    return COMPARE(span_length_ns(other->receive), span_length_ns(one->receive));
}

void chart_trim_messages(struct chart *chart)
{
    if (chart->messages.count <= CHART_MESSAGES_MAX)
        return;
    array_sort(&chart->messages, compare_receives);
    chart->messages.count = CHART_MESSAGES_MAX;
    chart->shortest_receive_ns =
        span_length_ns(chart->messages.items[CHART_MESSAGES_MAX - 1].receive) + 1;
}

static bool is_detailed(const struct chart *chart, uint32_t thread)
{
    const struct lane *lane = chart_lane_of(chart, thread);

    return lane && lane->is_detailed;
}

void chart_add_message(struct chart *chart, const struct observed_message *message)
{
    const struct window *window = &chart->selection.window;

    if (message->receive.end_ns < window->since_ns || message->sent_ns >= window->until_ns ||
        !is_detailed(chart, message->sender) || !is_detailed(chart, message->receiver))
        return;
    chart->message_count++;
    if (span_length_ns(message->receive) < chart->shortest_receive_ns)
        return;
    array_append(&chart->messages, *message);
    if (chart->messages.count == 2 * CHART_MESSAGES_MAX)
        chart_trim_messages(chart);
}
