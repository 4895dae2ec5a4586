/* What the job view says about how the job was started. */
#pragma once

#include "shared/util/text.h"

/* Appends KEY=VALUE entries, and cuts all of the list's to fit a frame. `directory` may be null. */
void facts_gather(text_list *facts, char *const *command, char *const *environment,
                  const char *directory);
