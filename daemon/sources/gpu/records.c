/* Holds the records of GPU modules until what they refer to is known, and then credits them. */
#include <string.h>

#include "daemon/sources/gpu/state.h"
#include "daemon/sources/gpu/uuid.h"
#include "shared/util/memory.h"
#include "shared/util/number.h"

#define DEVICES_MAX 1024
/* A module flushes every second, and what one flush leaves, the next one brings. */
#define PATIENCE_NS (2500 * NS_PER_MS)
#define HELD_MAX (1U << 18)
/* About what launching a kernel takes. */
#define TINY_KERNEL_NS (10 * NS_PER_US)
#define QUERY_MAX_NS (100 * NS_PER_US)

static struct device *find_device(struct gpu_node *node, const struct gpu_record *record,
                                  const char *model)
{
    struct ledger *ledger = &node->recorder->ledger;
    static const uint8_t no_uuid[sizeof(record->uuid)];
    bool has_uuid = memcmp(record->uuid, no_uuid, sizeof(no_uuid)) != 0;
    const void *key = has_uuid ? (const void *)record->uuid : &record->device;
    size_t key_size = has_uuid ? sizeof(record->uuid) : sizeof(record->device);
    Perfd__V1__Device *row = ledger_find(ledger, LEDGER_DEVICES, key, key_size);
    char uuid[GPU_UUID_TEXT_SIZE];

    if (row || node->devices.count >= DEVICES_MAX)
        return node->devices.items[row ? row->id - 1 : DEVICES_MAX - 1];
    gpu_spell_uuid(uuid, record->uuid);
    row = ledger_put(ledger, LEDGER_DEVICES, key, key_size);
    row->index = record->device;
    ledger_set_text(row, &row->uuid, has_uuid ? uuid : "");
    ledger_set_text(row, &row->model, model);
    node->idle_site = dictionary_named_site(&node->recorder->dictionary, PERFD__V1__SITE__KIND__GPU,
                                            "(idle)", NULL);
    if (*model)
        recorder_set_fact(node->recorder, "gpu", model);

    struct device *device = memory_new(1, sizeof(*device));
    device->id = row->id;
    device->index = record->device;
    array_append(&node->devices, device);
    return device;
}

/* One whose own record was lost has no model or UUID. */
static struct used_device *use_device(struct gpu_user *user, uint16_t number)
{
    if (number >= DEVICES_MAX)
        return NULL;

    struct used_device *used = array_at(&user->devices, number);
    if (!used->device)
        used->device =
            find_device(user->process->recorder->gpu, &(struct gpu_record){.device = number}, "");
    return used;
}

/* The poorest state of any process stands for all, but one that is off makes the rest partial. */
static void take_state(struct gpu_node *node, enum gpu_state state, const char *text)
{
    const Perfd__V1__Source *row = node->recorder->source_rows[SOURCE_CUDA];
    bool was_off = row->state == PERFD__V1__SOURCE__STATE__OFF;
    char *reason = text_copy(*text || !node->has_state ? text : row->reason);
    enum source_state merged = SOURCE_FALLBACK;

    if (state == GPU_STATE_OFF && (!node->has_state || was_off))
        merged = SOURCE_OFF;
    if (state == GPU_STATE_ON && (!node->has_state || row->state == PERFD__V1__SOURCE__STATE__ON))
        merged = SOURCE_ON;
    recorder_set_source(node->recorder, SOURCE_CUDA, merged, reason);
    node->recorder->source_rows[SOURCE_CUDA]->unremarkable = false;
    node->has_state = true;
    free(reason);
}

void gpu_take(struct process *process, const struct gpu_record *record, const char *text)
{
    struct gpu_node *node = process->recorder->gpu;
    Perfd__V1__Source *row = process->recorder->source_rows[SOURCE_CUDA];

    if (!process->gpu) {
        process->gpu = memory_new(1, sizeof(*process->gpu));
        process->gpu->process = process;
    }
    ledger_touch(row);
    if (record->kind == GPU_STATE) {
        take_state(node, record->flags, text);
    } else if (record->kind == GPU_DEVICE) {
        if (record->device < DEVICES_MAX)
            array_at(&process->gpu->devices, record->device)->device =
                find_device(node, record, text);
    } else if (record->kind == GPU_DROPPED) {
        row->lost = add_capped(row->lost, record->bytes);
    } else {
        array_append(&process->gpu->held,
                     ((struct held_record){*record, process->recorder->counter_time.ns}));
        node->held_count++;
    }
}

static uint32_t kind_of(const struct recorder *recorder, const struct gpu_record *record)
{
    static const uint32_t kinds[] = {
        [GPU_CALL] = PERFD__V1__GPU_TOTAL__KIND__CALL,
        [GPU_SYNC] = PERFD__V1__GPU_TOTAL__KIND__SYNC,
        [GPU_OVERHEAD] = PERFD__V1__GPU_TOTAL__KIND__OVERHEAD,
        [GPU_KERNEL] = PERFD__V1__GPU_TOTAL__KIND__KERNEL,
        [GPU_COPY] = PERFD__V1__GPU_TOTAL__KIND__COPY,
        [GPU_SET] = PERFD__V1__GPU_TOTAL__KIND__SET,
    };
    const Perfd__V1__Site *site = ledger_row(&recorder->ledger, LEDGER_SITES, record->name);

    return record->kind == GPU_KERNEL && text_after(site->name, "nccl")
               ? PERFD__V1__GPU_TOTAL__KIND__COMMUNICATION
               : kinds[record->kind];
}

