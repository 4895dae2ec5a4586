/* Keeps a thread's sums by file. Everything here keeps errno, and works in a signal handler. */
#pragma once

#include "agent/internals.h"
#include "agent/module.h"
#include "shared/segment/io.h"

struct io_amount {
    uint64_t key; /* See io_key(). */
    uint64_t calls;
    uint64_t bytes;
    uint64_t transfers;
};

/* Returns NAME_NULL if the process has no segment. */
uint32_t tally_name(enum name_kind kind, const char *text);

/* Adds to the open path. Returns null if nothing went to one of the thread's sums. */
struct tally_sum *tally_add(const struct io_amount *amount);

/*
 * As perfd_module_enter(), but that a call inside MPI, or with no name, gets no path of its own.
 * Its time then stays with the open call. The result is for the leave.
 */
uint64_t tally_enter(uint32_t name, const void *frame, const void *call_site);
/* Adds the amount, with the call's time. */
void tally_leave(uint32_t name, uint64_t start_ticks, const struct io_amount *amount);
