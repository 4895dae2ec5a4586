/*
 * The MPI functions that the job sees. Each jumps to its entry in route_targets, or where
 * route_call() says while that is null. Arguments, the stack and the return address stay as they
 * are, so this works for any MPI's types.
 */
#include "agent/mpi/call_list.h"

    .text

#if defined(__x86_64__)

#include <cet.h>

.macro jump index
    _CET_ENDBR
    mov route_targets + 8 * \index(%rip), %r11
    test %r11, %r11
    jz 1f
    jmp *%r11
1:  mov $\index, %r11d
    jmp ask_route
.endm

#elif defined(__aarch64__)

.macro jump index
    hint 34 /* bti c */
    adrp x16, route_targets + 8 * \index
    add x16, x16, :lo12:route_targets + 8 * \index
    ldar x16, [x16] /* Pairs with the release in publish(). */
    cbz x16, 1f
    br x16
1:  mov w17, \index
    b ask_route
.endm

#else
#error "perfd runs on x86-64 and aarch64"
#endif

.macro function index, name
    .globl \name
    .type \name, %function
    .balign 16
\name:
    .cfi_startproc
    jump \index
    .cfi_endproc
    .size \name, . - \name
.endm

#define FUNCTION(index, name) function index, name;
JUMP_LIST(FUNCTION)

    .section .note.GNU-stack, "", %progbits
