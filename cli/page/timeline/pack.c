/* Spells slices and messages as numbers. */
#include "cli/page/timeline/pack.h"

#include <math.h>

#define LAST_BASE (sizeof(PACK_LAST_DIGITS) - 1)
#define LEADING_BASE (sizeof(PACK_LEADING_DIGITS) - 1)
#define DIGITS_MAX 16
#define UNITS_PER_GRAIN 16
#define WHOLE_SHARE 63
#define PACKED_PARTS 3

/* A slice starts with the sum of some of these, or with FORM_MERGED plus its number of parts. */
enum form {
    FORM_HAS_VALUE = 1,
    FORM_HAS_COUNT = 2,
    FORM_MERGED = 4,
};

typedef ARRAY(char) packed_text;

static void put(packed_text *text, uint64_t number)
{
    char digits[DIGITS_MAX] = {PACK_LAST_DIGITS[number % LAST_BASE]};
    size_t count = 1;

    for (number /= LAST_BASE; number; number /= LEADING_BASE)
        digits[count++] = PACK_LEADING_DIGITS[number % LEADING_BASE];
    while (count)
        array_append(text, digits[--count]);
}

uint64_t pack_unit_ns(const struct pool *pool)
{
    return pool_grain_ns(pool) / UNITS_PER_GRAIN;
}

static uint64_t share_of(uint64_t time_ns, struct span span)
{
    return time_ns >= span_length_ns(span)
               ? WHOLE_SHARE
               : (uint64_t)lround(WHOLE_SHARE * (double)time_ns / (double)span_length_ns(span));
}

/* Returns where the reader takes it to start. */
static uint64_t put_merged(packed_text *text, const struct strip *strip, struct slice slice,
                           uint64_t previous_ns)
{
    uint64_t unit_ns = MAX(pack_unit_ns(strip->pool), 1);
    uint64_t offset = subtract_capped(slice.span.start_ns, previous_ns) / unit_ns;
    uint64_t start_ns = previous_ns + offset * unit_ns;
    size_t order[PACKED_PARTS];
    uint64_t shares[PACKED_PARTS];
    size_t count = 0;

    for (; count < MIN(slice.part_count, PACKED_PARTS); count++) {
        size_t largest = 0;

        for (size_t i = 1; i < slice.part_count; i++)
            largest = slice.times_ns[i] > slice.times_ns[largest] ? i : largest;
        order[count] = largest;
        shares[count] = share_of(slice.times_ns[largest], slice.span);
        if (count && (!shares[count] || !slice.times_ns[largest]))
            break;
        slice.times_ns[largest] = 0;
    }
    put(text, FORM_MERGED + count);
    put(text, offset);
    put(text, MAX(subtract_capped(slice.span.end_ns, start_ns) / unit_ns, 1));
    if (strip->kind != STRIP_INNERMOST)
        put(text, slice.count);
    put(text, share_of(slice.busy_ns, slice.span));
    for (size_t i = 0; i < count; i++) {
        put(text, slice.labels[order[i]]);
        put(text, shares[i]);
    }
    return start_ns;
}

static uint64_t put_exact(packed_text *text, const struct strip *strip, const struct slice *slice,
                          uint64_t previous_ns)
{
    bool has_value = strip->kind != STRIP_COUNTER && slice->value;

    put(text, (has_value ? FORM_HAS_VALUE : 0) + (slice->count != 1 ? FORM_HAS_COUNT : 0));
    put(text, subtract_capped(slice->span.start_ns, previous_ns));
    put(text, span_length_ns(slice->span));
    put(text, slice->labels[0]);
    if (has_value)
        put(text, slice->value);
    if (slice->count != 1)
        put(text, slice->count);
    return MAX(slice->span.start_ns, previous_ns);
}

char *pack_strip(struct strip *strip)
{
    packed_text text = {0};
    uint64_t previous_ns = 0;

    strip_sort(strip);
    array_for_each(slice, &strip->slices)
        previous_ns = slice->is_merged ? put_merged(&text, strip, *slice, previous_ns)
                                       : put_exact(&text, strip, slice, previous_ns);
    array_append(&text, '\0');
    return text.items;
}

static int compare_sends(const void *left, const void *right)
{
    const struct observed_message *one = left;
    const struct observed_message *other = right;

    return COMPARE(one->sent_ns, other->sent_ns);
}

char *pack_messages(struct chart *chart)
{
    packed_text text = {0};
    uint64_t previous_ns = 0;

    array_sort(&chart->messages, compare_sends);
    array_for_each(message, &chart->messages) {
        put(&text, message->sent_ns - previous_ns);
        put(&text, subtract_capped(message->receive.end_ns, message->sent_ns));
        put(&text, span_length_ns(message->receive));
        put(&text, message->sender);
        put(&text, message->receiver);
        put(&text, message->bytes);
        previous_ns = message->sent_ns;
    }
    array_append(&text, '\0');
    return text.items;
}
