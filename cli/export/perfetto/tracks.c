/* Describes tracks, and gives each process and thread a number of its own. */
#include "cli/export/perfetto/tracks.h"

#include "shared/util/memory.h"
#include "shared/util/text.h"

/* Linux gives no task a number as large. */
#define SPARE_ID_FIRST 5000000
#define LANE_COUNT 16

/* Slices on one track must nest. Perfetto shows siblings with one name as one row. */
struct lane {
    uint64_t uuid;
    uint64_t free_ns;
};

struct row {
    struct lane lanes[LANE_COUNT];
    size_t added_count;
};

void tracks_init(struct tracks *tracks, const struct profile *profile, struct packets *packets)
{
    struct wire *root = packet_open(packets, 0, PACKET_TRACK_DESCRIPTOR);

    *tracks = (struct tracks){profile, packets, .last_spare_id = SPARE_ID_FIRST - 1};
    wire_number(root, DESCRIPTOR_UUID, 0);
    wire_number(root, DESCRIPTOR_PROCESS_ORDERING, ORDERING_EXPLICIT);
    packet_close(packets);
}

void tracks_finish(struct tracks *tracks)
{
    map_for_each(entry, &tracks->rows)
        free(entry->value.pointer);
    map_finish(&tracks->rows);
    map_finish(&tracks->taken_ids);
    array_finish(&tracks->hosts);
    array_finish(&tracks->processes);
    array_finish(&tracks->threads);
}

/* Its uuid is then the last. The name may be null, and the parent 0. */
static struct wire *open_descriptor(struct tracks *tracks, uint64_t parent, const char *name)
{
    struct wire *wire = packet_open(tracks->packets, 0, PACKET_TRACK_DESCRIPTOR);

    wire_number(wire, DESCRIPTOR_UUID, ++tracks->last_uuid);
    if (parent)
        wire_number(wire, DESCRIPTOR_PARENT_UUID, parent);
    if (name)
        wire_text(wire, DESCRIPTOR_NAME, name);
    return wire;
}

/* Perfetto takes equal numbers for one task, even if they are from two hosts. */
static uint32_t take_id(struct tracks *tracks, uint32_t wanted)
{
    if (wanted && wanted < SPARE_ID_FIRST &&
        map_put(&tracks->taken_ids, &wanted, sizeof(wanted))->number++ == 0)
        return wanted;
    return ++tracks->last_spare_id;
}

uint64_t tracks_host(struct tracks *tracks, uint32_t host)
{
    uint64_t *uuid = array_at(&tracks->hosts, host);

    if (!*uuid) {
        open_descriptor(tracks, 0, tracks->profile->hosts.items[host]);
        packet_close(tracks->packets);
        *uuid = tracks->last_uuid;
    }
    return *uuid;
}

static char *name_process(const struct profile *profile, const struct process *process)
{
    const char *host = profile->hosts.items[profile->files.items[process->file].host];
    char *program = process_program(process);
    char *name = process->rank < 0 ? text_format("%s on %s", program, host)
                                   : text_format("rank %d: %s on %s", process->rank, program, host);

    free(program);
    return name;
}

struct task_track tracks_process(struct tracks *tracks, uint32_t index)
{
    const struct process *process = &tracks->profile->processes.items[index];
    struct task_track *track = array_at(&tracks->processes, index);

    if (track->uuid)
        return *track;

    char *name = name_process(tracks->profile, process);
    struct wire *wire = open_descriptor(tracks, 0, NULL);
    *track = (struct task_track){tracks->last_uuid, .pid = take_id(tracks, process->row.pid)};
    wire_number(wire, DESCRIPTOR_SIBLING_ORDER_RANK,
                (uint64_t)(process->rank < 0 ? INT32_MAX : process->rank));

