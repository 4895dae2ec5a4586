/* Finds in the timeline what one host did before another. It works however wrong the clocks are. */
#pragma once

#include "cli/analysis/links.h"

void crossings_gather(struct profile *profile, struct links *links);
