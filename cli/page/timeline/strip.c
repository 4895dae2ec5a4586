/* Adds slices to strips, and merges them. */
#include "cli/page/timeline/strip.h"

#include "shared/util/memory.h"

/* More would not fit in a page. */
#define POOL_SLICES_MAX 700000
#define GRAIN_SHIFT_MIN 8
#define GRAIN_SHIFT_MAX 63

struct strip *pool_add_strip(struct pool *pool, const struct strip *strip)
{
    struct strip *copy = memory_copy(strip, sizeof(*strip));

    copy->pool = pool;
    array_append(&pool->strips, copy);
    return copy;
}

void pool_finish(struct pool *pool)
{
    array_for_each(strip, &pool->strips) {
        array_finish(&(*strip)->slices);
        free(*strip);
    }
    array_finish(&pool->strips);
}

static int compare_slices(const void *left, const void *right)
{
    const struct slice *one = left;
    const struct slice *other = right;

    return COMPARE(one->span.start_ns, other->span.start_ns);
}

void strip_sort(struct strip *strip)
{
    if (strip->is_unsorted)
        array_sort(&strip->slices, compare_slices);
    strip->is_unsorted = false;
}

static bool is_short(const struct slice *slice, unsigned shift)
{
    return slice->is_merged || span_length_ns(slice->span) >> shift == 0;
}

static bool can_merge(const struct slice *one, const struct slice *other, unsigned shift)
{
    return shift && one->span.start_ns >> shift == other->span.start_ns >> shift &&
           is_short(one, shift) && is_short(other, shift);
}

static void add_part(struct slice *slice, uint32_t label, uint64_t time_ns)
{
    size_t smallest = 0;

    for (size_t i = 0; i < slice->part_count; i++) {
        if (slice->labels[i] == label) {
            slice->times_ns[i] += time_ns;
            return;
        }
        smallest = slice->times_ns[i] < slice->times_ns[smallest] ? i : smallest;
    }
    if (slice->part_count < SLICE_PARTS)
        smallest = slice->part_count++;
    else if (slice->times_ns[smallest] > time_ns)
        return;
    slice->labels[smallest] = label;
    slice->times_ns[smallest] = time_ns;
}

/* Levels that were set, and not read over a time, weigh the same. */
static double mean_level(const struct slice *one, const struct slice *other)
{
    bool by_time = one->busy_ns || other->busy_ns;
    double own = (double)(by_time ? one->busy_ns : one->count);
    double added = (double)(by_time ? other->busy_ns : other->count);

    return one->level * (own / (own + added)) + other->level * (added / (own + added));
}

static void merge(const struct strip *strip, struct slice *into, const struct slice *slice)
{
    if (strip->kind == STRIP_COUNTER)
        into->level = mean_level(into, slice);
    for (size_t i = 0; i < slice->part_count; i++)
        add_part(into, slice->labels[i], slice->times_ns[i]);
    into->span.start_ns = MIN(into->span.start_ns, slice->span.start_ns);
    into->span.end_ns = MAX(into->span.end_ns, slice->span.end_ns);
    into->count += slice->count;
    into->busy_ns += slice->busy_ns;
    into->is_merged = true;
}

static void coarsen(struct strip *strip, unsigned shift)
{
    struct slice *slices = strip->slices.items;
    size_t kept = 0;

    strip_sort(strip);
    array_for_each(slice, &strip->slices) {
        if (kept && can_merge(&slices[kept - 1], slice, shift))
            merge(strip, &slices[kept - 1], slice);
        else
            slices[kept++] = *slice;
    }
    strip->slices.count = kept;
    if (kept && kept < strip->slices.capacity / 2) {
        strip->slices.items = memory_resize(slices, kept, sizeof(*slices));
        strip->slices.capacity = kept;
    }
}

