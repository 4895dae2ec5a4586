/* All that the timeline shows, before it is written. */
#pragma once

#include "cli/analysis/analysis.h"
#include "cli/page/timeline/labels.h"
#include "cli/page/timeline/lanes.h"
#include "cli/page/timeline/strip.h"

#define CHART_DEPTH_MAX 12
#define CHART_SAMPLE_DEPTH 3
#define CHART_MESSAGES_MAX ((size_t)50000)

struct chart_thread {
    uint32_t name_label;
    struct strip *waits; /* Once it has been made, like the next. */
    struct strip *calls[CHART_DEPTH_MAX];
};

/* The index of a STRIP_COUNTER. */
enum counter_form {
    COUNTER_LEVEL,
    COUNTER_RATE, /* An amount per second. */
    COUNTER_SET,  /* It holds until the next, like the last. */
    COUNTER_SUM,
};

struct chart {
    struct profile *profile;
    struct timeline_selection selection;
    struct lanes lanes;
    struct labels labels;
    struct pool detail;
    struct pool outline;
    struct map strips;
    size_t thread_count; /* Reading may add threads to the profile, and those are not shown. */
    struct chart_thread *threads;
    bool has_deeper_calls;
    bool has_more_strips;
    double paired_share; /* See analysis_coverage(). */

    ARRAY(struct observed_message) messages;
    uint64_t message_count;       /* Between the processes in detail, kept or not. */
    uint64_t shortest_receive_ns; /* A shorter one is not kept. */
};

void chart_init(struct chart *chart, struct profile *profile,
                const struct timeline_selection *selection);
void chart_finish(struct chart *chart);

/* Returns null if the thread is not shown. */
static inline const struct lane *chart_lane_of(const struct chart *chart, uint32_t thread)
{
    if (thread >= chart->thread_count || !chart->lanes.shows_thread[thread])
        return NULL;
    return &chart->lanes.all
                .items[chart->lanes.of_processes[chart->profile->threads.items[thread].process]];
}

/* What tells a strip from the others of its lane. */
struct strip_key {
    enum strip_kind kind;
    uint32_t thread;
    uint32_t subject;
    uint32_t index;
};

/* Makes the strip if it is new. Returns null if there are too many. */
struct strip *chart_find_strip(struct chart *chart, const struct lane *lane, struct strip_key key);

void chart_add_wait(struct chart *chart, const struct observed_wait *wait);
void chart_add_message(struct chart *chart, const struct observed_message *message);
/* Keeps those of the messages whose receives took longest. */
void chart_trim_messages(struct chart *chart);
