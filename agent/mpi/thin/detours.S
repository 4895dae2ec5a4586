/* Where an injected layer leads the job's MPI calls, on x86-64. They have no names. */
#include <cet.h>

#include "agent/mpi/thin/detours.h"

.macro detour index
    .balign DETOUR_BYTES
    _CET_ENDBR
    mov detours_switch(%rip), %r11
    mov (%r11), %r11
    cmp detours_followed(%rip), %r11
    jne 1f
    jmp *detours_targets + 8 * \index(%rip)
1:  mov $\index, %r11d
    jmp ask_route
.endm

    .text
    .globl detours
    .hidden detours
    .type detours, %function
    .balign DETOUR_BYTES
detours:
    .cfi_startproc
#define DETOUR(index, name) detour index;
CALL_LIST(DETOUR)
    .cfi_endproc
    .size detours, . - detours

    .section .note.GNU-stack, "", %progbits
