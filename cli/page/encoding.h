/* A page's tables as one JSON value, cut to a size that can be mailed. */
#pragma once

#include <stdio.h>

#include "cli/page/contents.h"

/* What it writes is safe inside a script element. assets/report.js reads it. */
void page_encode(const struct page_contents *contents, FILE *stream);
