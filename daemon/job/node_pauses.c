/* Finds what the pauses of a node's processes have in common. */
#include "daemon/job/node_pauses.h"

#include "daemon/recorder.h"

#define NODE_PAUSES_MAX 65536

/* Leaves in `spans` what also lies in `others`. Both are in order. */
static void intersect(pause_span_list *spans, const pause_span_list *others)
{
    pause_span_list both = {0};

    for (size_t i = 0, j = 0; i < spans->count && j < others->count;) {
        struct pause_span a = spans->items[i];
        struct pause_span b = others->items[j];
        struct pause_span common = {MAX(a.start_ns, b.start_ns), MIN(a.end_ns, b.end_ns)};

        if (common.start_ns < common.end_ns)
            array_append(&both, common);
        *(a.end_ns < b.end_ns ? &i : &j) += 1;
    }
    array_finish(spans);
    *spans = both;
}

/* Returns false if there is no process to tell. */
static bool find_common_pauses(const struct recorder *recorder, uint64_t since_ns,
                               pause_span_list *spans)
{
    bool has_agents = false;

    array_for_each(process, &recorder->processes)
        has_agents |= (*process)->segment != NULL;
    array_append(spans, ((struct pause_span){since_ns, UINT64_MAX}));
    for (size_t i = 0; i < recorder->processes.count && spans->count; i++) {
        const struct process *process = recorder->processes.items[i];
        pause_span_list own = {0};

        if (has_agents && !process->segment)
            continue;
        /* Before its start, a process is no reason to record. */
        array_append(&own, ((struct pause_span){0, process->row->start_ns}));
        array_for_each(span, &process->pauses.recent) {
            if (span->end_ns > since_ns)
                array_append(&own, *span);
        }
        /* Unless it has never paused: then nothing was asked to be left out. */
        if (own.count == 1)
            own.count = 0;
        intersect(spans, &own);
        array_finish(&own);
    }
    return recorder->processes.count > 0;
}

const pause_span_list *node_pauses_follow(struct recorder *recorder)
{
    struct node_pauses *node = &recorder->node_pauses;
    pause_span_list *pauses = &node->spans;
    uint64_t since_ns = node->followed_ns;
    pause_span_list spans = {0};

    if (since_ns == recorder->counter_time.ns)
        return pauses;
    if (find_common_pauses(recorder, since_ns, &spans)) {
        node->followed_ns = recorder->counter_time.ns;
        while (pauses->count && pauses->items[pauses->count - 1].start_ns >= since_ns)
            pauses->count--;
        if (pauses->count)
            pauses->items[pauses->count - 1].end_ns =
                MIN(pauses->items[pauses->count - 1].end_ns, since_ns);
        array_for_each(span, &spans) {
            struct pause_span *last = pauses->count ? &pauses->items[pauses->count - 1] : NULL;

            if (last && last->end_ns >= span->start_ns)
                last->end_ns = span->end_ns;
            else if (pauses->count < NODE_PAUSES_MAX)
                array_append(pauses, *span);
        }
    }
    array_finish(&spans);
    return pauses;
}
