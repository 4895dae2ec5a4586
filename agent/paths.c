/* A thread's tree of call paths. */
#include "agent/paths.h"

#include "agent/names.h"
#include "agent/process.h"
#include "shared/util/hash.h"

_Static_assert(SEGMENT_NODES_MAX <= RING_SUBJECT_MAX, "a node fits in a record and in the index");

AGENT_RARE static uint32_t add_node(struct thread *thread, uint32_t parent, uint32_t name)
{
    uint32_t node = thread->node_count++;
    bool careful = process.is_careful || names_is_captured(name);

    thread->nodes[node] = (struct node){
        .mode = careful ? MODE_CAREFUL : MODE_LISTED,
        .parent = parent,
        .name = name,
        .depth = node < TALLY_FIRST_FREE ? 0 : thread->nodes[parent].depth + 1,
    };
    thread_tally(thread, node)->parent = parent;
    thread_tally(thread, node)->name = name;
    /* Pairs with the daemon's acquire of the count: it must see the node first. */
    atomic_store_explicit(&thread->slot->node_count, thread->node_count, memory_order_release);
    return node;
}

AGENT_RARE void paths_init(struct thread *thread)
{
    add_node(thread, TALLY_ROOT, NAME_NULL);
    add_node(thread, TALLY_ROOT, NAME_NO_PATH);
    add_node(thread, TALLY_ROOT, NAME_SWITCHED);
    add_node(thread, TALLY_NO_PATH, NAME_OTHER);
}

/* Returns TALLY_ROOT if the node is new and the tree already has `limit` of them. */
static uint32_t find_or_add(struct thread *thread, uint32_t parent, uint32_t name, uint32_t limit)
{
    uint32_t mask = 2 * process.segment.geometry.nodes - 1;

    /* Siblings lie close together, so that a small tree touches few pages of the index. */
    for (uint64_t probe = hash_mix(parent, name / 16) + name, step = 1;; probe += step++) {
        uint16_t *entry = &thread->node_index[probe & mask];

        if (!*entry && thread->node_count < limit)
            *entry = (uint16_t)add_node(thread, parent, name);
        if (!*entry ||
            (thread->nodes[*entry].parent == parent && thread->nodes[*entry].name == name))
            return *entry;
    }
}

uint32_t paths_child(struct thread *thread, uint32_t parent, uint32_t name)
{
    uint32_t capacity = process.segment.geometry.nodes;
    uint32_t node = TALLY_ROOT;

    /* The last quarter of the nodes is kept for counting by name. */
    if (!paths_is_by_name(thread, parent) && thread->nodes[parent].depth < THREAD_PATH_DEPTH_MAX)
        node = find_or_add(thread, parent, name, capacity / 4 * 3);
    if (node == TALLY_ROOT && name != NAME_OTHER)
        node = find_or_add(thread, TALLY_NO_PATH, name, capacity);
    return node == TALLY_ROOT ? TALLY_OTHER : node;
}
