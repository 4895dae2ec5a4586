/* Writes one location's events from its queue. */
#include <string.h>

#include "cli/export/otf2/mpi.h"

/* Readings and GPU work are only roughly in order. This many are held to be sorted. */
#define HELD_MAX ((size_t)1 << 18)
#define LANES_MAX 64

struct held_entry {
    uint64_t time_ns;
    uint64_t number; /* Keeps the order of those at one time. */
    uint32_t kind;
    uint64_t values[3];
};

struct sorter {
    struct writer *writer;
    ARRAY(struct held_entry) held;
    uint64_t count;
};

static void put_metric(struct writer *writer, const uint64_t *values)
{
    OTF2_MetricValue bits = {.unsigned_int = values[1]};

    writer_put_metric(writer, (uint32_t)values[0], bits.floating_point);
}

static bool take_thread_entry(void *context, const struct spool_entry *entry)
{
    struct mpi_thread *thread = context;
    struct writer *writer = thread->writer;
    uint32_t region = (uint32_t)entry->values[0];

    writer->time_ns = MAX(writer->time_ns, entry->time_ns);
    if (entry->kind == ENTRY_ENTER) {
        OTF2_EvtWriter_Enter(writer->events, NULL, writer->time_ns, region);
        mpi_enter(thread, region);
    } else if (entry->kind == ENTRY_LEAVE) {
        mpi_leave(thread);
        OTF2_EvtWriter_Leave(writer->events, NULL, writer->time_ns, region);
    } else if (entry->kind == ENTRY_METRIC) {
        put_metric(writer, entry->values);
    } else {
        mpi_take_record(thread, entry->kind - ENTRY_RECORD, entry->values);
    }
    return trace_goes_on(writer->trace);
}

static void write_thread(struct writer *writer)
{
    struct mpi_thread thread;

    mpi_thread_init(&thread, writer);
    spool_drain(&writer->trace->spool, &writer->location->queue, take_thread_entry, &thread);
    mpi_thread_finish(&thread);
}

static void put_span(struct writer *writer, const struct held_entry *entry)
{
    struct trace *trace = writer->trace;
    struct location_key next = writer->location->key;
    const uint64_t *values = entry->values;

    if (entry->time_ns < writer->time_ns && ++next.lane < LANES_MAX) {
        uint32_t index = trace_location(trace, next);

        spool_put(&trace->spool, &trace->locations.items[index]->queue,
                  &(struct spool_entry){
                      entry->time_ns, ENTRY_SPAN, 3, {values[0], values[1], values[2]}});
        return;
    }
    if (values[2])
        OTF2_AttributeList_AddUint64(trace->attributes, ATTRIBUTE_BYTES, values[2]);
    writer->time_ns = MAX(writer->time_ns, entry->time_ns);
    OTF2_EvtWriter_Enter(writer->events, trace->attributes, writer->time_ns, (uint32_t)values[0]);
    writer->time_ns = MAX(writer->time_ns, entry->time_ns + values[1]);
    OTF2_EvtWriter_Leave(writer->events, NULL, writer->time_ns, (uint32_t)values[0]);
}

static int compare_held(const void *left, const void *right)
{
    const struct held_entry *a = left;
    const struct held_entry *b = right;

    return COMPARE(a->time_ns, b->time_ns) ?: COMPARE(a->number, b->number);
}

static void release_earliest(struct sorter *sorter, size_t count)
{
    struct writer *writer = sorter->writer;
    struct held_entry *held = sorter->held.items;

    if (count == 0)
        return;
    array_sort(&sorter->held, compare_held);
    for (size_t i = 0; i < count && trace_goes_on(writer->trace); i++) {
        if (held[i].kind == ENTRY_SPAN) {
            put_span(writer, &held[i]);
        } else {
            writer->time_ns = MAX(writer->time_ns, held[i].time_ns);
            put_metric(writer, held[i].values);
        }
    }
    sorter->held.count -= count;
    memmove(held, held + count, sorter->held.count * sizeof(*held));
}

static bool hold_entry(void *context, const struct spool_entry *entry)
{
    struct sorter *sorter = context;
    const uint64_t *values = entry->values;

    *array_push(&sorter->held) = (struct held_entry){
        entry->time_ns, sorter->count++, entry->kind, {values[0], values[1], values[2]}};
    if (sorter->held.count == HELD_MAX)
        release_earliest(sorter, HELD_MAX / 2);
    return trace_goes_on(sorter->writer->trace);
}

static void write_sorted(struct writer *writer)
{
    struct sorter sorter = {.writer = writer};

    spool_drain(&writer->trace->spool, &writer->location->queue, hold_entry, &sorter);
    release_earliest(&sorter, sorter.held.count);
    array_finish(&sorter.held);
}

void trace_write_location(struct trace *trace, uint32_t index)
{
    struct trace_location *location = trace->locations.items[index];
    struct writer writer = {trace, location,
                            .events = OTF2_Archive_GetEvtWriter(trace->archive, index)};

    if (!writer.events)
        return;
    if (location->key.kind == LOCATION_THREAD)
        write_thread(&writer);
    else
        write_sorted(&writer);
    OTF2_EvtWriter_GetNumberOfEvents(writer.events, &location->event_count);
    if (trace_goes_on(trace))
        OTF2_Archive_CloseEvtWriter(trace->archive, writer.events);
    location->is_written = true;
    trace->event_count += location->event_count;
    trace->end_ns = MAX(trace->end_ns, writer.time_ns);
    map_finish(&location->open_tickets);
    map_finish(&writer.sums);
}
