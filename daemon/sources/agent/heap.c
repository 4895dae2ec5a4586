/* Credits the difference between the heap's places and what was last read of them. */
#include "daemon/sources/agent/heap.h"

#include <string.h>

#include "daemon/sources/agent/names.h"
#include "daemon/sources/agent/totals.h"
#include "shared/util/memory.h"
#include "shared/util/number.h"

/* For the node. Past half of either, what is left is for places that have held LARGE_BYTES. */
#define TOTALS_MAX (1U << 18)
#define STACKS_MAX (1U << 19)
#define LARGE_BYTES (64 * KIB)

struct place_sums {
    uint64_t allocations;
    uint64_t bytes;
    uint64_t live_bytes;
    uint64_t peak_bytes;
};

struct place_state {
    Perfd__V1__MemoryTotal *row; /* Null until the place has been written. */
    bool is_other;               /* It shares the row with all that is past the caps. */
    struct place_sums credited;
};

struct heap_reader {
    ARRAY(struct place_state) places;
    size_t defined_count; /* All places before this one have rows. */
    Perfd__V1__MemoryTotal *other;
    struct series level;
    uint64_t peak_bytes;
};

static struct heap_area *area_of(const struct segment_reader *segment)
{
    return segment_heap(segment->header, &segment->geometry);
}

static Perfd__V1__MemoryTotal *add_row(struct recorder *recorder, const struct thread *thread)
{
    Perfd__V1__MemoryTotal *row = ledger_add(&recorder->ledger, LEDGER_MEMORY_TOTALS);

    recorder->heap_total_count++;
    row->thread = thread->row->id;
    row->space = dictionary_named_site(&recorder->dictionary, PERFD__V1__SITE__KIND__SPECIAL,
                                       source_name(SOURCE_HEAP), NULL);
    return row;
}

static Perfd__V1__MemoryTotal *other_row(struct segment_reader *segment)
{
    struct recorder *recorder = segment->recorder;
    struct heap_reader *heap = segment->heap;

    if (!heap->other) {
        heap->other = add_row(recorder, tasks_shared_thread(segment->process));
        heap->other->stack = dictionary_special_stack(&recorder->dictionary, 0, SITE_OTHER);
        recorder_note(recorder, source_name(SOURCE_HEAP),
                      "there were too many allocating paths, so some count as (other); record "
                      "a part of the run with --delay and --duration");
    }
    return heap->other;
}

static bool has_room(const struct recorder *recorder, const volatile struct heap_place *place)
{
    size_t parts = place->peak_bytes >= LARGE_BYTES ? 1 : 2;

    return recorder->heap_total_count < TOTALS_MAX / parts &&
           recorder->dictionary.extra_stack_count < STACKS_MAX / parts;
}

static const struct thread *find_thread(struct segment_reader *segment, int32_t own_tid)
{
    const struct thread *thread =
        own_tid > 0 ? segment_reader_find_thread(segment, (uint64_t)own_tid) : NULL;

    return thread ?: tasks_shared_thread(segment->process);
}

/* Returns false if its slot or node is still to come. */
static bool find_path(struct segment_reader *segment, uint32_t packed, uint32_t *path)
{
    uint32_t index = packed >> HEAP_PATH_NODE_BITS;
    uint32_t node = packed % (1U << HEAP_PATH_NODE_BITS);

    if (!packed)
        return true;
    if (index >= segment->slots.count)
        return false;

    struct slot_reader *slot = segment->slots.items[index];
    totals_read_nodes(slot);
    if (node >= slot->nodes.count)
        return false;
    *path = slot->nodes.items[node].path;
    return true;
}

