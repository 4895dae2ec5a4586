/* Keeps CUPTI's first buffers as files, if PERFD_CUDA_KEEP names a folder: fixtures for tests. */
#pragma once

#include "agent/cuda/pool.h"

void keep_start(void);
void keep_buffer(const struct pool_buffer *buffer);
