/* Turns CUPTI's records into the daemon's, and sends them. */
#include "agent/cuda/activity.h"

#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/cuda/calls.h"
#include "agent/cuda/clock.h"
#include "agent/cuda/devices.h"
#include "agent/cuda/sender.h"
#include "agent/cuda/window.h"
#include "shared/util/macros.h"

static uint32_t own_tid;

/* `text` is a literal, whose id is looked up once. */
#define NAME(text)                                    \
    ({                                                \
        static uint32_t id;                           \
        id ? id : (id = perfd_module_gpu_name(text)); \
    })

/* A record has no times if its work was unfinished at a forced flush, or CUPTI lacked memory. */
static void send_timed(struct gpu_record *record, uint64_t start, uint64_t end)
{
    record->start_ns = cuda_clock_to_monotonic_ns(start);
    record->end_ns = cuda_clock_to_monotonic_ns(end);
    if (record->start_ns && record->end_ns >= record->start_ns)
        sender_send(record);
    else
        sender_count_lost(1);
}

/* The fields that kernels, copies and sets have in common, though at different places. */
#define OPERATION(record_kind, activity)                                                       \
    (struct gpu_record)                                                                        \
    {                                                                                          \
        .kind = (record_kind), .flags = (activity)->graphId ? GPU_IN_GRAPH : 0,                \
        .device = devices_use((activity)->deviceId), .correlation = (activity)->correlationId, \
        .stream = (activity)->streamId,                                                        \
    }

static void send_kernel(const kernel_activity *kernel)
{
    struct gpu_record record = OPERATION(GPU_KERNEL, kernel);

    record.name = kernel->name ? perfd_module_gpu_name(kernel->name) : NAME("(unnamed kernel)");
    record.grid[0] = (uint32_t)kernel->gridX;
    record.grid[1] = (uint32_t)kernel->gridY;
    record.grid[2] = (uint32_t)kernel->gridZ;
    record.block[0] = (uint16_t)kernel->blockX;
    record.block[1] = (uint16_t)kernel->blockY;
    record.block[2] = (uint16_t)kernel->blockZ;
    record.registers = kernel->registersPerThread;
    record.shared_bytes =
        (uint32_t)kernel->staticSharedMemory + (uint32_t)kernel->dynamicSharedMemory;
    send_timed(&record, kernel->start, kernel->end);
}

static uint32_t name_copy(uint8_t kind, bool pageable)
{
    static const char *const directions[] = {
        [CUPTI_ACTIVITY_MEMCPY_KIND_UNKNOWN] = "",
        [CUPTI_ACTIVITY_MEMCPY_KIND_HTOD] = " host to device",
        [CUPTI_ACTIVITY_MEMCPY_KIND_DTOH] = " device to host",
        [CUPTI_ACTIVITY_MEMCPY_KIND_HTOA] = " host to array",
        [CUPTI_ACTIVITY_MEMCPY_KIND_ATOH] = " array to host",
        [CUPTI_ACTIVITY_MEMCPY_KIND_ATOA] = " array to array",
        [CUPTI_ACTIVITY_MEMCPY_KIND_ATOD] = " array to device",
        [CUPTI_ACTIVITY_MEMCPY_KIND_DTOA] = " device to array",
        [CUPTI_ACTIVITY_MEMCPY_KIND_DTOD] = " device to device",
        [CUPTI_ACTIVITY_MEMCPY_KIND_HTOH] = " host to host",
        [CUPTI_ACTIVITY_MEMCPY_KIND_PTOP] = " peer to peer",
    };
    static uint32_t names[LENGTH(directions)][2];
    size_t direction = kind < LENGTH(directions) ? kind : CUPTI_ACTIVITY_MEMCPY_KIND_UNKNOWN;
    char text[64];

    if (!names[direction][pageable]) {
        snprintf(text, sizeof(text), "copy%s%s", directions[direction],
                 pageable ? ", pageable" : "");
        names[direction][pageable] = perfd_module_gpu_name(text);
    }
    return names[direction][pageable];
}

static void send_copy(const copy_activity *copy)
{
    struct gpu_record record = OPERATION(GPU_COPY, copy);
    bool pageable = copy->srcKind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE ||
                    copy->dstKind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE;

    record.flags |= pageable ? GPU_PAGEABLE : 0;
    record.name = name_copy(copy->copyKind, pageable);
    record.bytes = copy->bytes;
    send_timed(&record, copy->start, copy->end);
}

static void send_peer_copy(const peer_copy_activity *copy)
{
    struct gpu_record record = OPERATION(GPU_COPY, copy);

    record.name = name_copy(CUPTI_ACTIVITY_MEMCPY_KIND_PTOP, false);
    record.bytes = copy->bytes;
    send_timed(&record, copy->start, copy->end);
}

static void send_set(const set_activity *set)
{
    struct gpu_record record = OPERATION(GPU_SET, set);

    record.name = NAME("set");
    record.bytes = set->bytes;
    send_timed(&record, set->start, set->end);
}