/* It ends at a frame that was past the cap on names. */
static uint32_t find_stack(struct segment_reader *segment, const volatile struct heap_place *place,
                           bool is_cut)
{
    struct dictionary *dictionary = &segment->recorder->dictionary;
    uint32_t count = place->frame_count;
    struct unwind_result stack;

    stack.count = 0;
    while (stack.count < MIN(count, HEAP_FRAMES_MAX) &&
           names_locate(segment, place->frames[stack.count], &stack.frames[stack.count]))
        stack.count++;
    stack.cut = is_cut || stack.count < count;
    return stack.count ? dictionary_extra_stack(dictionary, &stack)
                       : dictionary_special_stack(dictionary, 0, SITE_OTHER);
}

static void define_place(struct segment_reader *segment, size_t index)
{
    struct heap_place *place = &area_of(segment)->places[index];
    struct place_state *state = &segment->heap->places.items[index];
    /* Pairs with the agent's release of the kind. */
    uint32_t kind = atomic_load_explicit(&place->kind, memory_order_acquire);
    uint32_t path = 0;

    if (kind > HEAP_OTHER)
        segment_reader_condemn(segment);
    if (kind == HEAP_UNWRITTEN || segment->damaged || !find_path(segment, place->path, &path))
        return;
    state->is_other = kind == HEAP_OTHER || !has_room(segment->recorder, place);
    if (state->is_other) {
        state->row = other_row(segment);
        return;
    }
    state->row = add_row(segment->recorder, find_thread(segment, place->tid));
    state->row->path = path;
    state->row->stack = find_stack(segment, place, kind == HEAP_CUT);
}

void heap_find_places(struct segment_reader *segment)
{
    if (!segment->geometry.heap_places || segment->damaged)
        return;

    uint32_t count = area_of(segment)->place_count;
    if (count > segment->geometry.heap_places)
        segment_reader_condemn(segment);
    if (!count || segment->damaged)
        return;
    if (!segment->heap)
        segment->heap = memory_new(1, sizeof(*segment->heap));

    struct heap_reader *heap = segment->heap;
    for (size_t i = heap->defined_count; i < count && !segment->damaged; i++) {
        if (!array_at(&heap->places, i)->row)
            define_place(segment, i);
        heap->defined_count += i == heap->defined_count && heap->places.items[i].row;
    }
}

static struct place_sums read_sums(const volatile struct heap_place *place)
{
    /* A block is counted before it is freed, so in this order no more is freed than allocated. */
    uint64_t freed_bytes = place->freed_bytes + place->remotely_freed_bytes;

    atomic_thread_fence(memory_order_acquire);

    struct place_sums sums = {.allocations = place->allocations, .bytes = place->bytes};
    uint64_t peak_bytes = place->peak_bytes;
    sums.live_bytes = subtract_capped(sums.bytes, freed_bytes);
    /* Of a place at work, the difference includes what came and went between the two readings. */
    sums.live_bytes = MIN(sums.live_bytes, peak_bytes);
    sums.peak_bytes = peak_bytes;
    return sums;
}

static void credit_place(struct segment_reader *segment, struct place_state *state,
                         const volatile struct heap_place *place)
{
    struct place_sums sums = read_sums(place);
    struct place_sums old = state->credited;
    Perfd__V1__MemoryTotal *row = state->row;

    if (memcmp(&sums, &old, sizeof(sums)) == 0)
        return;
    if (!segment_count_is_sane(segment, sums.allocations, old.allocations) ||
        sums.peak_bytes < old.peak_bytes) {
        segment_reader_condemn(segment);
        return;
    }
    if (!place->tid && !state->is_other)
        row->thread = tasks_shared_thread(segment->process)->row->id;
    row->allocations += sums.allocations - old.allocations;
    row->bytes += sums.bytes - old.bytes;
    row->live_bytes += sums.live_bytes - old.live_bytes;
    row->peak_bytes += sums.peak_bytes - old.peak_bytes;
    ledger_touch(row);
    state->credited = sums;
}

