/* Adds samples up the tree of stacks. Each run of one rank and split costs only what it touches. */
#include "cli/views/sampled.h"

#include <string.h>

#include "shared/util/memory.h"

struct walk {
    const struct tree_node *nodes;
    struct sampled_sum *sums;
    bool *is_touched;
    ARRAY(uint32_t) touched; /* Parents before their children. */
    struct sampled_node run;
    void (*visit)(void *context, const struct sampled_node *node);
    void *context;
};

bool sampled_may_be_mpi(const struct profile *profile, const struct sample *sample)
{
    return sample->samples == 0 &&
           profile->paths.nodes.items[sample->origin.path].name == NAME_UNKNOWN &&
           sample->origin.path != 0 && profile_process_of(profile, sample->origin.thread)->uses_mpi;
}

bool sampled_selects(const struct grouping *grouping, const struct sample *sample)
{
    const struct profile *profile = grouping->profile;

    if (grouping->query->options & OUTSIDE_MPI && sampled_may_be_mpi(profile, sample))
        return false;
    return !profile_is_launcher(profile, profile_process_of(profile, sample->origin.thread)) &&
           grouping_selects(grouping, &sample->origin);
}

struct frame sampled_frame(const struct grouping *grouping, const struct sample *sample)
{
    const struct location *locations = grouping->profile->locations.items;
    struct frame frame = sample->inner;

    while (grouping->query->options & FOLD_LIBRARIES && locations[frame.location].is_of_library &&
           locations[frame.location].outer)
        frame = (struct frame){grouping->profile->stacks.nodes.items[frame.stack].parent,
                               locations[frame.location].outer};
    return frame;
}

static void touch(struct walk *walk, uint32_t leaf)
{
    size_t end = walk->touched.count;

    for (uint32_t node = leaf; node && !walk->is_touched[node]; node = walk->nodes[node].parent)
        end++;
    array_resize(&walk->touched, end);
    for (uint32_t node = leaf; node && !walk->is_touched[node]; node = walk->nodes[node].parent) {
        walk->is_touched[node] = true;
        walk->touched.items[--end] = node;
    }
}

static void end_run(struct walk *walk)
{
    while (walk->touched.count > 0) {
        uint32_t node = walk->touched.items[--walk->touched.count];
        struct sampled_sum *sum = &walk->sums[node];

        sum->total_ns += sum->self_ns;
        walk->sums[walk->nodes[node].parent].total_ns += sum->total_ns;
        walk->run.node = node;
        walk->run.sum = *sum;
        /* "(cut)" is no function, but a sample with no frame at all has nowhere else to go. */
        if (walk->nodes[node].name == NAME_CUT)
            walk->run.sum.total_ns = sum->self_ns;
        if (walk->nodes[node].name != NAME_CUT || sum->self_ns || sum->samples)
            walk->visit(walk->context, &walk->run);
        *sum = (struct sampled_sum){0};
        walk->is_touched[node] = false;
    }
}

void sampled_walk(const struct grouping *grouping,
                  void (*visit)(void *context, const struct sampled_node *node), void *context)
{
    const struct profile *profile = grouping->profile;
    struct walk walk = {
        .nodes = profile->stacks.nodes.items,
        .sums = memory_new(profile->stacks.nodes.count, sizeof(*walk.sums)),
        .is_touched = memory_new(profile->stacks.nodes.count, sizeof(*walk.is_touched)),
        .visit = visit,
        .context = context,
    };

    array_for_each(sample, &profile->measures.samples) {
        if (!sampled_selects(grouping, sample))
            continue;

        int32_t rank = profile_process_of(profile, sample->origin.thread)->rank;
        struct split split = grouping_split(grouping, &sample->origin, sample->origin.path);
        if (rank != walk.run.rank || memcmp(&split, &walk.run.split, sizeof(split)) != 0)
            end_run(&walk);
        walk.run.rank = rank;
        walk.run.split = split;

        uint32_t stack = sampled_frame(grouping, sample).stack;
        touch(&walk, stack);
        walk.sums[stack].samples += sample->samples;
        walk.sums[stack].self_ns += sample->cpu_ns;
    }
    end_run(&walk);
    array_finish(&walk.touched);
    free(walk.is_touched);
    free(walk.sums);
}
