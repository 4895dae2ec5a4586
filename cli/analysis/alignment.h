/* Refines the hosts' clocks by the rule that no message arrives before it was sent. */
#pragma once

#include "cli/profile/profile.h"

/*
 * Call it before reading the timeline. It moves every point in time of the profile, and from then
 * on file_time_ns() gives refined times. It takes a pass over the timeline, unless there is only
 * one clock or it has been called before.
 */
void alignment_refine(struct profile *profile);