/* A peak between two readings shows at the second. */
static void set_level(struct segment_reader *segment, uint64_t time_ns, uint64_t live_bytes,
                      uint64_t peak_bytes)
{
    struct recorder *recorder = segment->recorder;
    struct heap_reader *heap = segment->heap;

    if (!heap->level.recorder)
        series_init(&heap->level, recorder,
                    &(struct series_options){"heap.memory", "B", SERIES_LEVEL,
                                             recorder->source_rows[SOURCE_HEAP],
                                             .process = segment->process});
    if (peak_bytes > heap->peak_bytes)
        series_set(&heap->level, time_ns, (double)peak_bytes);
    heap->peak_bytes = MAX(heap->peak_bytes, peak_bytes);
    series_set(&heap->level, time_ns, (double)live_bytes);
}

static void credit_places(struct segment_reader *segment, uint64_t time_ns)
{
    struct heap_reader *heap = segment->heap;
    uint64_t live_bytes = 0;
    uint64_t peak_bytes = 0;

    for (size_t i = 0; i < heap->places.count && !segment->damaged; i++) {
        const volatile struct heap_place *place = &area_of(segment)->places[i];
        struct place_state *state = &heap->places.items[i];
        uint64_t process_peak_bytes = place->process_peak_bytes;

        if (state->row)
            credit_place(segment, state, place);
        live_bytes += state->credited.live_bytes;
        peak_bytes = MAX(peak_bytes, process_peak_bytes);
    }
    if (!segment->damaged)
        set_level(segment, time_ns, live_bytes, peak_bytes);
}

static void tell_limits(struct segment_reader *segment)
{
    static const char *const refusals[HEAP_REFUSAL_COUNT] = {
        [HEAP_IN_PROGRAM] = "has its own malloc built in; link the allocator as a shared library",
        [HEAP_PRELOADED] =
            "preloads an allocator before perfd; put the allocator last in LD_PRELOAD",
        [HEAP_SANITIZED] = "runs under a sanitizer; use a build without one",
        [HEAP_CRAMPED] = "has too little address space; raise `ulimit -v`",
    };
    const struct heap_area *area = area_of(segment);
    struct recorder *recorder = segment->recorder;
    const char *source = source_name(SOURCE_HEAP);
    uint32_t refusal = area->refusal;

    if (refusal != HEAP_COUNTED && refusal < HEAP_REFUSAL_COUNT)
        recorder_note(recorder, source, "the allocations of '%s' are not counted, since it %s",
                      segment->process->main_thread->name, refusals[refusal]);
    if (area->lacks_places)
        recorder_note(recorder, source,
                      "a process had too many allocating paths, so its later ones are cut short; "
                      "record a part of the run with --delay and --duration");
    if (area->lost_allocations)
        recorder_note(recorder, source,
                      "some allocations are not counted, for lack of room for perfd's tables; "
                      "raise `ulimit -v`");
}

static void read_at(struct segment_reader *segment, uint64_t time_ns)
{
    heap_find_places(segment);
    if (segment->heap && !segment->damaged)
        credit_places(segment, time_ns);
    if (segment->geometry.heap_places && !segment->damaged)
        tell_limits(segment);
}

void heap_read(struct segment_reader *segment)
{
    uint64_t end_ns = segment->process->row->end_ns;

    read_at(segment, end_ns ?: segment->timebase->ns);
}

static void free_all(struct heap_reader *heap, uint64_t time_ns)
{
    array_for_each(state, &heap->places) {
        if (state->credited.live_bytes) {
            state->row->live_bytes -= state->credited.live_bytes;
            ledger_touch(state->row);
        }
    }
    if (heap->level.recorder)
        series_hold(&heap->level, time_ns);
}

void heap_finish(struct segment_reader *segment, uint64_t end_ns)
{
    read_at(segment, end_ns);
    if (!segment->heap)
        return;
    /* Only exec ends a segment before its process. */
    if (end_ns != segment->process->row->end_ns)
        free_all(segment->heap, end_ns);
    array_finish(&segment->heap->places);
    free(segment->heap);
    segment->heap = NULL;
}
