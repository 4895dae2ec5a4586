/* A report as one HTML file, which needs no other file and no network. */
#pragma once

#include <stdio.h>

#include "cli/page/contents.h"

/* Reads the timeline, if the contents want one, and shows its progress. */
void page_write(const struct page_contents *contents, struct profile *profile,
                const struct query *query, FILE *stream);
