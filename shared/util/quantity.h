/* Numbers, sizes, times and lists of ranks, as people type them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "shared/util/array.h"
#include "shared/util/error.h"

struct rank_range {
    int32_t first;
    int32_t last;
};

/* An empty list stands for all ranks. */
typedef ARRAY(struct rank_range) rank_list;

/* The errors quote the text and show the expected form; the caller adds whose value it was. */

int quantity_parse_count(const char *text, uint64_t *count, struct error *error);

/* "4096", "4M", "4 MiB", "1.5gb". All units are powers of 1024. */
int quantity_parse_size(const char *text, uint64_t *bytes, struct error *error);

/* "2" (seconds), "1.5s", "200 ms", "5m", "1h". */
int quantity_parse_time(const char *text, uint64_t *time_ns, struct error *error);

/* "0,4-7". Appends to the list. */
int rank_list_parse(const char *text, rank_list *list, struct error *error);
bool rank_list_contains(const rank_list *list, int32_t rank);
