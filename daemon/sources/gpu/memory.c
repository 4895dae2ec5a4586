/* Follows allocations to their frees, by the path that made them. */
#include <stdio.h>

#include "daemon/sources/gpu/state.h"
#include "shared/util/memory.h"

#define ALLOCATIONS_MAX (1U << 20)
#define TOTALS_MAX 65536

struct allocation {
    Perfd__V1__MemoryTotal *total; /* Null if it was made during a pause. */
    uint64_t bytes;
    uint64_t time_ns;
    uint16_t device;
};

static void change_level(struct gpu_user *user, uint16_t device, uint64_t time_ns, uint64_t bytes)
{
    if (device >= user->devices.count || !user->devices.items[device].device)
        return;

    struct used_device *used = &user->devices.items[device];
    if (!used->allocated.recorder) {
        struct recorder *recorder = user->process->recorder;
        char name[32];

        snprintf(name, sizeof(name), "gpu%u.memory", used->device->index);
        series_init(&used->allocated, recorder,
                    &(struct series_options){name, "B", SERIES_LEVEL,
                                             recorder->source_rows[SOURCE_CUDA],
                                             .process = user->process});
    }
    used->allocated_bytes += bytes;
    series_set(&used->allocated, time_ns, (double)used->allocated_bytes);
}

static Perfd__V1__MemoryTotal *find_total(struct recorder *recorder, const struct launch *launch,
                                          uint32_t space, uint32_t device)
{
    uint32_t key[] = {launch->thread, launch->path, launch->stack, space, device};

    if (ledger_count(&recorder->ledger, LEDGER_MEMORY_TOTALS) >=
            TOTALS_MAX + recorder->heap_total_count &&
        !ledger_find(&recorder->ledger, LEDGER_MEMORY_TOTALS, key, sizeof(key))) {
        key[1] = TRACK_PATH_UNKNOWN;
        key[2] = 0;
    }

    Perfd__V1__MemoryTotal *total =
        ledger_put(&recorder->ledger, LEDGER_MEMORY_TOTALS, key, sizeof(key));
    total->thread = key[0];
    total->path = key[1] == TRACK_PATH_UNKNOWN
                      ? dictionary_path(&recorder->dictionary, 0, SITE_UNKNOWN)
                      : key[1];
    total->stack = key[2];
    total->space = space;
    total->device = device;
    return total;
}

void gpu_allocate(struct gpu_user *user, struct used_device *used, const struct gpu_record *record,
                  const struct launch *launch)
{
    struct recorder *recorder = user->process->recorder;
    struct allocation allocation = {NULL, record->bytes, record->start_ns, record->device};

    /* If the address is still in use, the record of its free was lost. */
    gpu_free(user, record->address, UINT64_MAX);
    if (!launch->is_paused) {
        allocation.total = find_total(recorder, launch, record->name, used ? used->device->id : 0);
        allocation.total->allocations++;
        allocation.total->bytes += record->bytes;
    }
    if (user->allocations.count >= ALLOCATIONS_MAX) {
        recorder_note(recorder, source_name(SOURCE_CUDA),
                      "only %u allocations are followed at once, so peaks and leaks are too low",
                      ALLOCATIONS_MAX);
        return;
    }
    if (allocation.total) {
        allocation.total->live_bytes += record->bytes;
        allocation.total->peak_bytes =
            MAX(allocation.total->peak_bytes, allocation.total->live_bytes);
    }
    change_level(user, record->device, record->start_ns, record->bytes);

    struct allocation *kept = memory_new(1, sizeof(*kept));
    *kept = allocation;
    map_put(&user->allocations, &record->address, sizeof(record->address))->pointer = kept;
}

void gpu_free(struct gpu_user *user, uint64_t address, uint64_t time_ns)
{
    struct allocation *allocation = map_get(&user->allocations, &address, sizeof(address)).pointer;

    /* One from before the allocation is of an earlier one at that address. */
    if (!allocation || time_ns < allocation->time_ns)
        return;
    if (allocation->total) {
        allocation->total->live_bytes -= allocation->bytes;
        ledger_touch(allocation->total);
    }
    change_level(user, allocation->device, time_ns == UINT64_MAX ? 0 : time_ns, -allocation->bytes);
    map_remove(&user->allocations, &address, sizeof(address));
    free(allocation);
}

void gpu_finish_memory(struct gpu_user *user, uint64_t end_ns)
{
    array_for_each(used, &user->devices) {
        if (used->allocated.recorder)
            series_hold(&used->allocated, end_ns);
    }
    map_for_each(entry, &user->allocations)
        free(entry->value.pointer);
    map_finish(&user->allocations);
}
