/* Names addresses on a thread of its own, so that reading symbol tables never stalls draining. */
#pragma once

#include <stdbool.h>

#include "daemon/symbols/address_space.h"
#include "daemon/symbols/description.h"

struct namer;

struct code_name {
    uint32_t ticket;
    const char *function;     /* Demangled and with no argument list; null if unknown. */
    uint64_t function_offset; /* Where the function starts in the file; 0 if unknown. */
    const char *file;         /* Null if unknown. */
    uint32_t line;
    inlined_frame_list inlined;
};

struct namer *namer_create(void);
/* Call it before destroying the binaries. */
void namer_destroy(struct namer *namer);

/* Queues a request. The thread sees it after the next namer_collect() or namer_wait(). */
void namer_request(struct namer *namer, uint32_t ticket, struct code_location location);

/* Passes the answers that are ready to `take`, without waiting. Their strings last for the call. */
void namer_collect(struct namer *namer, void (*take)(void *context, const struct code_name *name),
                   void *context);

/* Returns whether every request was answered in time. */
bool namer_wait(struct namer *namer, uint64_t timeout_ns);
