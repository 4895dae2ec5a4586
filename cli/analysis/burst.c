/* Divides a burst among places. */
#include "cli/analysis/burst.h"

#include <string.h>

#include "shared/util/memory.h"

#define PARTS_MAX 64
/* In periods of sampling: from this length a burst goes by its own samples. */
#define LONG_BURST_PERIODS 4
/* For this long with no sample, a thread cannot have been running all the time. */
#define SILENT_PERIODS 6
/* A burst this short is not worth dividing. */
#define TINY_BURST_NS (5 * NS_PER_US)
/* Past this many samples the counts are halved, so that a habit follows the job's phases. */
#define HABIT_SAMPLES_MAX 1024

void burst_finish(struct burst *burst)
{
    map_for_each(entry, &burst->habits)
        free(entry->value.pointer);
    map_finish(&burst->habits);
    array_finish(&burst->parts);
    array_finish(&burst->samples);
}

/* Frames do not come strictly in order. */
void burst_add_sample(struct burst *burst, struct burst_sample sample)
{
    if (burst->used_samples > burst->samples.count / 2) {
        burst->samples.count -= burst->used_samples;
        memmove(burst->samples.items, burst->samples.items + burst->used_samples,
                burst->samples.count * sizeof(sample));
        burst->used_samples = 0;
    }
    array_append(&burst->samples, sample);

    struct burst_sample *samples = burst->samples.items;
    size_t index = burst->samples.count - 1;
    for (; index > burst->used_samples && samples[index - 1].time_ns > sample.time_ns; index--)
        samples[index] = samples[index - 1];
    samples[index] = sample;
}

/* Returns the next sample up to this time, or null. */
static const struct burst_sample *take_sample(struct burst *burst, uint64_t time_ns)
{
    if (burst->used_samples == burst->samples.count ||
        burst->samples.items[burst->used_samples].time_ns > time_ns)
        return NULL;
    return &burst->samples.items[burst->used_samples++];
}

/* Past the cap, a new place takes over from the one with the least time. */
void burst_add_time(struct burst *burst, uint32_t place, uint64_t time_ns)
{
    struct burst_part *least = NULL;

    for (size_t i = burst->parts.count; i-- > 0;) {
        struct burst_part *part = &burst->parts.items[i];

        if (part->place == place) {
            part->time_ns += time_ns;
            return;
        }
        least = least && least->time_ns <= part->time_ns ? least : part;
    }
    if (least && burst->parts.count == PARTS_MAX)
        *least = (struct burst_part){place, least->time_ns + time_ns};
    else if (burst->parts.count < burst->parts.capacity)
        burst->parts.items[burst->parts.count++] = (struct burst_part){place, time_ns};
    else
        array_append(&burst->parts, ((struct burst_part){place, time_ns}));
}

void burst_shorten(struct burst *burst, uint32_t place, uint64_t time_ns)
{
    array_for_each(part, &burst->parts) {
        if (part->place == place)
            part->time_ns = subtract_capped(part->time_ns, time_ns);
    }
}

void burst_restart(struct burst *burst, uint64_t time_ns)
{
    burst->start_ns = time_ns;
    burst->parts.count = 0;
    while (take_sample(burst, time_ns))
        continue;
}

static struct habit *find_habit(const struct burst *burst)
{
    return burst->habits.count
               ? map_get(&burst->habits, &burst->sites, sizeof(burst->sites)).pointer
               : NULL;
}

static struct habit *make_habit(struct burst *burst)
{
    union map_value *value = map_put(&burst->habits, &burst->sites, sizeof(burst->sites));

    if (!value->pointer)
        value->pointer = memory_new(1, sizeof(struct habit));
    return value->pointer;
}

/* A new place takes over from the rarest, so that the common ones stay. They are kept in order. */
static void learn(struct habit *habit, uint32_t place)
{
    size_t index = 0;

    while (index + 1 < HABIT_PLACES && habit->places[index].count &&
           habit->places[index].place != place)
        index++;

    uint32_t count = habit->places[index].count + 1;
    for (; index > 0 && habit->places[index - 1].count < count; index--)
        habit->places[index] = habit->places[index - 1];
    habit->places[index].place = place;
    habit->places[index].count = count;
    if (++habit->total < HABIT_SAMPLES_MAX)
        return;
    habit->total = 0;
    for (index = 0; index < HABIT_PLACES; index++)
        habit->total += habit->places[index].count /= 2;
}

static void divide_by_habit(struct burst *burst, const struct burst_context *context,
                            uint32_t vague_place, uint64_t time_ns, uint64_t end_ns)
{
    for (const struct burst_sample *sample; (sample = take_sample(burst, end_ns));) {
        if (sample->is_unmeasured)
            learn(make_habit(burst), places_of_work(context->places, sample->stack));
    }

    struct habit *habit = find_habit(burst);
    if (habit)
        habit->bursts++;
    if (!habit || !habit->total || time_ns < TINY_BURST_NS) {
        burst_add_time(burst, habit && habit->total ? habit->places[0].place : vague_place,
                       time_ns);
        return;
    }
    for (size_t i = 0; i < HABIT_PLACES && habit->places[i].count; i++)
        burst_add_time(burst, habit->places[i].place,
                       time_ns * habit->places[i].count / habit->total);
}

