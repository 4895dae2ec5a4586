/* A node is paused while all its processes are, or all with an agent if there are any. */
#pragma once

#include "daemon/job/pauses.h"

struct recorder;

/* All zeros is an empty one. */
struct node_pauses {
    pause_span_list spans;
    uint64_t followed_ns; /* How far they are known. */
};

/* Brings them up to the horizon, and returns them. */
const pause_span_list *node_pauses_follow(struct recorder *recorder);