    size_t descriptor = wire_open(wire, DESCRIPTOR_PROCESS);
    wire_number(wire, PROCESS_PID, track->pid);
    wire_text(wire, PROCESS_CMDLINE, process->row.command);
    wire_text(wire, PROCESS_NAME, name);
    wire_close(wire, descriptor);
    packet_close(tracks->packets);
    free(name);
    return *track;
}

static char *name_thread(const struct thread *thread, const char *suffix)
{
    const char *separator = *suffix ? ": " : "";

    return thread->number < 0 ? text_format("other threads%s%s", separator, suffix)
                              : text_format("thread %d%s%s", thread->number, separator, suffix);
}

static struct task_track describe_thread(struct tracks *tracks, const struct thread *thread)
{
    uint32_t pid = tracks_process(tracks, thread->process).pid;
    struct task_track *process = &tracks->processes.items[thread->process];
    bool is_main = thread->number == 0 && !process->tid;
    char *name = name_thread(thread, thread->row.name);
    struct wire *wire = open_descriptor(tracks, 0, NULL);
    struct task_track track = {tracks->last_uuid, pid,
                               is_main ? pid : take_id(tracks, thread->row.tid)};
    size_t descriptor = wire_open(wire, DESCRIPTOR_THREAD);

    wire_number(wire, THREAD_PID, pid);
    wire_number(wire, THREAD_TID, track.tid);
    wire_text(wire, THREAD_NAME, name);
    wire_close(wire, descriptor);
    packet_close(tracks->packets);
    free(name);
    if (is_main)
        process->tid = pid;
    return track;
}

struct task_track tracks_thread(struct tracks *tracks, uint32_t thread)
{
    struct task_track *track = array_at(&tracks->threads, thread);

    if (UNLIKELY(!track->uuid))
        *track = describe_thread(tracks, &tracks->profile->threads.items[thread]);
    return *track;
}

uint64_t tracks_add_counter(struct tracks *tracks, uint64_t parent, const char *name,
                            const char *unit)
{
    struct wire *wire = open_descriptor(tracks, parent, name);
    size_t descriptor = wire_open(wire, DESCRIPTOR_COUNTER);

    if (*unit)
        wire_text(wire, COUNTER_UNIT_NAME, unit);
    wire_close(wire, descriptor);
    packet_close(tracks->packets);
    return tracks->last_uuid;
}

static char *name_row(const struct profile *profile, struct row_key key)
{
    if (key.kind != ROW_GPU_STREAM)
        return name_thread(&profile->threads.items[key.owner],
                           key.kind == ROW_SCHEDULER ? "scheduler" : "GPU calls");
    if (key.device == PROFILE_NONE)
        return text_format("GPU stream %u", key.stream);
    return text_format("GPU %u stream %u", profile->devices.items[key.device].index, key.stream);
}

static uint64_t describe_lane(struct tracks *tracks, struct row_key key)
{
    struct task_track owner = key.kind == ROW_GPU_STREAM ? tracks_process(tracks, key.owner)
                                                         : tracks_thread(tracks, key.owner);
    char *name = name_row(tracks->profile, key);

    open_descriptor(tracks, owner.uuid, name);
    packet_close(tracks->packets);
    free(name);
    return tracks->last_uuid;
}

uint64_t tracks_take_lane(struct tracks *tracks, struct row_key key, struct span span)
{
    union map_value *value = map_put(&tracks->rows, &key, sizeof(key));
    struct row *row = value->pointer = value->pointer ?: memory_new(1, sizeof(*row));
    struct lane *best = NULL;

    /* The tightest fit leaves the other lanes to slices that are told late. */
    for (size_t i = 0; i < MIN(row->added_count, LANE_COUNT); i++) {
        struct lane *lane = &row->lanes[i];

        if (lane->free_ns <= span.start_ns && (!best || lane->free_ns > best->free_ns))
            best = lane;
    }
    if (!best) {
        best = &row->lanes[row->added_count++ % LANE_COUNT];
        best->uuid = describe_lane(tracks, key);
    }
    best->free_ns = span.end_ns;
    return best->uuid;
}
