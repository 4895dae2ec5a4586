/* All that the timeline shows, before it is written. */
#pragma once

#include "cli/analysis/analysis.h"
#include "cli/page/timeline/labels.h"
#include "cli/page/timeline/lanes.h"
#include "cli/page/timeline/strip.h"
#include "cli/render/progress.h"

#define CHART_DEPTH_MAX 12
#define CHART_SAMPLE_DEPTH 3
/* Of the time that making a chart takes. */
#define CHART_ANALYSIS_SHARE 0.8

struct chart_thread {
    uint32_t name_label;
    struct strip *calls[CHART_DEPTH_MAX]; /* Those that have been made. */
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
    struct progress *progress;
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
    uint64_t message_count; /* Between the processes in detail, kept or not. */
};

void chart_init(struct chart *chart, struct profile *profile,
                const struct timeline_selection *selection, struct progress *progress);
void chart_finish(struct chart *chart);

/* Returns null if the thread is not shown. */
static inline const struct lane *chart_lane_of(const struct chart *chart, uint32_t thread)
{
    uint32_t index = thread < chart->thread_count ? chart->lanes.of_threads[thread] : PROFILE_NONE;

    return index == PROFILE_NONE ? NULL : &chart->lanes.all.items[index];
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
