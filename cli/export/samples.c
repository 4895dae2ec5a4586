/* Selects samples. Memory follows the number of distinct stacks, not the length of the run. */
#include "cli/export/samples.h"

#include "cli/render/words.h"
#include "cli/views/notes.h"

struct selection {
    struct export *export;
    sample_list *samples;
    struct map indexes;      /* From a sample's place to an index plus 1. */
    uint64_t timeline_count; /* In the window or not. */
};

static bool selects(const struct export *export, const struct sample *sample)
{
    const struct process *process = profile_process_of(export->profile, sample->origin.thread);

    return !profile_is_launcher(export->profile, process) &&
           query_selects_rank(export->query, process->rank);
}

static void take_sample(void *context, const struct timeline_sample *entry)
{
    struct selection *selection = context;
    struct sample sample = entry->sample;

    if (!selects(selection->export, &sample))
        return;
    selection->timeline_count += sample.samples;
    if (!window_contains(&selection->export->query->window, entry->time_ns))
        return;

    const uint32_t key[] = {sample.origin.thread, sample.origin.path, sample.inner.stack,
                            sample.inner.location};
    union map_value *index = map_put(&selection->indexes, key, sizeof(key));
    index->number = index->number ?: selection->indexes.count;

    struct sample *sum = array_at(selection->samples, index->number - 1);
    sample.samples += sum->samples;
    sample.cpu_ns += sum->cpu_ns;
    *sum = sample;
}

static bool show_progress(void *context, double done)
{
    struct selection *selection = context;

    progress_update(&selection->export->progress, done);
    return true;
}

static void read_window(struct export *export, uint64_t total_count, sample_list *samples)
{
    struct selection selection = {export, samples, .timeline_count = 0};

    timeline_read(export->profile,
                  &(struct timeline_selection){WINDOW_WHOLE, &export->query->ranks},
                  &(struct timeline_visitor){
                      .take_sample = take_sample, .go_on = show_progress, .context = &selection});
    progress_finish(&export->progress);
    map_finish(&selection.indexes);
    if (selection.timeline_count < total_count)
        notes_add(&export->notes,
                  "A window comes from the timeline, which has %s of the run's %s samples; "
                  "`perfd report` says why.",
                  words_count(selection.timeline_count).text, words_count(total_count).text);
}

void export_select_samples(struct export *export, sample_list *samples)
{
    bool has_window = export->query->options & SELECT_WINDOW;
    uint64_t total_count = 0;

    array_for_each(sample, &export->profile->measures.samples) {
        if (!selects(export, sample))
            continue;
        total_count += sample->samples;
        if (!has_window)
            array_append(samples, *sample);
    }
    if (has_window)
        read_window(export, total_count, samples);
}

void export_note_samples(struct export *export, const sample_list *samples)
{
    uint64_t count = 0;

    array_for_each(sample, samples)
        count += sample->samples;
    if (!count && !export->query->options)
        notes_add(&export->notes, "The job used too little CPU time for a sample, or `perfd report "
                                  "--view sources` says why none was taken.");
    notes_add(&export->notes, "Wrote %s, with %s sample%s.", export_spell_path(export->path),
              words_count(count).text, words_plural(count));
}
