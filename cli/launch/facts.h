/* What the job view says about how the job was started. */
#pragma once

#include "shared/util/text.h"

/* Appends KEY=VALUE entries, and cuts all of the list's to a size that fits a frame. */
void facts_gather(text_list *facts, char *const *command);