bool pool_coarsen(struct pool *pool)
{
    if (pool->grain_shift == GRAIN_SHIFT_MAX)
        return false;
    pool->grain_shift = MAX(pool->grain_shift + 1, GRAIN_SHIFT_MIN);
    pool->slice_count = 0;
    array_for_each(strip, &pool->strips) {
        coarsen(*strip, pool->grain_shift);
        pool->slice_count += (*strip)->slices.count;
    }
    return true;
}

static struct slice *last_slice(const struct strip *strip)
{
    return strip->slices.count ? &strip->slices.items[strip->slices.count - 1] : NULL;
}

static void add_slice(struct strip *strip, const struct slice *slice)
{
    struct pool *pool = strip->pool;
    struct slice *last = last_slice(strip);

    strip->count += slice->count;
    strip->busy_ns += slice->busy_ns;
    strip->is_unsorted |= last && slice->span.start_ns < last->span.start_ns;
    if (last && can_merge(last, slice, pool->grain_shift)) {
        merge(strip, last, slice);
        return;
    }
    array_append(&strip->slices, *slice);
    if (++pool->slice_count <= POOL_SLICES_MAX)
        return;
    while (pool->slice_count > POOL_SLICES_MAX / 8 * 7 && pool_coarsen(pool))
        continue;
}

static struct slice make_slice(struct span span, uint32_t label)
{
    uint64_t length_ns = span_length_ns(span);

    return (struct slice){.span = {span.start_ns, span.start_ns + length_ns},
                          .count = 1,
                          .busy_ns = length_ns,
                          .part_count = 1,
                          .labels = {label},
                          .times_ns = {length_ns}};
}

void strip_add(struct strip *strip, struct span span, uint32_t label, uint64_t value)
{
    struct slice *last = last_slice(strip);
    unsigned shift = strip->pool->grain_shift;
    uint64_t length_ns = span_length_ns(span);

    /* In a large job nearly all go this way. */
    if (last && last->is_merged && length_ns >> shift == 0 &&
        span.start_ns >= last->span.start_ns &&
        span.start_ns >> shift == last->span.start_ns >> shift) {
        add_part(last, label, length_ns);
        last->span.end_ns = MAX(last->span.end_ns, span.end_ns);
        last->count++;
        last->busy_ns += length_ns;
        strip->count++;
        strip->busy_ns += length_ns;
        return;
    }

    struct slice slice = make_slice(span, label);
    slice.value = value;
    add_slice(strip, &slice);
}

static void extend(struct strip *strip, struct slice *last, struct span next)
{
    strip->busy_ns += span_length_ns(next);
    last->span.end_ns = MAX(last->span.end_ns, next.end_ns);
    last->busy_ns = last->times_ns[0] = span_length_ns(last->span);
}

void strip_add_spell(struct strip *strip, struct span span, uint32_t label, uint64_t value)
{
    struct slice *last = last_slice(strip);

    if (last && !last->is_merged && last->labels[0] == label && last->value == value &&
        last->span.end_ns == span.start_ns)
        extend(strip, last, span);
    else
        strip_add(strip, span, label, value);
}

void strip_add_level(struct strip *strip, struct span span, double level)
{
    struct slice slice = make_slice(span, 0);

    slice.part_count = 0;
    slice.level = level;
    add_slice(strip, &slice);
}

void strip_add_samples(struct strip *strip, struct span span, uint32_t label, uint64_t count)
{
    struct slice *last = last_slice(strip);
    uint64_t slack_ns = span_length_ns(span) / 4;
    bool follows = last && span.end_ns >= last->span.end_ns &&
                   span.start_ns <= add_capped(last->span.end_ns, slack_ns);

    if (follows)
        span.start_ns = last->span.end_ns;
    if (follows && !last->is_merged && last->labels[0] == label) {
        strip->count += count;
        extend(strip, last, span);
        last->count += count;
        return;
    }

    struct slice slice = make_slice(span, label);
    slice.count = count;
    add_slice(strip, &slice);
}
