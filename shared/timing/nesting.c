/* Arranges a thread's timers as a tree. */
#include "shared/timing/nesting.h"

#include "shared/util/memory.h"

/* A full tree can be exponentially long. Past this, a timer's children are not repeated. */
#define REPEATING_LINES_MAX 1000000

typedef ARRAY(uint32_t) row_list;

struct branch {
    row_list children;
    uint64_t search; /* The last one that came by. */
    bool is_shown;
};

struct nesting {
    struct branch *branches; /* One for each row, and last the root. */
    uint32_t root;
    uint64_t search;
};

static bool reaches(struct nesting *nesting, uint32_t from, uint32_t to)
{
    row_list pending = {0};
    bool found = false;

    nesting->search++;
    array_append(&pending, from);
    while (pending.count && !found) {
        uint32_t row = pending.items[--pending.count];
        struct branch *branch = &nesting->branches[row];

        found = row == to;
        if (branch->search == nesting->search)
            continue;
        branch->search = nesting->search;
        array_for_each(child, &branch->children)
            array_append(&pending, *child);
    }
    array_finish(&pending);
    return found;
}

/* Returns false if that would close a loop. */
static bool adopt(struct nesting *nesting, uint32_t parent, uint32_t child)
{
    if (parent != TIMING_ROOT && reaches(nesting, child, parent))
        return false;
    array_append(&nesting->branches[MIN(parent, nesting->root)].children, child);
    return true;
}

static size_t choose_parent(const struct timing_row *row, enum timing_method method)
{
    size_t chosen = method == TIMING_LAST_PARENT ? row->parents.count - 1 : 0;

    for (size_t i = 1; method == TIMING_MOST_FREQUENT && i < row->parents.count; i++) {
        if (row->parents.items[i].count > row->parents.items[chosen].count)
            chosen = i;
    }
    return chosen;
}

static void place(struct nesting *nesting, const struct timing_row *row, uint32_t index,
                  enum timing_method method)
{
    bool is_placed = row->parents.count && method != TIMING_FULL_TREE &&
                     adopt(nesting, row->parents.items[choose_parent(row, method)].row, index);

    array_for_each(parent, &row->parents) {
        if (!is_placed || method == TIMING_FULL_TREE)
            is_placed |= adopt(nesting, parent->row, index);
    }
    if (!is_placed)
        adopt(nesting, TIMING_ROOT, index);
}

static void push_children(const struct branch *branch, uint32_t depth, timing_line_list *pending)
{
    for (size_t i = branch->children.count; i-- > 0;)
        array_append(pending, ((struct timing_line){branch->children.items[i], depth}));
}

void timing_nest(const struct timing_thread *thread, enum timing_method method,
                 timing_line_list *lines)
{
    uint32_t count = (uint32_t)thread->rows.count;
    struct nesting nesting = {memory_new(count + 1, sizeof(struct branch)), count, 0};
    timing_line_list pending = {0};

    for (uint32_t index = 0; index < count; index++)
        place(&nesting, &thread->rows.items[index], index, method);
    push_children(&nesting.branches[nesting.root], 0, &pending);
    while (pending.count) {
        struct timing_line line = pending.items[--pending.count];
        struct branch *branch = &nesting.branches[line.row];

        array_append(lines, line);
        if (!branch->is_shown || lines->count < REPEATING_LINES_MAX)
            push_children(branch, line.depth + 1, &pending);
        branch->is_shown = true;
    }
    for (uint32_t index = 0; index <= count; index++)
        array_finish(&nesting.branches[index].children);
    array_finish(&pending);
    free(nesting.branches);
}
