/* What the agent's core offers a GPU module. As in module.h, all keep errno and suit any thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "shared/segment/gpu.h"

/* Tells the daemon that launches will be reported late. Returns false if no daemon was named. */
bool perfd_module_gpu_start(void);

bool perfd_module_gpu_is_paused(void);
bool perfd_module_gpu_is_lossless(void);

uint32_t perfd_module_gpu_name(const char *text);

/*
 * Puts a record on this thread's ring, during a pause too. Returns -EAGAIN if there is no room yet,
 * or -EPIPE if there never will be; the caller counts what it gives up on. Some room is kept for
 * GPU_STATE and GPU_DROPPED.
 */
int perfd_module_gpu_send(const struct gpu_record *record);

/* Costs a connection, so it is for whoever has waited a while. */
bool perfd_module_gpu_daemon_lives(void);

/* Sends the return addresses that `collect` finds, if the ring has room to spare. */
void perfd_module_gpu_callers(int (*collect)(void **addresses, int capacity));
