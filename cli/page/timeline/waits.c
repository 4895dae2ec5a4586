/* Observes the analysis, which leaves little room in the caches for anything else. */
#include "cli/page/timeline/waits.h"

#include "shared/util/memory.h"

#define MESSAGES_MAX ((size_t)50000)
#define BATCH_WAITS 32768

struct observing {
    struct chart *chart;
    bool *is_detailed;            /* By thread. */
    uint64_t shortest_receive_ns; /* A message with a shorter one is not kept. */
    /* Waits come in order of time. In batches, each thread's strip is fetched once for many. */
    size_t wait_count;
    struct observed_wait waits[BATCH_WAITS];
    uint32_t nexts[BATCH_WAITS]; /* The same thread's next wait, plus 1. */
};

static void add_wait(struct chart *chart, struct strip *strip, const struct observed_wait *wait)
{
    static const char *const kinds[] = {
        [WAIT_LATE_SENDER] = "late sender",
        [WAIT_LATE_RECEIVER] = "late receiver",
        [WAIT_COLLECTIVE] = "collective",
    };
    const struct profile *profile = chart->profile;
    const struct label label = {
        LABEL_WAIT, kinds[wait->kind],
        wait->cause_name == NAME_UNKNOWN ? NULL : profile->names.items[wait->cause_name].text};

    strip_add(strip, wait->span, labels_find(&chart->labels, label),
              (uint32_t)profile_process_of(profile, wait->cause_thread)->rank + 1U);
}

static void add_batch(struct observing *observing)
{
    struct chart *chart = observing->chart;
    uint32_t *firsts = memory_new(chart->thread_count, sizeof(*firsts));

    for (size_t i = observing->wait_count; i-- > 0;) {
        observing->nexts[i] = firsts[observing->waits[i].thread];
        firsts[observing->waits[i].thread] = (uint32_t)i + 1;
    }
    for (uint32_t thread = 0; thread < chart->thread_count; thread++) {
        const struct lane *lane = firsts[thread] ? chart_lane_of(chart, thread) : NULL;
        const struct strip_key key = {STRIP_WAITS, thread, PROFILE_NONE, 0};
        struct strip *strip = lane ? chart_find_strip(chart, lane, key) : NULL;

        for (uint32_t next = firsts[thread]; strip && next; next = observing->nexts[next - 1])
            add_wait(chart, strip, &observing->waits[next - 1]);
    }
    observing->wait_count = 0;
    free(firsts);
}

static void take_wait(void *context, const struct observed_wait *wait)
{
    struct observing *observing = context;
    struct span span = window_clip(&observing->chart->selection.window, wait->span);

    if (wait->thread >= observing->chart->thread_count || !span_length_ns(span))
        return;
    observing->waits[observing->wait_count] = *wait;
    observing->waits[observing->wait_count++].span = span;
    if (observing->wait_count == BATCH_WAITS)
        add_batch(observing);
}

static int compare_receives(const void *left, const void *right)
{
    const struct observed_message *one = left;
    const struct observed_message *other = right;

    return COMPARE(span_length_ns(other->receive), span_length_ns(one->receive));
}

/* Keeps those whose receives took longest. */
static void trim_messages(struct observing *observing)
{
    struct chart *chart = observing->chart;

    if (chart->messages.count <= MESSAGES_MAX)
        return;
    array_sort(&chart->messages, compare_receives);
    chart->messages.count = MESSAGES_MAX;
    observing->shortest_receive_ns =
        span_length_ns(chart->messages.items[MESSAGES_MAX - 1].receive) + 1;
}

static void take_message(void *context, const struct observed_message *message)
{
    struct observing *observing = context;
    struct chart *chart = observing->chart;
    const struct window *window = &chart->selection.window;

    if (MAX(message->sender, message->receiver) >= chart->thread_count ||
        !observing->is_detailed[message->sender] || !observing->is_detailed[message->receiver] ||
        message->receive.end_ns < window->since_ns || message->sent_ns >= window->until_ns)
        return;
    chart->message_count++;
    if (span_length_ns(message->receive) < observing->shortest_receive_ns)
        return;
    array_append(&chart->messages, *message);
    if (chart->messages.count == 2 * MESSAGES_MAX)
        trim_messages(observing);
}

static void advance(void *context, double done)
{
    progress_update(((struct observing *)context)->chart->progress, CHART_ANALYSIS_SHARE * done);
}

int chart_analyse(struct chart *chart, bool wants_critical_path, struct analysis *analysis,
                  struct error *error)
{
    struct observing *observing = memory_new(1, sizeof(*observing));
    const struct analysis_observer observer = {take_wait, take_message, advance, observing};
    const struct analysis_request request = {WINDOW_WHOLE, wants_critical_path, &observer};

    observing->chart = chart;
    observing->is_detailed = memory_new(chart->thread_count, sizeof(bool));
    for (uint32_t thread = 0; thread < chart->thread_count; thread++) {
        const struct lane *lane = chart_lane_of(chart, thread);

        observing->is_detailed[thread] = lane && lane->is_detailed;
    }

    int result = analysis_run(chart->profile, &request, analysis, error);
    chart->paired_share = analysis_coverage(analysis);
    add_batch(observing);
    trim_messages(observing);
    free(observing->is_detailed);
    free(observing);
    return result;
}
