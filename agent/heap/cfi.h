/*
 * Reads the call-frame information of loaded code. libgcc's unwinder would give addresses and no
 * rules to keep, and it can call malloc under its own lock.
 */
#pragma once

#include <stdint.h>

/* The CFA, or canonical frame address, is the stack pointer from before the call. */
enum step_kind {
    STEP_UNKNOWN,
    STEP_OUTERMOST,
    STEP_FROM_STACK_POINTER,
    STEP_FROM_FRAME_POINTER,
    STEP_REALIGNED, /* The CFA is stored at that offset from the frame pointer. */
};

/* How to get from a frame to its caller's. */
struct step {
    enum step_kind kind;
    int32_t cfa_offset;
    int32_t return_offset; /* From the CFA to the return address. */
    int32_t frame_offset;  /* The same for the caller's frame pointer; 0 if it is unchanged. */
};

/* `header` is the object's .eh_frame_hdr. */
struct step cfi_find_step(const uint8_t *header, uintptr_t address);
