/* From a ring's words to a GPU record, or to a stack. */
#include "daemon/sources/agent/gpu.h"

#include <string.h>

#include "daemon/job/history.h"
#include "daemon/sources/agent/names.h"
#include "daemon/sources/gpu/gpu.h"

/* A device's clock may be off by some, but not by this. */
#define CLOCK_SLACK_NS (10 * NS_PER_S)

static bool has_sane_times(const struct segment_reader *segment, const struct gpu_record *record)
{
    return record->start_ns <= record->end_ns && record->start_ns > 0 &&
           record->start_ns + CLOCK_SLACK_NS > segment->start_ns &&
           record->end_ns < segment->timebase->ns + CLOCK_SLACK_NS;
}

bool agent_take_gpu_record(struct slot_reader *slot, const uint64_t *payload, uint32_t words)
{
    struct segment_reader *segment = slot->segment;
    struct gpu_record record;

    if (words != GPU_RECORD_WORDS)
        return false;
    memcpy(&record, payload, sizeof(record));
    if (record.kind > GPU_FREE)
        return false;
    if (record.kind <= GPU_DROPPED) {
        char *text = names_text(segment, record.name);

        gpu_take(segment->process, &record, text);
        free(text);
        return true;
    }
    if (record.kind == GPU_ALLOCATE || record.kind == GPU_FREE)
        record.end_ns = record.start_ns;
    if (!has_sane_times(segment, &record)) {
        gpu_take(segment->process, &(struct gpu_record){GPU_DROPPED, .bytes = 1}, "");
        return true;
    }
    record.name = names_site(segment, record.name);
    if (record.name)
        gpu_take(segment->process, &record, "");
    return record.name;
}

bool agent_take_callers(struct slot_reader *slot, const uint64_t *addresses, uint32_t count,
                        uint64_t time_ns)
{
    struct thread *thread = slot->thread;
    /* The module sends no more than fit, so a full record may lack the outer ones. */
    struct unwind_result unwound = {.count = count, .cut = count == RING_PAYLOAD_MAX};

    if (count == 0 || !thread->history)
        return count > 0;
    for (uint32_t i = 0; i < count; i++)
        unwound.frames[i] = address_space_locate(&thread->process->space, addresses[i] - 1);

    uint32_t stack = dictionary_stack(&slot->segment->recorder->dictionary, &unwound);
    history_note_stack(thread, (struct history_sighting){time_ns, stack, 0});
    return true;
}
