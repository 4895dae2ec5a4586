/* Sorts paths from their ends, so that each lies next to those that it is most like. */
#include "cli/render/lookalikes.h"

#include <string.h>

#include "cli/render/words.h"
#include "shared/util/memory.h"

/* Steps outward over the names that two paths share. */
static void skip_shared(const struct table_path **one, const struct table_path **other)
{
    while (*one && *other && strcmp((*one)->name, (*other)->name) == 0) {
        *one = (*one)->parent;
        *other = (*other)->parent;
    }
}

static int compare_ends(const void *left, const void *right)
{
    const struct spelled_path *a = *(struct spelled_path *const *)left;
    const struct spelled_path *b = *(struct spelled_path *const *)right;
    const struct table_path *one = a->path;
    const struct table_path *other = b->path;

    skip_shared(&one, &other);
    return strcmp(a->text, b->text) ?: strcmp(one ? one->name : "", other ? other->name : "");
}

/* Returns the innermost name in which a path differs from a lookalike, or null. */
static const struct table_path *find_fork(const struct spelled_path *own,
                                          const struct spelled_path *neighbour)
{
    const struct table_path *one = own->path;
    const struct table_path *other = neighbour->path;

    skip_shared(&one, &other);
    return strcmp(own->text, neighbour->text) == 0 && one != own->path ? one : NULL;
}

void lookalikes_respell(struct spelled_path *paths, size_t count, size_t width)
{
    struct spelled_path **sorted = memory_new(count, sizeof(struct spelled_path *));
    const struct table_path **forks = memory_new(count, sizeof(struct table_path *));

    for (size_t i = 0; i < count; i++)
        sorted[i] = &paths[i];
    qsort((void *)sorted, count, sizeof(struct spelled_path *), compare_ends);
    /* Several rows may have the same path. */
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && compare_ends((void *)&sorted[first], (void *)&sorted[end]) == 0)
            end++;
        for (size_t i = first; i < end; i++) {
            const struct table_path *before =
                first ? find_fork(sorted[i], sorted[first - 1]) : NULL;
            const struct table_path *after = end < count ? find_fork(sorted[i], sorted[end]) : NULL;

            forks[i] = before && (!after || before->depth < after->depth) ? before : after;
        }
    }
    for (size_t i = 0; i < count; i++) {
        if (forks[i]) {
            free(sorted[i]->text);
            sorted[i]->text = words_path_through(sorted[i]->path, forks[i], width);
        }
    }
    free((void *)forks);
    free((void *)sorted);
}
