/*
 * Walking a stack takes too long for every malloc. But a function's frame has one size at one
 * address, so a stack is the same as an earlier one if each of that one's return addresses is where
 * it was. Those can all be compared at once, and only a few frames are walked to pick a candidate.
 */
#include "agent/heap/places.h"

#include "agent/allocations.h"
#include "agent/heap/code.h"
#include "agent/heap/room.h"

#define FRAMES_TO_PICK 3
/* Once most places are taken. The first may be operator new. */
#define FRAMES_WHEN_CROWDED 2
#define PAGE_BITS 12
/* Above it, aarch64 may sign a return address. */
#define ADDRESS_MASK ((UINT64_C(1) << 48) - 1)
#define CODE_ADDRESS_MIN 4096

_Static_assert(SEGMENT_NAMES_MAX <= UINT16_MAX + 1, "a name fits in a frame");

struct places places;

static size_t private_bytes(void)
{
    return places.capacity * (sizeof(struct trace) + 2 * sizeof(uint32_t));
}

bool places_start(struct heap_area *area, uint32_t capacity)
{
    places.area = area;
    places.capacity = capacity;
    places.traces = room_map(private_bytes());
    if (places.traces)
        places.index = (_Atomic uint32_t *)(places.traces + capacity);
    return places.traces;
}

void places_forget(void)
{
    room_unmap(places.traces, private_bytes());
    places.traces = NULL;
    places.count = 0;
}

AGENT_NOINLINE static bool probe_page(uintptr_t *known, uintptr_t address)
{
    if (!room_is_readable(address & ~(uintptr_t)7))
        return false;
    *known = ~(address >> PAGE_BITS);
    return true;
}

/* Hand-written code can have wrong rules, so a page is tried before its first use. Else it is 0. */
static inline uintptr_t read_stack(struct lane *lane, uintptr_t address)
{
    uintptr_t *known = &lane->readable_pages[(address >> PAGE_BITS) % LANE_PAGES];

    if (UNLIKELY(*known != ~(address >> PAGE_BITS)) && !probe_page(known, address))
        return 0;
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the first page is never known. */
    return *(const uintptr_t *)(address & ~(uintptr_t)7);
}

/* Moves to the frame's caller. Returns where its address lay, or 0 if there is none. */
static inline uintptr_t step_up(struct lane *lane, const struct step *step, struct caller *frame)
{
    uintptr_t cfa = frame->stack_pointer + (uintptr_t)step->cfa_offset;

    if (UNLIKELY(step->kind != STEP_FROM_STACK_POINTER)) {
        if (step->kind < STEP_FROM_STACK_POINTER)
            return 0;
        cfa = frame->frame_pointer + (uintptr_t)step->cfa_offset;
        if (step->kind == STEP_REALIGNED) {
            cfa = read_stack(lane, cfa);
            frame->frame_pointer = read_stack(lane, frame->frame_pointer);
        }
    }
    if (UNLIKELY(cfa <= frame->stack_pointer))
        return 0;
    if (step->frame_offset < 0)
        frame->frame_pointer = read_stack(lane, cfa + (uintptr_t)step->frame_offset);

    uintptr_t slot = cfa + (uintptr_t)step->return_offset;
    frame->stack_pointer = cfa;
    frame->address = read_stack(lane, slot) & ADDRESS_MASK;
    return frame->address >= CODE_ADDRESS_MIN ? slot : 0;
}

/* Fills in the trace's frames, and the place's. */
static void walk(struct lane *lane, const struct caller *caller, struct trace *trace,
                 struct heap_place *place)
{
    struct caller frame = *caller;
    uintptr_t slot = caller->stack_pointer;
    const struct call_site *site;
    uint32_t count = 0;

    do {
        site = code_find(frame.address);
        trace->frames[count].address = frame.address;
        trace->frames[count].offset = slot - caller->stack_pointer;
        place->frames[count++] = (uint16_t)site->name;
    } while (count < HEAP_FRAMES_MAX && (slot = step_up(lane, &site->step, &frame)));
    trace->frame_count = count;
    trace->stack_pointer = caller->stack_pointer;
    atomic_init(&place->kind, site->step.kind == STEP_OUTERMOST ? HEAP_WHOLE : HEAP_CUT);
}

