/* Applies a rule. */
#pragma once

#include "daemon/unwind/frame.h"

/* Turns a frame into its caller's. After a failure the frame is of no use. */
bool step_to_caller(struct frame *frame, const struct rule *rule);
