/* The list of views, and what is done for all of them. */
#include "cli/views/view.h"

#include <errno.h>
#include <fnmatch.h>

#include "cli/render/words.h"
#include "cli/views/notes.h"

extern const struct view summary_view, samples_view, tree_view, marks_view, counters_view;

/* clang-format off */
const struct view *const views[] = {
    &summary_view,
    &job_view,
    &sources_view,
    &processes_view,
    &ranks_view,
    &hotspots_view,
    &samples_view,
    &regions_view,
    &tree_view,
    &marks_view,
    &mpi_view,
    &messages_view,
    &counters_view,
    &stacks_view,
    NULL,
};
/* clang-format on */

static int sort_table(const struct view *view, struct table *table, const char *name,
                      struct error *error)
{
    int index = table_find_column(table, name);
    struct text_nearest nearest = {.wrong = name};

    if (index >= 0) {
        table_sort(table, (size_t)index);
        return 0;
    }
    array_for_each(column, &table->columns)
        text_nearest_consider(&nearest, column->name);
    if (nearest.best)
        return error_set(error, EINVAL, "the %s view has no column '%s'; did you mean %s?",
                         view->name, name, nearest.best);
    return error_set(error, EINVAL,
                     "the %s view has no column '%s'; --format csv starts with those that it has",
                     view->name, name);
}

static void note_unmatched_region(const struct profile *profile, const char *glob, text_list *notes)
{
    struct text_nearest nearest = {.wrong = glob};

    array_for_each(name, &profile->names) {
        if (name->kind == PERFD__V1__SITE__KIND__CODE ||
            name->kind == PERFD__V1__SITE__KIND__COUNTER)
            continue;
        if (fnmatch(glob, name->text, 0) == 0)
            return;
        text_nearest_consider(&nearest, name->text);
    }
    if (nearest.best)
        notes_add(notes, "No region matches '%s'; did you mean %s?", glob, nearest.best);
    else
        notes_add(notes, "No region matches '%s'; --view regions lists them.", glob);
}

static int fill_document(const struct view *view, const struct profile *profile,
                         const struct query *query, struct document *document, struct error *error)
{
    struct section *section = array_push(&document->sections);

    section->name = view->name;
    notes_add(&document->headings, "%s: %s", profile->name, view->description);
    view->fill(profile, query, &section->table);
    if (query->sort && sort_table(view, &section->table, query->sort, error) < 0)
        return -EINVAL;

    size_t count = table_row_count(&section->table);
    if (query->limit && query->limit < count) {
        table_limit(&section->table, query->limit);
        section->remark = text_format("Cut to %zu of %zu rows by --limit.", query->limit, count);
    }
    return 0;
}

int view_run(const struct view *view, struct profile *profile, const struct query *query,
             struct document *document, struct error *error)
{
    bool replays = view->replays && query->options & (SELECT_WINDOW | BY_TIME);
    int result = replays ? profile_replay(profile, &query->window, error) : 0;

    if (result < 0)
        return result;
    document->recording = profile->name;
    document->view = view->name;
    document->timeline_coverage = profile_timeline_coverage(profile);
    notes_on_damage(profile, &document->notes);
    notes_on_unfinished(profile, &document->notes);
    document->complete = document->notes.count == 0;

    if (replays)
        notes_add(&document->notes,
                  "These rows come from the timeline, which covers %s of the run.",
                  words_percent(document->timeline_coverage).text);
    if (query->options & SELECT_REGION)
        note_unmatched_region(profile, query->region, &document->notes);
    document->warning_count = document->notes.count;
    if (view->fill)
        return fill_document(view, profile, query, document, error);
    document->composite = true;
    view->compose(profile, query, document);
    return 0;
}
