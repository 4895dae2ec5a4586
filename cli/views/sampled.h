/* Adds samples up the tree of stacks, for the views of sampled code. */
#pragma once

#include "cli/views/grouping.h"

#define SAMPLED_WHEN_EMPTY \
    "The job used too little CPU time for a sample, or --view sources says why none was taken."

struct sampled_sum {
    uint64_t samples; /* Taken in the node itself. */
    uint64_t self_ns;
    uint64_t total_ns;
};

/* Part of a node's time. A node is visited again for other ranks and splits, in order of rank. */
struct sampled_node {
    uint32_t node;
    int32_t rank;
    struct split split;
    struct sampled_sum sum;
};

/* Kernel time that was accounted and not sampled may have been spent inside MPI or outside. */
bool sampled_may_be_mpi(const struct profile *profile, const struct sample *sample);

/* The launcher's samples are never selected. */
bool sampled_selects(const struct grouping *grouping, const struct sample *sample);

/* The function whose own time a sample is. It may be an inlined one. */
struct frame sampled_frame(const struct grouping *grouping, const struct sample *sample);

void sampled_walk(const struct grouping *grouping,
                  void (*visit)(void *context, const struct sampled_node *node), void *context);
