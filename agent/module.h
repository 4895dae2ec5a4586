/*
 * What the agent's core offers its modules. These symbols are private to one build of perfd.
 * All of them keep errno, and may be called from any thread.
 */
#pragma once

#include <stdint.h>

#define MODULE_NO_RANK (-1)
#define MODULE_NO_TAG (-1)

/* Returns the id of an MPI function's name. The same name gives the same id. */
uint32_t perfd_module_mpi_name(const char *name);

/*
 * Opens a call, which belongs to the wrapper's frame: `frame` is the wrapper's
 * __builtin_frame_address(0), and `call_site` its __builtin_return_address(0).
 */
void perfd_module_enter(uint32_t name, const void *frame, const void *call_site);
void perfd_module_leave(uint32_t name);

/* The next four describe the open call. Ranks are world ranks. */
void perfd_module_send(int32_t peer, int32_t tag, uint64_t communicator, uint64_t bytes);
void perfd_module_receive(int32_t peer, int32_t tag, uint64_t communicator, uint64_t bytes);
void perfd_module_collective(int32_t root, uint64_t communicator, uint64_t sent_bytes,
                             uint64_t received_bytes);
/* Says whom the call is about to block on. It holds until the call is left. */
void perfd_module_await(int32_t peer, int32_t tag, uint64_t communicator);

void perfd_module_set_rank(int32_t rank, int32_t world_size);

/* Adds a row to the job view. */
void perfd_module_fact(const char *key, const char *value);

/* Tells the user, through the report, what a source could not measure and what to do about it. */
void perfd_module_note(const char *source, const char *text);
