/* Rules for the frames of JIT code, which has no call-frame information. RULE_NONE cuts a stack. */
#pragma once

#include "daemon/jit/label.h"
#include "daemon/symbols/address_space.h"
#include "daemon/unwind/frame.h"

/* Through one of the trampolines by which CPython calls its interpreter. */
struct rule jit_trampoline_rule(const struct frame *frame);

/* Through code that keeps frame pointers. It forgets the registers that such code may change. */
struct rule jit_linked_rule(struct frame *frame, const struct address_space *space, pid_t pid,
                            enum runtime runtime);
