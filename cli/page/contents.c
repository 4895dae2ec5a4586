/* Runs the views that a page shows. They share one analysis of the timeline. */
#include "cli/page/contents.h"

#include <string.h>

static int add_part(struct page_contents *contents, const struct view *view,
                    struct profile *profile, const struct query *query, struct error *error)
{
    struct page_part *part = array_push(&contents->parts);

    *part = (struct page_part){.view = view, .options = query->options};
    return view_run(view, profile, query, &part->document, error);
}

/* Unlike their own view, the summary has findings even where the timeline is too long. */
static void add_findings(struct page_contents *contents, unsigned options)
{
    struct page_part *part = array_push(&contents->parts);

    *part = (struct page_part){.view = &findings_view, .options = options};
    array_for_each(section, &contents->summary.sections) {
        if (strcmp(section->name, findings_view.name) == 0)
            array_push(&part->document.sections)->table = table_copy(&section->table, NULL);
    }
}

static int add_views(struct page_contents *contents, struct profile *profile,
                     const struct query *query, struct error *error)
{
    int result = 0;

    for (const struct view *const *each = views; *each && result == 0; each++) {
        const struct view *view = *each;
        bool needs_analysis = view->analyses >= ANALYSES_IF_SMALL;
        struct query own = *query;

        own.options &= view->options;
        own.analysis = needs_analysis ? query->analysis : NULL;
        /* Summed over the job, this would be one row that shows no rank to blame. */
        if (strcmp(view->name, "sched") == 0 && profile->ranks.count > 1)
            own.options |= BY_RANK;
        if (view == &findings_view)
            add_findings(contents, own.options);
        else if (view->fill && (own.analysis || !needs_analysis))
            result = add_part(contents, view, profile, &own, error);
    }
    return result;
}

int page_contents_init(struct page_contents *contents, const struct view *view,
                       struct profile *profile, const struct query *query, struct error *error)
{
    *contents = (struct page_contents){.query = query, .is_whole = !view->fill};
    if (!contents->is_whole)
        return add_part(contents, view, profile, query, error);

    struct analysis analysis = {0};
    struct query totals = *query;
    int result = 0;

    totals.options &= ~(unsigned)SELECT_WINDOW;
    totals.window = WINDOW_WHOLE;
    if (analysis_event_count(profile) <= VIEW_ANALYSED_EVENTS_MAX) {
        struct analysis_request request = {.window = WINDOW_WHOLE, .wants_critical_path = true};

        result = analysis_run(profile, &request, &analysis, error);
        totals.analysis = &analysis;
    }
    if (result == 0)
        result = view_run(view, profile, &totals, &contents->summary, error);
    if (result == 0)
        result = add_views(contents, profile, &totals, error);
    if (totals.analysis)
        analysis_finish(&analysis);
    return result;
}

void page_contents_finish(struct page_contents *contents)
{
    array_for_each(part, &contents->parts)
        document_finish(&part->document);
    array_finish(&contents->parts);
    document_finish(&contents->summary);
}

const struct document *page_contents_lead(const struct page_contents *contents)
{
    return contents->is_whole ? &contents->summary : &contents->parts.items[0].document;
}
