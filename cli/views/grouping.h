/* Sorts measures into a view's rows: selects them, splits them, and spreads them over ranks. */
#pragma once

#include "cli/profile/numbers.h"
#include "cli/views/view.h"

/* What --by tells apart. A part that is not asked for, or not known, is -1. */
struct split {
    int32_t host;
    int32_t rank;
    int32_t process; /* An index. */
    int32_t thread;
    int32_t region; /* A name. */
    int32_t interval;
};

#define SPLIT_NONE ((struct split){-1, -1, -1, -1, -1, -1})

/* How a row's time divides among ranks. */
struct spread {
    uint32_t count; /* Of ranks before the current one. */
    int32_t rank;   /* The one being added up, or -1. */
    int32_t fastest;
    int32_t slowest;
    int32_t first_absent; /* The first rank with no time at all, or -1. */
    uint64_t rank_ns;
    uint64_t min_ns;
    uint64_t max_ns;
    uint64_t sum_ns;
};

/* A row. A view keeps its own sums in an array with the same indexes. */
struct group {
    struct split split;
    uint32_t split_id;
    uint64_t subject; /* What the view says that the row is about. */
    uint64_t order;   /* Within a split, rows go from the smallest. */
    struct spread spread;
    bool estimated; /* The spread is. */
};

struct grouping {
    const struct profile *profile;
    const struct query *query;
    ARRAY(struct group) groups;
    struct map splits;
    struct split last_split;
    uint64_t last_split_id;
    ARRAY(uint64_t) wholes_ns; /* By split id. */
    struct map indexes;
    bool *inside;        /* By path: whether the query selects it. Null selects all. */
    number_list *scopes; /* The selected ranks: of the job, or under --by host of each host. */
    size_t scope_count;
    size_t rank_count; /* In all scopes. */
};

void grouping_init(struct grouping *grouping, const struct profile *profile,
                   const struct query *query);
void grouping_finish(struct grouping *grouping);

bool grouping_selects_path(const struct grouping *grouping, uint32_t path);
bool grouping_selects(const struct grouping *grouping, const struct origin *origin);

/* `around` is the path whose innermost name --by region shows. */
struct split grouping_split(const struct grouping *grouping, const struct origin *origin,
                            uint32_t around);

/* Returns the group's index, after adding it if it is new. */
size_t grouping_find(struct grouping *grouping, struct split split, uint64_t subject);

/* Adds to the spread of a group. Calls for one group must come in order of rank. */
void grouping_spread(struct grouping *grouping, size_t group, int32_t rank, uint64_t time_ns);

/* Adds to the time of a group's split, of which grouping_share gives a part as a fraction. */
void grouping_add_to_whole(struct grouping *grouping, size_t group, uint64_t time_ns);
struct cell grouping_share(const struct grouping *grouping, const struct group *group,
                           uint64_t time_ns);

/* The columns and cells of a split. */
void split_add_columns(unsigned options, struct table *table);
void split_add_cells(const struct grouping *grouping, unsigned options, const struct split *split,
                     struct table *table);

struct row_layout {
    const struct column *columns;
    size_t column_count;
    bool has_spread;
    /* Adds the cells for those columns. */
    void (*add_cells)(const void *context, const struct group *group, size_t index,
                      struct table *table);
};

/* Writes a row per group, in order: the split, the view's own cells, and the spread. */
void grouping_write(struct grouping *grouping, const struct row_layout *layout, const void *context,
                    struct table *table);

/* For the order of a group: the larger the amount, the earlier. */
static inline uint64_t largest_first(uint64_t amount)
{
    return UINT64_MAX - amount;
}
