/* Hands out a watch's records in the order of their times, and counts those that were lost. */
#include <unistd.h>

#include "daemon/sources/watch/state.h"
#include "shared/util/number.h"

struct lost_record {
    struct perf_event_header header;
    uint64_t id;
    uint64_t count;
};

uint64_t watch_read_lost(const struct watch *watch, int fd)
{
    uint64_t values[2] = {0};

    return watch->plan.model.read_format && read(fd, values, sizeof(values)) == sizeof(values)
               ? values[1]
               : 0;
}

static int compare_records(const void *left, const void *right)
{
    const struct perf_record *one = left;
    const struct perf_record *other = right;

    return one->time_ns != other->time_ns ? COMPARE(one->time_ns, other->time_ns)
                                          : COMPARE(one->position, other->position);
}

bool watch_drain(struct watch *watch, uint64_t horizon_ns)
{
    uint64_t offset_ns = (uint64_t)watch->clock_offset_ns;
    uint64_t lost_count = watch->told_lost_count;
    bool is_full = false;

    if (watch->wakeup)
        wakeup_begin_drain(watch->wakeup, horizon_ns, watch->buffers.count);
    watch->records.count = 0;
    array_for_each(item, &watch->buffers) {
        struct perf_buffer *buffer = *item;
        size_t free_bytes = perf_buffer_list(buffer, horizon_ns - offset_ns, &watch->records);

        /* The kernel tells of a loss only with its next record, which may never come. */
        is_full |= free_bytes <= MIN(watch->plan.model.sample_stack_user, buffer->size / 4) + KIB;
    }
    array_sort(&watch->records, compare_records);
    array_for_each(record, &watch->records) {
        const struct perf_event_header *header = perf_record_read(record, watch->scratch);

        if (header->type == PERF_RECORD_LOST)
            watch->told_lost_count += ((const struct lost_record *)header)->count;
        else
            watch->plan.take(watch->plan.context, header, record->buffer,
                             record->time_ns + offset_ns);
    }
    array_for_each(buffer, &watch->buffers)
        perf_buffer_release(*buffer);
    watch->has_overflowed |= is_full;
    return is_full || watch->told_lost_count > lost_count;
}

bool watch_has_news(struct watch *watch)
{
    array_for_each(buffer, &watch->buffers) {
        if (perf_buffer_has_news(*buffer))
            return true;
    }
    return false;
}

uint64_t watch_lost_count(struct watch *watch, bool thorough)
{
    if (thorough && watch->has_overflowed) {
        watch->has_overflowed = false;
        watch->read_lost_count = watch->closed_lost_count;
        array_for_each(fd, &watch->inherited_fds)
            watch->read_lost_count += watch_read_lost(watch, *fd);
        array_for_each(buffer, &watch->buffers)
            watch->read_lost_count += watch_read_lost(watch, (*buffer)->fd);
    }
    return MAX(watch->told_lost_count, watch->read_lost_count);
}