static uint32_t find_common_place(const struct tree *tree, uint32_t one, uint32_t other)
{
    while (one != other) {
        uint32_t *inner = one > other ? &one : &other;

        *inner = tree->nodes.items[*inner].parent;
    }
    return one;
}

/*
 * Each sample stands for the time since the one before. A silence between two samples belongs to
 * the innermost function around both. One at either end, if it is the rule between these two
 * calls, is a sleep in code that no sample shows; if not, the nearest code had lost its core.
 */
static void divide_by_own_samples(struct burst *burst, const struct burst_context *context,
                                  uint32_t vague_place, uint64_t time_ns, uint64_t end_ns)
{
    size_t first = burst->used_samples;
    uint64_t previous_ns = burst->start_ns;
    uint64_t weight_ns = 0;
    uint64_t limit_ns = SILENT_PERIODS * context->period_ns;
    uint32_t previous_place = 0;
    struct habit *habit = make_habit(burst);
    bool sleeps = 4 * (habit->silent_bursts + 1) > 3 * ++habit->bursts;
    bool has_silent_end = false;
    struct tree *tree = context->places->tree;
    ARRAY(struct burst_part) weights = {0};

    for (const struct burst_sample *sample; (sample = take_sample(burst, end_ns));) {
        uint64_t gap_ns = subtract_capped(sample->time_ns, previous_ns);
        uint64_t own_ns = gap_ns > limit_ns ? context->period_ns : gap_ns;
        uint32_t place = sample->is_unmeasured ? places_of_work(context->places, sample->stack) : 0;
        uint32_t around = own_ns < gap_ns ? find_common_place(tree, previous_place, place) : 0;

        if (own_ns < gap_ns && previous_ns == burst->start_ns) {
            has_silent_end = true;
            around = sleeps ? 0 : place;
        }
        previous_ns = sample->time_ns;
        previous_place = place;
        if (!sample->is_unmeasured)
            continue;
        *array_push(&weights) = (struct burst_part){place, own_ns};
        if (own_ns < gap_ns)
            *array_push(&weights) = (struct burst_part){
                tree_child(tree, around ? around : vague_place, NAME_NOT_RUNNING), gap_ns - own_ns};
        weight_ns += gap_ns;
    }

    uint64_t tail_ns = subtract_capped(end_ns, previous_ns);
    if (tail_ns > limit_ns || burst->used_samples == first) {
        uint32_t nearest = previous_place ? previous_place : habit->places[0].place;
        uint32_t around = nearest && !sleeps ? nearest : vague_place;

        *array_push(&weights) =
            (struct burst_part){tree_child(tree, around, NAME_NOT_RUNNING), tail_ns};
        weight_ns += tail_ns;
        has_silent_end = true;
    }
    habit->silent_bursts += has_silent_end;

    double scale = (double)time_ns / (double)MAX(weight_ns, 1);
    array_for_each(weight, &weights)
        burst_add_time(burst, weight->place, scale_capped(weight->time_ns, scale));
    if (!weight_ns)
        burst_add_time(burst, vague_place, time_ns);
    array_finish(&weights);
}

static uint64_t take_unmeasured_ns(struct burst *burst)
{
    for (size_t i = 0; i < burst->parts.count; i++) {
        uint64_t time_ns = burst->parts.items[i].time_ns;

        if (!burst->parts.items[i].place) {
            array_swap_remove(&burst->parts, i);
            return time_ns;
        }
    }
    return 0;
}

void burst_report(struct burst *burst, const struct burst_context *context, uint32_t call_id,
                  const struct path_place *call, uint64_t end_ns)
{
    uint64_t time_ns = take_unmeasured_ns(burst);
    uint32_t vague_place = call ? call->caller : 0;

    burst->sites = burst->sites << 32 | call_id;
    if (context->period_ns && time_ns >= LONG_BURST_PERIODS * context->period_ns)
        divide_by_own_samples(burst, context, vague_place, time_ns, end_ns);
    else if (time_ns)
        divide_by_habit(burst, context, vague_place, time_ns, end_ns);
    array_for_each(part, &burst->parts) {
        blame_add(context->blame, &(struct step){STEP_WORK,
                                                 burst->thread,
                                                 part->place,
                                                 {burst->start_ns, end_ns},
                                                 .work_ns = part->time_ns});
    }
    burst_restart(burst, end_ns);
}

uint32_t burst_place_call(struct burst *burst, const struct burst_context *context,
                          const struct path_place *call, uint64_t end_ns)
{
    uint32_t stack = 0;

    if (!call->caller)
        return call->place;
    for (const struct burst_sample *sample; (sample = take_sample(burst, end_ns));) {
        uint32_t place =
            sample->stack == stack ? 0 : places_of_call(context->places, call, sample->stack);

        stack = sample->stack;
        if (place)
            make_habit(burst)->call_place = place;
    }

    const struct habit *habit = find_habit(burst);
    return habit && habit->call_place ? habit->call_place : call->place;
}
