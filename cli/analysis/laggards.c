/* Tells lasting imbalance from jitter, which makes every rank late about equally often. */
#include "cli/analysis/laggards.h"

#include "shared/util/memory.h"

static int compare_by_rank(const void *left, const void *right)
{
    const struct rank_time *one = left;
    const struct rank_time *other = right;

    return one->rank != other->rank ? COMPARE(one->rank, other->rank)
                                    : COMPARE(other->time_ns, one->time_ns);
}

/* Keeps of each cause what it exceeds the other ranks' mean at that place by. */
static void find_excess(const struct analysis *analysis, size_t rank_count, rank_time_list *excess)
{
    uint64_t *totals = memory_new(analysis->places.nodes.count, sizeof(*totals));

    array_for_each(cause, &analysis->causes)
        totals[cause->place] += cause->time_ns;
    array_for_each(cause, &analysis->causes) {
        uint64_t usual_ns = (totals[cause->place] - cause->time_ns) / (rank_count - 1);

        if (cause->time_ns > usual_ns)
            *array_push(excess) =
                (struct rank_time){cause->rank, cause->place, cause->time_ns - usual_ns};
    }
    array_sort(excess, compare_by_rank);
    free(totals);
}

static bool lies_within(const struct tree *tree, uint32_t node, uint32_t outer)
{
    while (node > outer)
        node = tree->nodes.items[node].parent;
    return node == outer;
}

/* The innermost place around a rank's largest cause that holds half of all its causes. */
static uint32_t find_main_place(const struct tree *tree, const struct rank_time *causes,
                                size_t count, uint64_t total_ns)
{
    for (uint32_t place = causes[0].place; place; place = tree->nodes.items[place].parent) {
        uint64_t within_ns = 0;

        for (size_t i = 0; i < count; i++)
            within_ns += lies_within(tree, causes[i].place, place) ? causes[i].time_ns : 0;
        if (within_ns >= total_ns / 2)
            return place;
    }
    return causes[0].place;
}

static void add_rank(laggards_list *list, struct map *indexes, struct rank_time laggard)
{
    union map_value *index = map_put(indexes, &laggard.place, sizeof(laggard.place));

    if (!index->number) {
        array_push(list)->place = laggard.place;
        index->number = list->count;
    }

    struct laggards *group = &list->items[index->number - 1];
    array_append(&group->ranks, laggard.rank);
    group->wait_ns += laggard.time_ns;
    if (laggard.time_ns > group->worst_ns) {
        group->worst_ns = laggard.time_ns;
        group->worst_rank = laggard.rank;
    }
}

void laggards_find(const struct analysis *analysis, size_t rank_count, laggards_list *list)
{
    rank_time_list excess = {0};
    struct map indexes = {0};

    if (rank_count > 1)
        find_excess(analysis, rank_count, &excess);
    for (size_t first = 0, end = 0; first < excess.count; first = end) {
        const struct rank_time *causes = &excess.items[first];
        uint64_t total_ns = 0;

        for (; end < excess.count && excess.items[end].rank == causes->rank; end++)
            total_ns += excess.items[end].time_ns;
        add_rank(list, &indexes,
                 (struct rank_time){
                     causes->rank,
                     find_main_place(&analysis->places, causes, end - first, total_ns), total_ns});
    }
    map_finish(&indexes);
    array_finish(&excess);
}

void laggards_finish(laggards_list *list)
{
    array_for_each(group, list)
        array_finish(&group->ranks);
    array_finish(list);
}
