/* Sorts and searches ranges of addresses. */
#include "daemon/symbols/spans.h"

#include "shared/util/macros.h"
#include "shared/util/memory.h"

#define SPANS_MAX (4 * MIB)
#define NESTED_MAX 64
#define DIGIT_BITS 8
#define DIGITS (1U << DIGIT_BITS)

void spans_add(span_list *spans, uint64_t start, uint64_t size, uint32_t value)
{
    if (start && size && size <= UINT32_MAX && spans->count < SPANS_MAX)
        *array_push(spans) = (struct span){start, (uint32_t)size, value};
}

static void sort_by_digit(struct span *to, const struct span *from, size_t count, unsigned shift)
{
    size_t places[DIGITS + 1] = {0};

    for (size_t index = 0; index < count; index++)
        places[(from[index].start >> shift) % DIGITS + 1]++;
    for (size_t digit = 1; digit < DIGITS; digit++)
        places[digit] += places[digit - 1];
    for (size_t index = 0; index < count; index++)
        to[places[(from[index].start >> shift) % DIGITS]++] = from[index];
}

/* A radix sort, because qsort() would be most of the cost of loading a symbol table. */
void spans_sort(span_list *spans)
{
    if (spans->count < 2)
        return;

    uint64_t varying = 0;
    array_for_each(span, spans)
        varying |= span->start ^ spans->items[0].start;

    struct span *spare = memory_resize(NULL, spans->count, sizeof(*spare));
    for (unsigned shift = 0; shift < 64 && varying >> shift; shift += DIGIT_BITS) {
        struct span *sorted = spare;

        sort_by_digit(sorted, spans->items, spans->count, shift);
        spare = spans->items;
        spans->items = sorted;
    }
    spans->capacity = spans->count;
    free(spare);
}

const struct span *spans_find(const span_list *spans, uint64_t address)
{
    size_t low = array_bisect(span, spans, span->start > address);

    for (size_t back = 1; back <= MIN(low, NESTED_MAX); back++) {
        const struct span *span = &spans->items[low - back];

        if (address - span->start < span->size)
            return span;
    }
    return NULL;
}

size_t spans_memory(const span_list *spans)
{
    return spans->capacity * sizeof(struct span);
}
