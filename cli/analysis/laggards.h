/* The ranks that make others wait more than their peers do, by the code that delays them. */
#pragma once

#include "cli/analysis/analysis.h"
#include "cli/profile/numbers.h"

struct laggards {
    uint32_t place;
    number_list ranks; /* In order. */
    int32_t worst_rank;
    uint64_t worst_ns;
    uint64_t wait_ns; /* That they cause beyond what the others do, summed over the waiters. */
};

typedef ARRAY(struct laggards) laggards_list;

void laggards_find(const struct analysis *analysis, size_t rank_count, laggards_list *list);
void laggards_finish(laggards_list *list);
