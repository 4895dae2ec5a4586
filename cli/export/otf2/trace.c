/* Gives out the trace's references. */
#include "cli/export/otf2/trace.h"

#include <errno.h>
#include <inttypes.h>

#include "shared/util/memory.h"

/* A group of that many still fits the library's largest chunk. */
#define WORLD_SIZE_MAX (UINT32_C(1) << 20)

volatile sig_atomic_t trace_signal;

static uint32_t add_location(struct trace *trace, struct location_key key)
{
    struct trace_location *location = memory_new(1, sizeof(*location));

    location->key = key;
    array_append(&trace->locations, location);
    return (uint32_t)trace->locations.count - 1;
}

int trace_init(struct trace *trace, struct export *export, struct error *error)
{
    struct profile *profile = export->profile;
    uint32_t world_size = profile->ranks.count ? profile->world_size : 0;

    array_for_each(rank, &profile->ranks)
        world_size = MAX(world_size, (uint32_t)rank->number + 1);
    *trace = (struct trace){.export = export,
                            .profile = profile,
                            .selection = {export->query->window, &export->query->ranks},
                            .world_size = world_size,
                            .spool.fd = -1};
    if (world_size > WORLD_SIZE_MAX)
        return error_set(error, E2BIG,
                         "%s claims %" PRIu32 " ranks, and an OTF2 trace may have %" PRIu32
                         "; choose another format",
                         profile->name, world_size, WORLD_SIZE_MAX);
    communicators_init(&trace->communicators, world_size);
    for (uint32_t number = 0; number < world_size; number++) {
        const struct rank *rank = profile_find_rank(profile, (int32_t)number);

        *array_push(&trace->groups) =
            (struct trace_group){rank ? rank->process : PROFILE_NONE, PROFILE_NONE, PROFILE_NONE};
        add_location(trace, (struct location_key){LOCATION_THREAD, number, PROFILE_NONE, 0});
    }
    return 0;
}

void trace_finish(struct trace *trace)
{
    array_for_each(location, &trace->locations) {
        spool_queue_finish(&(*location)->queue);
        map_finish(&(*location)->open_tickets);
        free(*location);
    }
    communicators_finish(&trace->communicators);
    holes_finish(&trace->holes);
    array_finish(&trace->groups);
    array_finish(&trace->locations);
    array_finish(&trace->regions);
    array_finish(&trace->metrics);
    array_finish(&trace->windows);
    array_finish(&trace->name_regions);
    map_finish(&trace->group_indexes);
    map_finish(&trace->location_indexes);
    map_finish(&trace->metric_indexes);
    free(trace->failure);
}

uint32_t trace_rank(const struct trace *trace, uint32_t process)
{
    uint32_t rank = (uint32_t)trace->profile->processes.items[process].rank;

    return rank < trace->world_size && trace->groups.items[rank].process == process ? rank
                                                                                    : PROFILE_NONE;
}

static uint32_t find_group(struct trace *trace, struct trace_group group)
{
    union map_value *index = map_put(&trace->group_indexes, &group, sizeof(group));

    if (!index->number) {
        array_append(&trace->groups, group);
        index->number = trace->groups.count;
    }
    return (uint32_t)index->number - 1;
}

uint32_t trace_group(struct trace *trace, uint32_t process, uint32_t device)
{
    uint32_t own = trace_rank(trace, process);

    if (own == PROFILE_NONE)
        own = find_group(trace, (struct trace_group){process, PROFILE_NONE, PROFILE_NONE});
    return device == PROFILE_NONE ? own
                                  : find_group(trace, (struct trace_group){process, device, own});
}

uint32_t trace_location(struct trace *trace, struct location_key key)
{
    union map_value *index = map_put(&trace->location_indexes, &key, sizeof(key));

    index->number = index->number ?: add_location(trace, key) + 1;
    return (uint32_t)index->number - 1;
}

uint32_t trace_thread_location(struct trace *trace, uint32_t thread)
{
    const struct thread *row = &trace->profile->threads.items[thread];
    uint32_t group = trace_group(trace, row->process, PROFILE_NONE);

    if (group < trace->world_size && row->number == 0) {
        struct location_key *main = &trace->locations.items[group]->key;

        if (main->subject == PROFILE_NONE)
            main->subject = thread;
        if (main->subject == thread)
            return group;
    }
    return trace_location(trace, (struct location_key){LOCATION_THREAD, group, thread, 0});
}

uint32_t trace_call_region(struct trace *trace, uint32_t name)
{
    uint32_t *index = array_at(&trace->name_regions, name);

    if (!*index) {
        array_append(&trace->regions, region_of_call(trace->profile, name));
        *index = (uint32_t)trace->regions.count;
    }
    return *index - 1;
}

uint32_t trace_gpu_region(struct trace *trace, const struct gpu_work *work)
{
    uint32_t *index = array_at(&trace->name_regions, work->name);

    if (!*index) {
        array_append(&trace->regions, region_of_gpu_work(work));
        *index = (uint32_t)trace->regions.count;
    }
    return *index - 1;
}

uint32_t trace_metric_class(struct trace *trace, struct trace_metric metric)
{
    const uint64_t key[] = {(uint64_t)metric.name << 16 | metric.mode << 1 | metric.is_series,
                            (uintptr_t)metric.suffix};
    union map_value *index = map_put(&trace->metric_indexes, key, sizeof(key));

    if (!index->number) {
        array_append(&trace->metrics, metric);
        index->number = trace->metrics.count;
    }
    return (uint32_t)index->number - 1;
}

void writer_put_metric(struct writer *writer, uint32_t metric, double value)
{
    OTF2_MetricValue written = {.floating_point = value};

    if (writer->trace->metrics.items[metric].mode == OTF2_METRIC_ACCUMULATED_START) {
        union map_value *sum = map_put(&writer->sums, &metric, sizeof(metric));

        written.unsigned_int = sum->number;
        written.floating_point += value;
        sum->number = written.unsigned_int;
    }
    OTF2_EvtWriter_Metric(writer->events, NULL, writer->time_ns, metric, 1,
                          &(OTF2_Type){OTF2_TYPE_DOUBLE}, &written);
}
