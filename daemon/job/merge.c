/* Adds samples to the totals and the timeline. */
#include "daemon/job/merge.h"

#include "daemon/job/history.h"
#include "daemon/recorder.h"

/* Past this many rows, samples are no longer told apart by their measured calls. */
#define SAMPLE_TOTALS_MAX (1U << 19)
/* From then on, a thread that adds this many keeps only the innermost frame, and then none. */
#define THREAD_STACKS_MAX 8192
#define THREAD_TOTALS_MAX 12288

struct total_key {
    uint32_t thread;
    uint32_t path;
    uint32_t stack;
};

void merge_add_sample(struct thread *thread, struct pending_sample sample)
{
    array_append(&thread->pending, sample);
}

static bool has_row(struct recorder *recorder, const struct total_key *key)
{
    return ledger_find(&recorder->ledger, LEDGER_SAMPLE_TOTALS, key, sizeof(*key));
}

/* Gives a sample that has no row, and finds no room for one, a coarser key. */
static void coarsen(struct recorder *recorder, uint32_t row_count, struct total_key *key)
{
    struct dictionary *dictionary = &recorder->dictionary;

    if (ledger_count(&recorder->ledger, LEDGER_SAMPLE_TOTALS) < SAMPLE_TOTALS_MAX ||
        has_row(recorder, key))
        return;
    if (key->path)
        key->path = dictionary_path(dictionary, 0, SITE_UNKNOWN);
    if (row_count >= THREAD_STACKS_MAX && !has_row(recorder, key))
        key->stack = dictionary_cut_stack(dictionary, key->stack);
    if (row_count >= THREAD_TOTALS_MAX && !has_row(recorder, key))
        key->stack = dictionary_cut_stack(dictionary, 0);
}

static void add_entry(struct timeline *timeline, const Perfd__V1__SampleTotal *total,
                      const struct pending_sample *sample, uint32_t count)
{
    size_t index = timeline_add_entry(timeline, TIMELINE_SAMPLE, sample->time_ns, sample->time_ns);
    Perfd__V1__SampleChunk *chunk = &timeline->samples;

    chunk->threads[index] = total->thread;
    chunk->paths[index] = total->path;
    chunk->stacks[index] = total->stack;
    chunk->samples[index] = count;
    chunk->cpu_ns[index] = sample->cpu_ns;
}

static void credit(struct thread *thread, uint32_t path, const struct pending_sample *sample,
                   uint32_t count)
{
    struct recorder *recorder = thread->process->recorder;
    struct total_key key = {thread->row->id, path, sample->stack};

    if (path == TRACK_PATH_UNKNOWN)
        key.path = dictionary_path(&recorder->dictionary, 0, SITE_UNKNOWN);

    uint32_t *row_count =
        thread_shares_row(thread) ? &thread->process->late_total_count : &thread->late_total_count;
    coarsen(recorder, *row_count, &key);

    Perfd__V1__SampleTotal *total =
        ledger_put(&recorder->ledger, LEDGER_SAMPLE_TOTALS, &key, sizeof(key));
    *row_count +=
        !total->thread && ledger_count(&recorder->ledger, LEDGER_SAMPLE_TOTALS) > SAMPLE_TOTALS_MAX;
    total->thread = key.thread;
    total->path = key.path;
    total->stack = key.stack;
    total->samples += count;
    total->cpu_ns += sample->cpu_ns;
    if (tasks_wants_timeline(thread->process))
        add_entry(&recorder->timeline, total, sample, count);
}

void merge_until(struct thread *thread, uint64_t time_ns)
{
    struct process *process = thread->process;
    Perfd__V1__Source *source = process->recorder->source_rows[SOURCE_SAMPLE];

    spells_merge_until(thread, time_ns);
    while (thread->merged_count < thread->pending.count &&
           merge_next_sample_ns(thread) <= time_ns) {
        const struct pending_sample *sample = &thread->pending.items[thread->merged_count++];

        process->sampled_ns += sample->cpu_ns;
        if (pauses_cover(process, sample->time_ns))
            continue;
        credit(thread, thread->path, sample, 1);
        if (thread->history)
            history_note_stack(thread, (struct history_sighting){sample->time_ns, sample->stack,
                                                                 (uint32_t)sample->cpu_ns});
        source->kept++;
        ledger_touch(source);
        if (thread->position) {
            thread->position->stack = sample->stack;
            thread->position->sampled_ns = sample->time_ns;
            ledger_touch(thread->position);
        }
    }
    if (thread->merged_count == thread->pending.count)
        thread->merged_count = thread->pending.count = 0;
}

void merge_add_kernel_time(struct thread *thread, uint64_t time_ns, uint64_t cpu_ns)
{
    struct dictionary *dictionary = &thread->process->recorder->dictionary;
    struct pending_sample sample = {time_ns, cpu_ns, 0};

    if (pauses_cover(thread->process, time_ns))
        return;
    sample.stack = dictionary_special_stack(dictionary, 0, SITE_KERNEL);
    credit(thread, thread->has_slot ? TRACK_PATH_UNKNOWN : 0, &sample, 0);
}
