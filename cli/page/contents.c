/* Runs the views that a page shows. They and its timeline share one analysis of the waits. */
#include "cli/page/contents.h"

#include <string.h>

#include "cli/analysis/alignment.h"
#include "cli/page/timeline.h"
#include "cli/page/timeline/waits.h"

static int add_part(struct page_contents *contents, const struct view *view,
                    struct profile *profile, const struct query *query, struct error *error)
{
    struct page_part *part = array_push(&contents->parts);

    *part = (struct page_part){.view = view, .options = query->options};
    return view_run(view, profile, query, &part->document, error);
}

/* The critical path logs every call in a temporary file, which would be too large for a page. */
static bool has_critical_path(const struct profile *profile)
{
    return analysis_event_count(profile) <= VIEW_ANALYSED_EVENTS_MAX;
}

static int add_views(struct page_contents *contents, struct profile *profile,
                     const struct query *query, struct error *error)
{
    int result = 0;

    for (const struct view *const *each = views; *each && result == 0; each++) {
        const struct view *view = *each;
        struct query own = *query;

        own.options &= view->options;
        own.analysis = view->analyses >= ANALYSES_IF_SMALL ? query->analysis : NULL;
        /* Summed over the job, this would be one row that shows no rank to blame. */
        if (strcmp(view->name, "sched") == 0 && profile->ranks.count > 1)
            own.options |= BY_RANK;
        if (view->fill && (view->analyses != ANALYSES_CRITICAL_PATH || has_critical_path(profile)))
            result = add_part(contents, view, profile, &own, error);
    }
    return result;
}

/* The tables are of the whole run. */
static int add_tables(struct page_contents *contents, const struct view *summary,
                      struct chart *chart, struct error *error)
{
    struct profile *profile = chart->profile;
    struct query totals = *contents->query;
    struct analysis analysis;

    totals.options &= ~(unsigned)SELECT_WINDOW;
    totals.window = WINDOW_WHOLE;
    totals.analysis = &analysis;

    int result = chart_analyse(chart, has_critical_path(profile), &analysis, error);
    if (result == 0)
        result = view_run(summary, profile, &totals, &contents->summary, error);
    if (result == 0)
        result = add_views(contents, profile, &totals, error);
    analysis_finish(&analysis);
    return result;
}

int page_contents_init(struct page_contents *contents, const struct view *view,
                       struct profile *profile, const struct query *query, struct error *error)
{
    *contents = (struct page_contents){.query = query, .is_whole = !view->fill};
    if (!contents->is_whole)
        return add_part(contents, view, profile, query, error);

    const struct timeline_selection selection = {
        query->options & SELECT_WINDOW ? query->window : WINDOW_WHOLE,
        query->options & SELECT_RANK ? &query->ranks : NULL,
    };
    struct progress progress = {.task = "Drawing the timeline"};
    struct chart chart;

    alignment_refine(profile);
    chart_init(&chart, profile, &selection, &progress);

    int result = add_tables(contents, view, &chart, error);
    if (result == 0)
        contents->timeline = page_timeline_make(&chart);
    progress_finish(&progress);
    chart_finish(&chart);
    return result;
}

void page_contents_finish(struct page_contents *contents)
{
    array_for_each(part, &contents->parts)
        document_finish(&part->document);
    array_finish(&contents->parts);
    document_finish(&contents->summary);
    free(contents->timeline);
}

const struct document *page_contents_lead(const struct page_contents *contents)
{
    return contents->is_whole ? &contents->summary : &contents->parts.items[0].document;
}
