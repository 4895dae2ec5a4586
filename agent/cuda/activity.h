/* Turns CUPTI's records into the daemon's, and sends them. It is for one thread. */
#pragma once

#include "agent/cuda/pool.h"

void activity_send(const struct pool_buffer *buffer);
