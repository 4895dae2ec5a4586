/*
 * The node source: each process's memory, and the node's traffic and energy. It reads when the
 * totals are about to be written, so it never wakes the daemon, and a reading is stored at once.
 */
#include "daemon/recorder.h"
#include "daemon/sources/node/devices.h"
#include "shared/util/memory.h"

#define INTERVAL_MIN_NS (40 * NS_PER_MS)
/* Far below the time in which an energy counter wraps. */
#define INTERVAL_MAX_NS (5 * NS_PER_S)
/* Some counters are asked of a device's firmware. Reading takes at most this part of the time. */
#define TIME_SHARE 500

struct node {
    struct recorder *recorder;
    struct meters meters;
    uint64_t due_ns;
    uint64_t took_ns; /* The last reading. */
    bool is_paused;
};

static void *node_start(struct recorder *recorder)
{
    if (!(recorder->options->sources & 1U << SOURCE_NODE))
        return NULL;

    struct node *node = memory_new(1, sizeof(*node));
    node->recorder = node->meters.recorder = recorder;

    char *missing = devices_find(&node->meters);
    recorder_set_source(recorder, SOURCE_NODE, SOURCE_ON, missing);
    free(missing);
    return node;
}

static void read_meters(struct node *node, uint64_t time_ns)
{
    uint64_t start_ns = clock_now_ns();

    meters_read(&node->meters, time_ns);

    /* One slow reading only means that the daemon lost its CPU. */
    uint64_t took_ns = clock_now_ns() - start_ns;
    uint64_t earned_ns = TIME_SHARE * MIN(took_ns, node->took_ns);
    node->due_ns = time_ns + MIN(MAX(earned_ns, INTERVAL_MIN_NS), INTERVAL_MAX_NS);
    node->took_ns = took_ns;
}

/* A reading at a pause's edge keeps the two sides apart. */
static void node_drain(void *state, uint64_t horizon_ns)
{
    struct node *node = state;

    if (pause_spans_cover(node_pauses_follow(node->recorder), horizon_ns) == node->is_paused)
        return;
    node->is_paused = !node->is_paused;
    read_meters(node, horizon_ns);
}

static void note_memory(struct process *process, uint64_t time_ns)
{
    struct recorder *recorder = process->recorder;

    if (!process->rss_bytes || process->end_noticed_ns)
        return;
    if (!process->memory) {
        process->memory = memory_new(1, sizeof(*process->memory));
        series_init(process->memory, recorder,
                    &(struct series_options){"memory.resident", "B", SERIES_LEVEL,
                                             recorder->source_rows[SOURCE_NODE],
                                             .process = process});
    }
    series_set(process->memory, time_ns, (double)process->rss_bytes);
}

static void node_snapshot(void *state)
{
    struct node *node = state;
    struct recorder *recorder = node->recorder;
    uint64_t time_ns = recorder->counter_time.ns;

    array_for_each(process, &recorder->processes)
        note_memory(*process, time_ns);
    if (time_ns >= node->due_ns || recorder->job_has_ended)
        read_meters(node, time_ns);
}

static void node_remove_process(UNUSED void *state, struct process *process)
{
    if (process->memory)
        series_hold(process->memory, process->row->end_ns);
    free(process->memory);
}

static void node_stop(void *state)
{
    struct node *node = state;

    meters_finish(&node->meters);
    free(node);
}

const struct source_type node_source = {
    .start = node_start,
    .drain = node_drain,
    .snapshot = node_snapshot,
    .remove_process = node_remove_process,
    .stop = node_stop,
};
