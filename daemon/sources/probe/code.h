/* Finds the instructions by which a function is left. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "shared/util/array.h"

struct code_exit {
    enum code_exit_kind {
        CODE_RETURN,
        CODE_JUMP,
        CODE_BRANCH,       /* A jump that may not be taken. */
        CODE_JUMP_BY_SLOT, /* The target is where the destination is stored. */
    } kind;
    uint64_t address;
    uint64_t next; /* The instruction behind it. */
    uint64_t target;
};

typedef ARRAY(struct code_exit) code_exit_list;

/* Why this build cannot decode, or null. */
extern const char *const code_absence;

/* How far behind its start a function is best probed. */
size_t code_entry_offset(const uint8_t *code, size_t size);

/*
 * Lists the returns, and the jumps that lead outside or to the entry. Returns false unless all
 * bytes are surely instructions: a probe anywhere else would change what the job does.
 */
bool code_find_exits(const uint8_t *code, size_t size, uint64_t address, code_exit_list *exits);