/* Returns its row. */
static Perfd__V1__GpuTotal *credit(struct gpu_user *user, const struct gpu_record *record,
                                   struct launch launch, uint32_t device)
{
    struct recorder *recorder = user->process->recorder;
    uint64_t time_ns = record->end_ns - record->start_ns;
    bool is_guessed = gpu_guess_stack(user, record->name, &launch);
    Perfd__V1__GpuTotal *total = gpu_find_total(
        recorder->gpu, (struct total_key){kind_of(recorder, record), launch.thread, launch.path,
                                          launch.stack, record->name, device});
    struct gpu_entry entry = {
        .total = total->id,
        .stream = device ? record->stream : 0,
        .shape = record->kind == GPU_KERNEL ? gpu_find_shape(recorder->gpu, record) : 0,
        .end_ns = record->end_ns,
        .time_ns = (int64_t)time_ns,
        .bytes = record->kind == GPU_COPY || record->kind == GPU_SET ? record->bytes : 0,
        .lead_ns =
            device && launch.time_ns ? subtract_capped(record->start_ns, launch.time_ns) + 1 : 0,
    };

    total->count++;
    total->time_ns += time_ns;
    total->bytes += entry.bytes;
    total->graph_count += (record->flags & GPU_IN_GRAPH) != 0;
    total->guessed_count += is_guessed;
    total->pageable |= record->kind == GPU_COPY && record->flags & GPU_PAGEABLE;
    if (time_ns >= total->max_ns) {
        total->max_ns = time_ns;
        total->shape = entry.shape;
        total->stream = entry.stream;
    }
    gpu_add_entry(user->process, entry);
    recorder->source_rows[SOURCE_CUDA]->kept++;
    return total;
}

static void take_operation(struct gpu_user *user, const struct gpu_record *record,
                           const struct launch *launch)
{
    struct used_device *used = use_device(user, record->device);
    struct busy_span span = {record->start_ns, record->end_ns, user->process, launch->tid, NULL};

    if (!used)
        return;
    if (!launch->is_paused) {
        Perfd__V1__GpuTotal *total = credit(user, record, *launch, used->device->id);

        if (total->kind == PERFD__V1__GPU_TOTAL__KIND__KERNEL && !(record->flags & GPU_IN_GRAPH) &&
            record->end_ns - record->start_ns <= TINY_KERNEL_NS) {
            total->tiny_count++;
            span.tiny = total;
        }
    }
    array_append(&used->device->busy, span);
}

static bool is_on_host(const struct gpu_record *record)
{
    return record->kind == GPU_CALL || record->kind == GPU_OVERHEAD;
}

static bool is_of_memory(const struct gpu_record *record)
{
    return record->kind == GPU_ALLOCATE || record->kind == GPU_FREE;
}

/* CUPTI reports a query of an event or a stream as a wait, and the module leaves its call out. */
static bool is_query(const struct gpu_record *sync, bool has_call)
{
    return !has_call && sync->end_ns - sync->start_ns <= QUERY_MAX_NS;
}

/* Returns false if it must wait. */
static bool take_held(struct gpu_user *user, const struct held_record *held, bool may_wait)
{
    const struct gpu_record *record = &held->record;
    uint64_t now_ns = user->process->recorder->counter_time.ns;
    struct launch launch;

    if (is_on_host(record)) {
        /* The thread's ring has been drained only so far. */
        if (may_wait && record->end_ns > now_ns)
            return false;
        gpu_note_call(user, record, &launch);
        if (!launch.is_paused)
            credit(user, record, launch, 0);
        return true;
    }

    bool is_known = gpu_find_launch(user, record, &launch) || !record->correlation;
    if (may_wait && (is_of_memory(record) ? record->start_ns + PATIENCE_NS > now_ns
                                          : !is_known && held->received_ns + PATIENCE_NS > now_ns))
        return false;
    if (record->kind == GPU_ALLOCATE)
        gpu_allocate(user, use_device(user, record->device), record, &launch);
    else if (record->kind == GPU_FREE)
        gpu_free(user, record->address, record->start_ns);
    else if (record->kind != GPU_SYNC)
        take_operation(user, record, &launch);
    else if (!launch.is_paused && !is_query(record, is_known))
        credit(user, record, launch, 0);
    return true;
}

/* Calls come first, since the rest refer to them. */
static int compare_held(const void *left, const void *right)
{
    const struct gpu_record *one = &((const struct held_record *)left)->record;
    const struct gpu_record *other = &((const struct held_record *)right)->record;

    if (is_on_host(one) != is_on_host(other))
        return is_on_host(one) ? -1 : 1;
    return one->start_ns != other->start_ns ? COMPARE(one->start_ns, other->start_ns)
                                            : COMPARE(one->correlation, other->correlation);
}

static void settle_user(struct gpu_user *user, bool is_last)
{
    bool may_wait = !is_last && user->held.count < HELD_MAX;
    size_t kept = 0;

    array_sort(&user->held, compare_held);
    array_for_each(held, &user->held) {
        if (!take_held(user, held, may_wait))
            user->held.items[kept++] = *held;
    }
    user->held.count = kept;
}

void gpu_settle(struct gpu_node *node)
{
    array_for_each(process, &node->recorder->processes) {
        if ((*process)->gpu)
            settle_user((*process)->gpu, false);
    }
    array_for_each(device, &node->devices)
        gpu_settle_idle(node, *device);
    node->held_count = 0;
}

void gpu_end_program(struct process *process)
{
    struct gpu_user *user = process->gpu;

    if (!user)
        return;
    settle_user(user, true);
    gpu_settle(process->recorder->gpu);
    gpu_finish_memory(user, process->row->end_ns ?: process->recorder->counter_time.ns);
    array_finish(&user->devices);
    array_finish(&user->held);
    array_finish(&user->launches);
    map_finish(&user->last_stacks);
    free(user);
    process->gpu = NULL;
}
