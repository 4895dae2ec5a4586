/*
 * What the agent's core offers its modules. These symbols are private to one build of perfd.
 * All of them keep errno, and may be called from any thread.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "shared/segment/tally.h"

#define MODULE_NO_RANK (-1)

/* Returns the id of an MPI function's name. The same name gives the same id. */
uint32_t perfd_module_mpi_name(const char *name);
/* The other way round. */
const char *perfd_module_name_text(uint32_t name);

/*
 * Opens a call, which belongs to the wrapper's frame: `frame` is the wrapper's
 * __builtin_frame_address(0), and `call_site` its __builtin_return_address(0).
 */
void perfd_module_enter(uint32_t name, const void *frame, const void *call_site);
void perfd_module_leave(uint32_t name);

/* Leaves a poll. Returns whether perfd_module_end_polls() is due before a call that is none. */
bool perfd_module_leave_poll(uint32_t name);
void perfd_module_end_polls(void);

/* perfd.v1.EventChunk.Record explains these fields and records. Ranks are world ranks. */
struct module_message {
    int32_t peer;
    int32_t tag;
    uint64_t communicator;
    uint64_t bytes;
    uint32_t number;
    uint32_t ticket;
};

struct module_collective {
    int32_t root;
    int32_t size;
    uint64_t communicator;
    uint64_t sent_bytes;
    uint64_t received_bytes;
    uint32_t number;
    uint32_t ticket;
};

/* From here to perfd_module_await(), they describe the open call. */
void perfd_module_send(const struct module_message *message);
void perfd_module_receive(const struct module_message *message);
void perfd_module_probe(const struct module_message *message);
void perfd_module_collective(const struct module_collective *collective);
void perfd_module_neighbour(int32_t peer);
void perfd_module_communicator(uint64_t id, uint64_t parent, int32_t rank, uint32_t side);
void perfd_module_window(uint64_t id, int32_t peer, bool is_exclusive);
void perfd_module_post(uint32_t ticket);
void perfd_module_done(uint32_t ticket);
void perfd_module_number(uint32_t ticket, uint32_t number);
/* Returns where to say whom the call is about to block on, from `kind` on; or null. */
struct tally_wait *perfd_module_await(void);

void perfd_module_set_rank(int32_t rank, int32_t world_size);

/* Marks the segment as injected. Returns the state of its struct injection, or null. */
const _Atomic uint64_t *perfd_module_inject(bool brought_agent);

/* Adds a row to the job view. */
void perfd_module_fact(const char *key, const char *value);

/* Tells the user, through the report, what a source could not measure and what to do about it. */
void perfd_module_note(const char *source, const char *text);
