/*
 * Brings the files' clocks onto one axis. The wall clock only places each host's start. Everything
 * after it follows the monotonic clock, so a step of the wall clock changes no duration.
 */
#include "cli/profile/clocks.h"

#include "shared/util/memory.h"

uint64_t clocks_realtime_ns(const struct rows *rows, uint64_t monotonic_ns)
{
    const Perfd__V1__Clock *earliest = NULL;

    array_for_each(clock, &rows->clocks) {
        if (!earliest || clock->monotonic_ns < earliest->monotonic_ns)
            earliest = clock;
    }
    return earliest ? earliest->realtime_ns + monotonic_ns - earliest->monotonic_ns : 0;
}

/* Sets each file's delay. The files of one host and boot share their monotonic clock. */
static void fit_files(struct profile *profile)
{
    const struct file **firsts = memory_new(profile->hosts.count, sizeof(const struct file *));

    array_for_each(file, &profile->files) {
        const struct file *first = firsts[file->host];

        if (first && first->node.boot_id == file->node.boot_id)
            file->realtime_ns = first->realtime_ns + file->node.start_ns - first->node.start_ns;
        if (!file->realtime_ns)
            continue;
        if (!first)
            firsts[file->host] = file;
        if (!profile->realtime_ns || file->realtime_ns < profile->realtime_ns)
            profile->realtime_ns = file->realtime_ns;
    }
    array_for_each(file, &profile->files)
        file->delay_ns = subtract_capped(file->realtime_ns, profile->realtime_ns);
    free(firsts);
}

static struct span convert_span(const struct file *file, struct span span)
{
    return (struct span){file_time_ns(file, span.start_ns), file_time_ns(file, span.end_ns)};
}

static int compare_starts(const void *left, const void *right)
{
    return COMPARE(((const struct span *)left)->start_ns, ((const struct span *)right)->start_ns);
}

static void convert_pauses(const struct file *file, span_list *pauses)
{
    uint64_t previous_end_ns = 0;

    array_sort(pauses, compare_starts);
    array_for_each(pause, pauses) {
        *pause = convert_span(file, *pause);
        pause->start_ns = MAX(pause->start_ns, previous_end_ns);
        pause->end_ns = MAX(pause->end_ns, pause->start_ns);
        previous_end_ns = pause->end_ns;
    }
}

static const struct file *file_of(const struct profile *profile, uint32_t thread)
{
    return &profile->files.items[profile_process_of(profile, thread)->file];
}

static int compare_positions(const void *left, const void *right, void *profile)
{
    uint32_t one = ((const struct position *)left)->origin.thread;
    uint32_t other = ((const struct position *)right)->origin.thread;

    return COMPARE(profile_process_of(profile, one)->rank, profile_process_of(profile, other)->rank)
               ?: COMPARE(one, other);
}

static void convert_positions(struct profile *profile, position_list *positions)
{
    array_for_each(position, positions) {
        const struct file *file = file_of(profile, position->origin.thread);

        position->seen_ns = file_time_ns(file, position->seen_ns);
        position->sampled_ns = file_time_ns(file, position->sampled_ns);
    }
    if (positions->count)
        qsort_r(positions->items, positions->count, sizeof(*positions->items), compare_positions,
                profile);
}

void clocks_align(struct profile *profile)
{
    fit_files(profile);
    array_for_each(file, &profile->files)
        profile->wall_ns = MAX(profile->wall_ns, file_time_ns(file, file->node.now_ns));
    array_for_each(process, &profile->processes) {
        const struct file *file = &profile->files.items[process->file];

        process->life = convert_span(file, process->life);
        convert_pauses(file, &process->pauses);
    }
    for (uint32_t i = 0; i < profile->threads.count; i++) {
        struct thread *thread = &profile->threads.items[i];

        thread->life = convert_span(file_of(profile, i), thread->life);
    }
    array_for_each(sum, &profile->measures.series) {
        uint32_t file = profile->series.items[sum->series].file;

        sum->extent = convert_span(&profile->files.items[file], sum->extent);
    }
    array_for_each(mark, &profile->marks)
        mark->time_ns = file_time_ns(file_of(profile, mark->origin.thread), mark->time_ns);
    convert_positions(profile, &profile->positions);
    convert_positions(profile, &profile->hang_positions);
}
