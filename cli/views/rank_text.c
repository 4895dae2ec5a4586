/* Spells sets of ranks. */
#include "cli/views/rank_text.h"

#include <stdio.h>

#include "shared/util/memory.h"

void rank_text_add(rank_list *list, int32_t rank)
{
    struct rank_range *last = list->count ? &list->items[list->count - 1] : NULL;

    if (last && rank >= 0 && rank - 1 <= last->last)
        last->last = MAX(last->last, rank);
    else if (rank >= 0)
        *array_push(list) = (struct rank_range){rank, rank};
}

char *rank_text_spell(const rank_list *list)
{
    char *text = NULL;
    size_t size = 0;
    FILE *stream = memory_check(open_memstream(&text, &size));

    array_for_each(range, list) {
        fprintf(stream, "%s%d", range == list->items ? "" : ",", range->first);
        if (range->last > range->first)
            fprintf(stream, "-%d", range->last);
    }
    fclose(stream);
    return memory_check(text);
}
