/* How to get from the frame at one address to its caller's. */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>
#include <stdint.h>

#define RULE_SAVED_MAX 12

enum rule_kind {
    RULE_NONE,        /* Nothing is known about this code. */
    RULE_NOT_CALLER,  /* No call returns here, so the address did not come from one. */
    RULE_OUTERMOST,   /* The entry of a program or a thread. */
    RULE_COROUTINE,   /* Where a coroutine returns to, though it was not called from there. */
    RULE_SIGNAL,      /* Where a handler returns to, with the kernel's frame on the stack. */
    RULE_OFFSETS,     /* Nearly all code: the fields of the rule say it all. */
    RULE_EXPRESSIONS, /* The rest, for which libdw's `row` is evaluated. */
};

/* The CFA, or canonical frame address, is the stack pointer from before the call. */
struct rule {
    uint8_t kind;
    uint8_t cfa_register;
    uint8_t saved_count;
    int32_t cfa_offset;
    uint8_t saved_registers[RULE_SAVED_MAX];
    int16_t saved_offsets[RULE_SAVED_MAX]; /* From the CFA. */
    Dwarf_Frame *row;
};

/* Returns false if the rule has no room for it. */
static inline bool rule_add_saved(struct rule *rule, unsigned number, int64_t offset)
{
    if (rule->saved_count == RULE_SAVED_MAX || offset < INT16_MIN || offset >= 0)
        return false;
    rule->saved_registers[rule->saved_count] = (uint8_t)number;
    rule->saved_offsets[rule->saved_count++] = (int16_t)offset;
    return true;
}
