/* Small questions about a loaded profile, and its end. */
#include "cli/profile/profile.h"

#include <string.h>

#include "shared/util/memory.h"
#include "shared/util/text.h"

void profile_destroy(struct profile *profile)
{
    if (!profile)
        return;
    array_for_each(file, &profile->files) {
        free(file->path);
        array_finish(&file->facts);
        array_finish(&file->sources);
        array_finish(&file->notes);
        map_finish(&file->ids);
        map_finish(&file->gpu_ids);
    }
    array_for_each(process, &profile->processes)
        array_finish(&process->pauses);
    array_for_each(clock, &profile->clocks)
        free(clock->bends_ns);
    array_finish(&profile->clocks);
    array_finish(&profile->files);
    array_finish(&profile->hosts);
    array_finish(&profile->processes);
    array_finish(&profile->threads);
    array_finish(&profile->ranks);
    array_finish(&profile->names);
    array_finish(&profile->locations);
    array_finish(&profile->binaries);
    tree_finish(&profile->paths);
    tree_finish(&profile->stacks);
    array_finish(&profile->real_frames);
    measures_finish(&profile->measures);
    array_finish(&profile->marks);
    array_finish(&profile->series);
    array_finish(&profile->thieves);
    array_finish(&profile->devices);
    array_finish(&profile->gpu_shapes);
    array_finish(&profile->gpu_rows);
    array_finish(&profile->allocations);
    array_finish(&profile->positions);
    array_finish(&profile->hang_positions);
    array_finish(&profile->misuses);
    array_finish(&profile->timers.rows);
    array_finish(&profile->timers.sums);
    text_pool_finish(&profile->texts);
    map_finish(&profile->name_indexes);
    map_finish(&profile->location_indexes);
    free(profile);
}

struct span file_timeline_cut(const struct file *file)
{
    const Perfd__V1__Node *node = &file->node;
    uint64_t end_ns = node->timeline_resumed_ns ? node->timeline_resumed_ns : node->now_ns;

    if (!node->timeline_cut_ns)
        return (struct span){0};
    return (struct span){file_time_ns(file, node->timeline_cut_ns), file_time_ns(file, end_ns)};
}

/* Samples have no count of what the timeline lacks, so their share is that of the time. */
static double share_of_time(const struct profile *profile)
{
    double whole_ns = 0;
    double covered_ns = 0;

    array_for_each(file, &profile->files) {
        uint64_t length_ns = MAX(subtract_capped(file->node.now_ns, file->node.start_ns), 1);
        uint64_t stored_ns = subtract_capped(length_ns, span_length_ns(file_timeline_cut(file)));
        double frames = (double)file->health.whole_frames;

        whole_ns += (double)length_ns;
        if (!file->node.timeline_off && frames > 0)
            covered_ns +=
                (double)stored_ns * (frames / (frames + (double)file->health.lost_frames));
    }
    return covered_ns / whole_ns;
}

uint64_t profile_late_start_ns(const struct profile *profile)
{
    array_for_each(file, &profile->files) {
        if (file->node.attached_ns > file->node.start_ns)
            return file_time_ns(file, file->node.attached_ns);
    }
    return 0;
}

bool profile_is_injected(const struct profile *profile)
{
    array_for_each(file, &profile->files) {
        if (file->node.injected)
            return true;
    }
    return false;
}

double profile_timeline_coverage(const struct profile *profile)
{
    double kept = 0;
    double missing = 0;

    array_for_each(thread, &profile->threads) {
        kept += (double)thread->row.events_kept;
        missing += (double)thread->row.events_lost + (double)thread->row.events_omitted;
    }

    double of_time = share_of_time(profile);
    return missing > 0 ? MIN(kept / (kept + missing), of_time) : of_time;
}

struct cost profile_cost(const struct profile *profile)
{
    struct cost cost = {0};
    uint64_t sampled_ns = 0;

    array_for_each(file, &profile->files) {
        cost.daemon_cpu_ns += file->node.daemon_cpu_ns;
        cost.daemon_max_rss_bytes = MAX(cost.daemon_max_rss_bytes, file->node.daemon_max_rss_bytes);
        cost.inside_job_ns += file->node.sampling_cost_ns;
    }
    array_for_each(thread, &profile->threads)
        cost.inside_job_ns += profile_late_start_ns(profile) ? 0 : thread->row.cost_ns;
    array_for_each(process, &profile->processes)
        cost.job_cpu_ns += process->row.cpu_ns;
    /* The samples also cover processes whose CPU time could not be read. */
    array_for_each(sample, &profile->measures.samples)
        sampled_ns += sample->cpu_ns;
    cost.job_cpu_ns =
        profile_late_start_ns(profile) ? sampled_ns : MAX(cost.job_cpu_ns, sampled_ns);
    /* The estimate may overshoot in a job that does nothing but call perfd. */
    if (cost.job_cpu_ns)
        cost.inside_job_ns = MIN(cost.inside_job_ns, cost.job_cpu_ns);
    return cost;
}

const char *profile_fact(const struct profile *profile, const char *key)
{
    array_for_each(file, &profile->files) {
        array_for_each(fact, &file->facts) {
            if (strcmp(fact->key, key) == 0)
                return fact->value;
        }
    }
    return NULL;
}

bool profile_frame_is_mpi(const struct profile *profile, uint32_t stack)
{
    const struct name *name = &profile->names.items[profile->stacks.nodes.items[stack].name];

    return text_after(name->text, "PMPI_") ||
           (text_after(name->text, "MPI_") &&
            (text_after(name->module, "lib") || module_has_wrappers(name->module)));
}

bool *profile_find_paths_outside_mpi(const struct profile *profile)
{
    const struct tree_node *nodes = profile->paths.nodes.items;
    bool *outside = memory_new(profile->paths.nodes.count, sizeof(*outside));

    outside[0] = true;
    for (uint32_t path = 1; path < profile->paths.nodes.count; path++)
        outside[path] = outside[nodes[path].parent] && !profile_path_is_mpi(profile, path);
    return outside;
}

uint64_t process_recorded_ns(const struct process *process, struct span span)
{
    const struct span *pauses = process->pauses.items;
    uint64_t recorded_ns = span_length_ns(span);
    size_t first = 0;

    for (size_t end = process->pauses.count; first < end;) {
        size_t middle = first + (end - first) / 2;

        if (pauses[middle].end_ns <= span.start_ns)
            first = middle + 1;
        else
            end = middle;
    }
    for (size_t i = first; i < process->pauses.count && pauses[i].start_ns < span.end_ns; i++)
        recorded_ns -= subtract_capped(MIN(pauses[i].end_ns, span.end_ns),
                                       MAX(pauses[i].start_ns, span.start_ns));
    return recorded_ns;
}

bool module_is_of_perfd(const char *module)
{
    return text_after(module, "libperfd");
}

bool module_has_wrappers(const char *module)
{
    return module_is_of_perfd(module) ||
           (text_after(module, "mpi-") && text_ends_with(module, ".so"));
}

char *process_program(const struct process *process)
{
    const char *command = process->row.command;
    char *word = memory_check(strndup(command, strcspn(command, " ")));
    char *program = text_copy(basename(word));

    free(word);
    return program;
}