static uint32_t add_place(const struct trace *trace, const struct heap_place *found, uint32_t limit)
{
    uint32_t index = places.count;

    do {
        if (index >= limit)
            return 0;
    } while (!atomic_compare_exchange_weak(&places.count, &index, index + 1));

    struct heap_place *place = &places.area->places[index];
    places.traces[index] = *trace;
    place->tid = trace->lane->tid;
    place->path = trace->path;
    place->frame_count = trace->frame_count;
    memcpy(place->frames, found->frames, trace->frame_count * sizeof(*place->frames));
    /* Pairs with the daemon's acquire of the kind. */
    atomic_store_explicit(&place->kind, found->kind, memory_order_release);
    places.area->place_count++;
    return index + 1;
}

/* Returns 0 if the place is new and there are already `limit` of them. */
static uint32_t find_or_add(struct trace *trace, const struct heap_place *found, uint32_t limit)
{
    uint32_t added = 0;

    trace->key = hash_bytes(found->frames, trace->frame_count * sizeof(*found->frames));
    trace->key = hash_mix(hash_mix(trace->key, (uintptr_t)trace->lane), trace->path);
    for (uint64_t probe = trace->key;; probe++) {
        _Atomic uint32_t *entry = &places.index[probe & (2 * places.capacity - 1)];
        uint32_t id = *entry;

        if (!id) {
            added = added ?: add_place(trace, found, limit);
            if (!added || atomic_compare_exchange_strong(entry, &id, added))
                return added;
        }

        struct trace *known = &places.traces[id - 1];
        if (known->key == trace->key && known->lane == trace->lane) {
            known->era = trace->era;
            known->stack_pointer = trace->stack_pointer;
            memcpy(known->frames, trace->frames, trace->frame_count * sizeof(*trace->frames));
            return id;
        }
    }
}

/* Takes less and less of the stack as the places run out. */
static uint32_t find_when_crowded(struct lane *lane, struct trace *trace, struct heap_place *found)
{
    if (!places.area->lacks_places)
        places.area->lacks_places = true;
    trace->frame_count = MIN(trace->frame_count, FRAMES_WHEN_CROWDED);
    atomic_init(&found->kind, HEAP_CUT);

    uint32_t id = find_or_add(trace, found, places.capacity - places.capacity / 16);
    if (id)
        return id;
    if (!lane->other_place) {
        trace->frame_count = trace->path = 0;
        atomic_init(&found->kind, HEAP_OTHER);
        lane->other_place = add_place(trace, found, places.capacity);
    }
    return lane->other_place;
}

AGENT_NOINLINE static uint32_t find_by_walking(struct lane *lane, const struct caller *caller,
                                               uint32_t path, uint32_t *recent)
{
    struct heap_place found;
    struct trace trace;

    trace.lane = lane;
    trace.path = path;
    trace.era = code.era;
    walk(lane, caller, &trace, &found);

    uint32_t id = find_or_add(&trace, &found, places.capacity / 4 * 3);
    if (id) {
        memmove(recent + 1, recent, (LANE_WAYS - 1) * sizeof(*recent));
        recent[0] = id;
    } else {
        id = find_when_crowded(lane, &trace, &found);
    }
    if (id && places.area->places[id - 1].tid != lane->tid)
        places.area->places[id - 1].tid = 0;
    return id;
}

static inline bool is_present(struct lane *lane, const struct trace *trace,
                              const struct caller *caller)
{
    /* From higher up, the offsets of a frame that alloca had grown could lead off the stack. */
    if (trace->frames[0].address != caller->address ||
        caller->stack_pointer > trace->stack_pointer ||
        trace->era != atomic_load_explicit(&code.era, memory_order_relaxed))
        return false;
    for (uint32_t i = 1; i < trace->frame_count; i++) {
        uintptr_t word = read_stack(lane, caller->stack_pointer + trace->frames[i].offset);

        if ((word & ADDRESS_MASK) != trace->frames[i].address)
            return false;
    }
    return true;
}

uint32_t places_find(struct lane *lane, const struct caller *caller)
{
    uint32_t path = perfd_module_heap_path();
    struct caller frame = *caller;
    uint64_t hash = caller->stack_pointer + ((uint64_t)path << 32) + frame.address;

    for (int i = 1; i < FRAMES_TO_PICK && step_up(lane, &code_find(frame.address)->step, &frame);
         i++)
        hash = hash * 31 + frame.address;

    uint32_t *recent = lane->recent_places[hash_mix(0, hash) % LANE_SETS];
    for (int way = 0; way < LANE_WAYS && recent[way]; way++) {
        const struct trace *trace = &places.traces[recent[way] - 1];

        if (trace->path == path && is_present(lane, trace, caller))
            return recent[way];
    }
    return find_by_walking(lane, caller, path, recent);
}
