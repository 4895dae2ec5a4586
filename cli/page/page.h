/* A report as one HTML file, which needs no other file and no network. */
#pragma once

#include <stdio.h>

#include "cli/page/contents.h"

void page_write(const struct page_contents *contents, FILE *stream);
