/* GPTL's timers, as they were recorded. */
#pragma once

#include "cli/profile/profile.h"

/* Leaves out those that GPTL has dropped. */
void timers_link(struct profile *profile, struct file *file, const struct rows *rows);
