/* The messages view: who sent what to whom. */
#include "cli/views/grouping.h"

struct pair {
    int32_t sender;
    int32_t receiver;
    uint64_t messages;
    uint64_t bytes;
};

struct messages {
    struct grouping grouping;
    ARRAY(struct pair) rows;
};

static const struct column columns[] = {
    {"sender", COLUMN_ID, 0},
    {"receiver", COLUMN_ID, 0},
    {"messages", COLUMN_COUNT, 0},
    {"bytes", COLUMN_BYTES, COLUMN_WEIGHT},
};

static bool mpi_was_recorded(const struct profile *profile, int32_t number)
{
    const struct rank *rank = profile_find_rank(profile, number);

    return rank && profile->processes.items[rank->process].uses_mpi;
}

static void add_traffic(struct messages *messages, const struct traffic *traffic)
{
    struct grouping *grouping = &messages->grouping;
    const struct profile *profile = grouping->profile;
    const struct origin *origin = &traffic->origin;
    int32_t rank = profile_process_of(profile, origin->thread)->rank;
    bool sent = traffic->kind == PERFD__V1__TRAFFIC_TOTAL__KIND__SENT;
    bool stands_in = traffic->kind == PERFD__V1__TRAFFIC_TOTAL__KIND__RECEIVED &&
                     traffic->peer >= 0 && !mpi_was_recorded(profile, traffic->peer);

    if (!(sent || stands_in) || !grouping_selects_path(grouping, origin->path) ||
        !(query_selects_rank(grouping->query, rank) ||
          query_selects_rank(grouping->query, traffic->peer)))
        return;

    uint32_t around = profile_path_is_mpi(profile, origin->path)
                          ? profile->paths.nodes.items[origin->path].parent
                          : origin->path;
    struct split split = grouping_split(grouping, origin, around);
    int32_t sender = sent ? rank : traffic->peer;
    int32_t receiver = sent ? traffic->peer : rank;
    /* A split is about the sender, of which a receiver knows the rank alone. */
    if (stands_in) {
        split.host = split.process = split.thread = split.region = -1;
        split.rank = grouping->query->options & BY_RANK ? sender : -1;
    }

    size_t index =
        grouping_find(grouping, split, (uint64_t)(uint32_t)sender << 32 | (uint32_t)receiver);
    struct pair *pair = array_at(&messages->rows, index);
    *pair = (struct pair){sender, receiver, pair->messages + traffic->count,
                          pair->bytes + traffic->bytes};
}

static void add_cells(const void *context, const struct group *group UNUSED, size_t index,
                      struct table *table)
{
    const struct pair *pair = &((const struct messages *)context)->rows.items[index];

    table_add(table, cell_id(pair->sender), cell_id(pair->receiver), cell_count(pair->messages),
              cell_count(pair->bytes));
}

static void fill(const struct profile *profile, const struct query *query, struct table *table)
{
    static const struct row_layout layout = {columns, LENGTH(columns), false, add_cells};
    struct messages messages = {0};

    grouping_init(&messages.grouping, profile, query);
    array_for_each(traffic, &profile->measures.traffic)
        add_traffic(&messages, traffic);
    grouping_write(&messages.grouping, &layout, &messages, table);
    grouping_finish(&messages.grouping);
    array_finish(&messages.rows);
}

const struct view messages_view = {
    .name = "messages",
    .description = "point-to-point messages between ranks",
    .options = SPLIT_AND_SELECT,
    .when_empty = "No rank sent to another one directly; --view mpi also has the collectives.",
    .replays = REPLAYS_EVENTS,
    .fill = fill,
};
