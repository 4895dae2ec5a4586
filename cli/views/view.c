/* The list of views, and what is done for all of them. */
#include "cli/views/view.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "cli/analysis/alignment.h"
#include "cli/render/words.h"
#include "cli/views/groups.h"
#include "cli/views/notes.h"

extern const struct view summary_view, samples_view, tree_view, marks_view, counters_view,
    critical_path_view, sched_view, noise_view, gpu_paths_view, gpu_calls_view, memory_view,
    hang_view, clocks_view;

/* clang-format off */
const struct view *const views[] = {
    &summary_view,
    &findings_view,
    &job_view,
    &sources_view,
    &clocks_view,
    &processes_view,
    &ranks_view,
    &hotspots_view,
    &samples_view,
    &regions_view,
    &tree_view,
    &marks_view,
    &mpi_view,
    &messages_view,
    &waits_view,
    &critical_path_view,
    &efficiency_view,
    &sched_view,
    &noise_view,
    &gpu_view,
    &gpu_paths_view,
    &gpu_calls_view,
    &io_view,
    &memory_view,
    &counters_view,
    &stacks_view,
    &hang_view,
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

static int fill_document(const struct view *view, const struct profile *profile,
                         const struct query *query, struct document *document, struct error *error)
{
    struct section *section = array_push(&document->sections);

    section->name = view->name;
    notes_add(&document->headings, "%s: %s", profile->name, view->description);
    view->fill(profile, query, &section->table);
    section->has_stacks = view->has_stacks && !(query->options & BY_ANY);

    char *sentence = view->explain ? view->explain(profile) : NULL;
    if (sentence)
        array_append(&document->alerts, sentence);
    if (query->sort && sort_table(view, &section->table, query->sort, error) < 0)
        return -EINVAL;

    size_t count = table_row_count(&section->table);
    if (count == 0 && view->when_empty &&
        !(query->options & (SELECT_RANK | SELECT_REGION | SELECT_WINDOW | BY_TIME)))
        notes_add(&section->remarks, "%s", view->when_empty);
    if (query->options & GROUP_NAMES)
        section->table.columns.items[table_find_column(&section->table, "group")].flags = 0;
    if (view->own_time)
        groups_note(&section->table, view->own_time,
                    query->options & GROUP_NAMES ? &document->notes : &section->remarks);
    if (query->limit && query->limit < count) {
        table_limit(&section->table, query->limit);
        notes_add(&section->remarks, "Cut to %zu of %zu rows by --limit.", query->limit, count);
    }
    return 0;
}

static void note_coverage(const struct view *view, const struct profile *profile, text_list *notes)
{
    bool samples = view->replays == REPLAYS_SAMPLES;
    double share = samples ? profile->replayed_share : profile_timeline_coverage(profile);

    notes_add(notes, "These rows come from the timeline, which covers %s of the run's %s.%s",
              words_percent(share).text, samples ? "samples" : "events",
              share < 1 ? " The summary says why." : "");
    array_for_each(file, &profile->files) {
        array_for_each(source, &file->sources) {
            if (!samples && source->kept && strcmp(source->name, "probe") == 0) {
                notes_add(notes, "Probed functions have no timeline, and are left out here.");
                return;
            }
        }
    }
}

static void note_pairing(const struct view *view, const struct profile *profile,
                         const struct analysis *analysis, struct document *document)
{
    const struct pairing *pairing = &analysis->pairing;
    const struct counted counts[] = {
        {"messages", pairing->messages},
        {"matched_messages", pairing->matched_messages},
        {"collectives", pairing->collectives},
        {"matched_collectives", pairing->matched_collectives},
    };

    for (size_t i = 0; i < LENGTH(counts); i++)
        array_append(&document->analysis, counts[i]);
    if (profile->clocks.count > 1)
        *array_push(&document->analysis) =
            (struct counted){"clock_violations", pairing->violations};
    if (analysis_coverage(analysis) < 1 && (view->fill || analysis_coverage(analysis) > 0))
        notes_add(&document->notes,
                  "The wait analysis covers %s of the job's messages and collectives; the other "
                  "side of the rest is not in the timeline.",
                  words_percent(floor(analysis_coverage(analysis) * 1000) / 1000).text);
}

static int draw(const struct view *view, const struct profile *profile, const struct query *query,
                struct document *document, struct error *error)
{
    document->recording = profile->name;
    document->view = view->name;
    document->timeline_coverage = profile_timeline_coverage(profile);
    notes_on_damage(profile, &document->notes);
    notes_on_unfinished(profile, &document->notes);
    document->complete = document->notes.count == 0;

    if (view->replays && query->options & (SELECT_WINDOW | BY_TIME))
        note_coverage(view, profile, &document->notes);
    if (query->analysis)
        note_pairing(view, profile, query->analysis, document);
    if (query->analysis && profile_is_injected(profile))
        notes_add(&document->notes, "The waits are estimates: perfd was injected into the running "
                                    "job, and pairs its messages by their times.");
    if (view->source)
        notes_on_source(profile, view->source, &document->notes);
    if (view->note_sources)
        view->note_sources(profile, &document->notes);
    query_note_misses(query, profile, &document->notes);
    document->warning_count = document->notes.count;
    if (profile->clocks_are_refined || !view->fill)
        notes_on_clocks(profile, query->analysis ? &query->analysis->pairing : NULL,
                        &document->notes);
    if (view->fill)
        return fill_document(view, profile, query, document, error);
    document->composite = true;
    view->compose(profile, query, document);
    return 0;
}

static int analyse_and_draw(const struct view *view, struct profile *profile, struct query query,
                            struct document *document, struct error *error)
{
    struct analysis_request request = {
        .window = query.options & SELECT_WINDOW ? query.window : WINDOW_WHOLE,
        .wants_critical_path = view->analyses == ANALYSES_CRITICAL_PATH,
    };
    struct analysis analysis;

    int result = analysis_run(profile, &request, &analysis, error);
    query.analysis = &analysis;
    if (result == 0)
        result = draw(view, profile, &query, document, error);
    analysis_finish(&analysis);
    return result;
}

int view_run(const struct view *view, struct profile *profile, const struct query *query,
             struct document *document, struct error *error)
{
    bool has_window = query->options & (SELECT_WINDOW | BY_TIME);
    bool replays = view->replays && has_window;

    if (has_window || view->analyses == ANALYSES_CLOCKS)
        alignment_refine(profile);

    int result = replays ? profile_replay(profile, &query->window, view->replays, error) : 0;

    /* Spells are set against the calls' times, so these must not reach further back. */
    if (!replays && view->replays == REPLAYS_SPELLS &&
        query->options & (BY_REGION | SELECT_REGION) && profile_late_start_ns(profile))
        result = profile_replay(profile, &WINDOW_WHOLE, REPLAYS_SPELLS, error);
    if (result < 0)
        return result;
    if (query->analysis || view->analyses == ANALYSES_NOTHING ||
        view->analyses == ANALYSES_CLOCKS ||
        (view->analyses == ANALYSES_IF_SMALL &&
         analysis_event_count(profile) > VIEW_ANALYSED_EVENTS_MAX))
        return draw(view, profile, query, document, error);
    return analyse_and_draw(view, profile, *query, document, error);
}
