/* Makes a chart, and coarsens it until it fits. */
#include "cli/page/timeline.h"

#include <string.h>

#include "cli/page/timeline/describe.h"
#include "cli/page/timeline/fill.h"

#define SIZE_MAX_BYTES 5400000
/* Of the time that it all takes. */
#define ANALYSIS_SHARE 0.8
/* Outlines get this many times the room of the processes in detail. */
#define OUTLINE_WEIGHT 2

struct task {
    struct chart chart;
    struct progress *progress;
};

static void take_wait(void *context, const struct observed_wait *wait)
{
    chart_add_wait(&((struct task *)context)->chart, wait);
}

static void take_message(void *context, const struct observed_message *message)
{
    chart_add_message(&((struct task *)context)->chart, message);
}

static void advance_analysis(void *context, double done)
{
    progress_update(((struct task *)context)->progress, ANALYSIS_SHARE * done);
}

static void advance_filling(void *context, double done)
{
    progress_update(((struct task *)context)->progress,
                    ANALYSIS_SHARE + (1 - ANALYSIS_SHARE) * done);
}

static bool coarsen(struct chart *chart)
{
    bool outline_first = chart->outline.slice_count > OUTLINE_WEIGHT * chart->detail.slice_count;

    return pool_coarsen(outline_first ? &chart->outline : &chart->detail) ||
           pool_coarsen(outline_first ? &chart->detail : &chart->outline);
}

void page_timeline_write(struct profile *profile, const struct query *query,
                         struct progress *progress, FILE *stream)
{
    const struct timeline_selection selection = {
        query->options & SELECT_WINDOW ? query->window : WINDOW_WHOLE,
        query->options & SELECT_RANK ? &query->ranks : NULL,
    };
    struct task task = {.progress = progress};
    const struct analysis_observer observer = {take_wait, take_message, advance_analysis, &task};
    struct analysis analysis;
    struct error error;

    chart_init(&task.chart, profile, &selection);
    /* Only the critical path can fail. */
    analysis_run(profile, &(struct analysis_request){selection.window, false, &observer}, &analysis,
                 &error);
    task.chart.paired_share = analysis_coverage(&analysis);
    analysis_finish(&analysis);
    chart_trim_messages(&task.chart);
    chart_fill(&task.chart, advance_filling, &task);

    char *text = chart_describe(&task.chart);
    while (strlen(text) > SIZE_MAX_BYTES) {
        size_t count = task.chart.detail.slice_count + task.chart.outline.slice_count;
        bool is_coarser = coarsen(&task.chart);

        /* Spelling takes long, and is of no use until there are clearly fewer slices. */
        while (is_coarser &&
               task.chart.detail.slice_count + task.chart.outline.slice_count >= count - count / 16)
            is_coarser = coarsen(&task.chart);
        free(text);
        text = chart_describe(&task.chart);
        if (!is_coarser)
            break;
    }
    progress_finish(progress);
    fputs(text, stream);
    free(text);
    chart_finish(&task.chart);
}
