/* Spells sets of ranks, such as "0-2,5". */
#pragma once

#include "shared/util/quantity.h"

/* Ranks must come in rising order; repeats and negative ones are left out. */
void rank_text_add(rank_list *list, int32_t rank);

/* Returns allocated text, which is empty for an empty list. */
char *rank_text_spell(const rank_list *list);