static void send_memory(const memory_activity *memory)
{
    bool frees = memory->memoryOperationType == CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE;
    struct gpu_record record = {
        .kind = frees ? GPU_FREE : GPU_ALLOCATE,
        .device = GPU_NO_DEVICE,
        .correlation = memory->correlationId,
        .bytes = memory->bytes,
        .address = memory->address,
    };

    switch (memory->memoryKind) {
    case CUPTI_ACTIVITY_MEMORY_KIND_DEVICE:
    case CUPTI_ACTIVITY_MEMORY_KIND_ARRAY:
        record.name = NAME("device");
        record.device = devices_use(memory->deviceId);
        break;
    case CUPTI_ACTIVITY_MEMORY_KIND_MANAGED:
        record.name = NAME("managed");
        record.device = devices_use(memory->deviceId);
        break;
    case CUPTI_ACTIVITY_MEMORY_KIND_PINNED:
        record.name = NAME("pinned");
        break;
    default:
        /* Such as the variables of a module, which the job neither allocates nor can free. */
        return;
    }
    send_timed(&record, memory->timestamp, memory->timestamp);
}

static void send_call(const call_activity *call, CUpti_CallbackDomain domain)
{
    struct gpu_record record = {
        .kind = GPU_CALL,
        .device = GPU_NO_DEVICE,
        .name = calls_name(domain, call->cbid),
        .correlation = call->correlationId,
        .tid = (int32_t)call->threadId,
    };

    window_notice_call(domain, call->cbid);
    if (record.name && call->threadId != own_tid)
        send_timed(&record, call->start, call->end);
}

static void send_sync(const sync_activity *sync)
{
    struct gpu_record record = {
        .kind = GPU_SYNC,
        .device = GPU_NO_DEVICE,
        .correlation = sync->correlationId,
    };

    switch (sync->type) {
    case CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_EVENT_SYNCHRONIZE:
        record.name = NAME("wait for event");
        break;
    case CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_STREAM_SYNCHRONIZE:
        record.name = NAME("wait for stream");
        break;
    case CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_CONTEXT_SYNCHRONIZE:
        record.name = NAME("wait for device");
        break;
    default:
        /* When a stream waits for an event, the host does not. */
        return;
    }
    send_timed(&record, sync->start, sync->end);
}

static uint32_t name_overhead(uint32_t kind)
{
    /* By the upper half of CUpti_ActivityOverheadKind, whose later values old headers lack. */
    static const char *const names[] = {
        "compiling",
        "CUPTI flushes buffers",
        "CUPTI instruments code",
        "CUPTI manages resources",
        "loading a module",
        "loading a kernel",
        "command buffer full",
        "CUPTI requests a buffer",
    };

    if (kind == CUPTI_ACTIVITY_OVERHEAD_UNKNOWN || kind >> 16 >= LENGTH(names))
        return NAME("other overhead");
    return perfd_module_gpu_name(names[kind >> 16]);
}

static void send_overhead(const overhead_activity *overhead)
{
    bool has_thread = overhead->objectKind == CUPTI_ACTIVITY_OBJECT_THREAD;
    struct gpu_record record = {
        .kind = GPU_OVERHEAD,
        .device = GPU_NO_DEVICE,
        .name = name_overhead(overhead->overheadKind),
        .tid = has_thread ? (int32_t)overhead->objectId.pt.threadId : 0,
    };

    /* Each flush leaves such a record for the next, though the job may be idle. */
    if ((uint32_t)record.tid != own_tid)
        send_timed(&record, overhead->start, overhead->end);
}

static void send_one(const void *activity, CUpti_ActivityKind kind)
{
    switch (kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        send_kernel(activity);
        break;
    case CUPTI_ACTIVITY_KIND_MEMCPY:
        send_copy(activity);
        break;
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
        send_peer_copy(activity);
        break;
    case CUPTI_ACTIVITY_KIND_MEMSET:
        send_set(activity);
        break;
    case CUPTI_ACTIVITY_KIND_MEMORY2:
        send_memory(activity);
        break;
    case CUPTI_ACTIVITY_KIND_RUNTIME:
        send_call(activity, CUPTI_CB_DOMAIN_RUNTIME_API);
        break;
    case CUPTI_ACTIVITY_KIND_DRIVER:
        send_call(activity, CUPTI_CB_DOMAIN_DRIVER_API);
        break;
    case CUPTI_ACTIVITY_KIND_SYNCHRONIZATION:
        send_sync(activity);
        break;
    case CUPTI_ACTIVITY_KIND_OVERHEAD:
        send_overhead(activity);
        break;
    case CUPTI_ACTIVITY_KIND_DEVICE:
        devices_remember(activity);
        break;
    default:
        break;
    }
}

void activity_send(const struct pool_buffer *buffer)
{
    CUpti_Activity *activity = NULL;
    CUptiResult result;

    if (!own_tid)
        own_tid = (uint32_t)syscall(SYS_gettid);
    while ((result = cupti.cuptiActivityGetNextRecord(buffer->records, buffer->bytes, &activity)) ==
           CUPTI_SUCCESS)
        send_one(activity, activity->kind);
    /* The walk cannot pass an incomplete record, so how many follow it is not known. */
    if (result != CUPTI_ERROR_MAX_LIMIT_REACHED)
        sender_count_lost(1);
}
