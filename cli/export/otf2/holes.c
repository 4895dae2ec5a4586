/* Keeps numbers as runs, so that memory follows the gaps and not the messages. */
#include "cli/export/otf2/holes.h"

#include <string.h>

#include "shared/util/array.h"
#include "shared/util/macros.h"
#include "shared/util/memory.h"

#define SIDES_MAX ((size_t)1 << 20)

struct run {
    uint64_t first;
    uint64_t end; /* Not included. */
};

/* In order, and apart. */
typedef ARRAY(struct run) run_list;

struct side {
    struct hole_channel channel;
    uint64_t number;
};

/* Returns the index of the first run that ends after the number. */
static size_t find_run(const run_list *runs, uint64_t number)
{
    return array_bisect(run, runs, run->end > number);
}

static void add_run(struct map *lists, const void *key, size_t key_size, struct run run)
{
    union map_value *value = map_put(lists, key, key_size);
    run_list *runs = value->pointer = value->pointer ?: memory_new(1, sizeof(*runs));
    size_t first = find_run(runs, run.first - 1);
    size_t end = first;

    for (; end < runs->count && runs->items[end].first <= run.end; end++) {
        run.first = MIN(run.first, runs->items[end].first);
        run.end = MAX(run.end, runs->items[end].end);
    }

    size_t later = runs->count - end;
    if (end == first)
        array_resize(runs, runs->count + 1);
    memmove(runs->items + first + 1, runs->items + end, later * sizeof(run));
    runs->items[first] = run;
    runs->count = first + 1 + later;
}

static void free_lists(struct map *lists)
{
    map_for_each(entry, lists) {
        run_list *runs = entry->value.pointer;

        array_finish(runs);
        free(runs);
    }
    map_finish(lists);
}

void holes_see(struct holes *holes, const struct hole_channel *channel, uint32_t side,
               uint32_t number)
{
    struct side key = {*channel, side};

    if (holes->sides.count >= SIDES_MAX && !map_get(&holes->sides, &key, sizeof(key)).pointer)
        holes->overflowed = true;
    else if (number)
        add_run(&holes->sides, &key, sizeof(key), (struct run){number, (uint64_t)number + 1});
}

void holes_settle(struct holes *holes)
{
    map_for_each(entry, &holes->sides) {
        const struct side *side = map_entry_key(entry);
        const run_list *runs = entry->value.pointer;
        uint64_t expected = 1;

        array_for_each(run, runs) {
            if (run->first > expected)
                add_run(&holes->channels, &side->channel, sizeof(side->channel),
                        (struct run){expected, run->first});
            expected = run->end;
        }
    }
    free_lists(&holes->sides);
}

bool holes_contain(const struct holes *holes, const struct hole_channel *channel, uint32_t number)
{
    if (holes->channels.count == 0)
        return false;

    const run_list *runs = map_get(&holes->channels, channel, sizeof(*channel)).pointer;
    size_t index = runs ? find_run(runs, number) : 0;
    return runs && index < runs->count && runs->items[index].first <= number;
}

void holes_finish(struct holes *holes)
{
    free_lists(&holes->sides);
    free_lists(&holes->channels);
}
