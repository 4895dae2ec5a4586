/* A thread's keyed sums. */
#include "agent/sums.h"

#include "agent/process.h"
#include "shared/util/hash.h"

uint32_t sums_add(struct thread *thread, enum sum_kind kind, uint32_t node, uint64_t key)
{
    uint32_t index = thread->sum_count++;

    thread->sums[index] = (struct tally_sum){.kind = kind, .node = node, .key = key};
    /* Pairs with the daemon's acquire of the count: it must see the sum first. */
    atomic_store_explicit(&thread->slot->sum_count, thread->sum_count, memory_order_release);
    return index;
}

AGENT_RARE void sums_init(struct thread *thread)
{
    for (int kind = 0; kind < SUM_KIND_COUNT; kind++)
        sums_add(thread, (enum sum_kind)kind, TALLY_ROOT, SUM_OTHER_KEY);
}

struct tally_sum *sums_find(struct thread *thread, enum sum_kind kind, uint64_t key)
{
    return sums_find_at(thread, kind, key, thread->top->node);
}

struct tally_sum *sums_find_at(struct thread *thread, enum sum_kind kind, uint64_t key,
                               uint32_t node)
{
    uint32_t capacity = process.segment.geometry.sums;

    for (uint64_t probe = hash_mix(key, (uint64_t)(node << 8 | kind) << 32);; probe++) {
        uint16_t *entry = &thread->sum_index[probe & (2 * capacity - 1)];

        if (!*entry) {
            /* Files may be countless, and must leave room for messages and counters. */
            if (thread->sum_count >= (kind == SUM_IO ? capacity / 8 * 7 : capacity))
                return &thread->sums[kind];
            *entry = (uint16_t)sums_add(thread, kind, node, key);
            return &thread->sums[*entry];
        }

        struct tally_sum *sum = &thread->sums[*entry];
        if (sum->key == key && sum->node == node && sum->kind == kind)
            return sum;
    }
}
