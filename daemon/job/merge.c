/* Adds samples to the totals and the timeline. */
#include "daemon/job/merge.h"

#include "daemon/recorder.h"

/* Past this many rows, samples are no longer told apart by their measured calls. */
#define SAMPLE_TOTALS_MAX (1U << 19)

void merge_add_sample(struct thread *thread, struct pending_sample sample)
{
    array_append(&thread->pending, sample);
}

static void credit(struct thread *thread, uint32_t path, const struct pending_sample *sample,
                   uint32_t count)
{
    struct recorder *recorder = thread->process->recorder;
    uint32_t key[] = {thread->row->id, path, sample->stack};

    if (path && ledger_count(&recorder->ledger, LEDGER_SAMPLE_TOTALS) >= SAMPLE_TOTALS_MAX &&
        !ledger_find(&recorder->ledger, LEDGER_SAMPLE_TOTALS, key, sizeof(key)))
        path = TRACK_PATH_UNKNOWN;
    if (path == TRACK_PATH_UNKNOWN)
        key[1] = dictionary_path(&recorder->dictionary, 0, SITE_UNKNOWN);

    Perfd__V1__SampleTotal *total =
        ledger_put(&recorder->ledger, LEDGER_SAMPLE_TOTALS, key, sizeof(key));
    total->thread = key[0];
    total->path = key[1];
    total->stack = key[2];
    total->samples += count;
    total->cpu_ns += sample->cpu_ns;
    if (tasks_wants_timeline(thread->process))
        timeline_add_sample(&recorder->timeline, total, sample->time_ns, count, sample->cpu_ns);
}

void merge_until(struct thread *thread, uint64_t time_ns)
{
    struct process *process = thread->process;
    Perfd__V1__Source *source = process->recorder->source_rows[SOURCE_SAMPLE];

    while (thread->merged_count < thread->pending.count && merge_next_ns(thread) <= time_ns) {
        const struct pending_sample *sample = &thread->pending.items[thread->merged_count++];

        process->sampled_ns += sample->cpu_ns;
        if (pauses_cover(process, sample->time_ns))
            continue;
        credit(thread, thread->path, sample, 1);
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
