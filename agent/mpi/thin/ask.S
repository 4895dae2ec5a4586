/*
 * Asks route_call() where a call is to go, and jumps there with its arguments as they were. The
 * call's index comes in r11, or in w17.
 */
    .text
    .globl ask_route
    .hidden ask_route

#if defined(__x86_64__)

#include <cet.h>

/* A variadic call passes its number of vector arguments in rax. */
    .type ask_route, %function
ask_route:
    .cfi_startproc
    .irp name, rdi, rsi, rdx, rcx, r8, r9, rax
    push %\name
    .cfi_adjust_cfa_offset 8
    .endr
    sub $128, %rsp
    .cfi_adjust_cfa_offset 128
    .irp number, 0, 1, 2, 3, 4, 5, 6, 7
    movups %xmm\number, 16 * \number(%rsp)
    .endr

    mov %r11d, %edi
    mov 128 + 7 * 8(%rsp), %rsi
    call route_call
    mov %rax, %r11

    .irp number, 0, 1, 2, 3, 4, 5, 6, 7
    movups 16 * \number(%rsp), %xmm\number
    .endr
    add $128, %rsp
    .cfi_adjust_cfa_offset -128
    .irp name, rax, r9, r8, rcx, rdx, rsi, rdi
    pop %\name
    .cfi_adjust_cfa_offset -8
    .endr
    jmp *%r11
    .cfi_endproc
    .size ask_route, . - ask_route

#elif defined(__aarch64__)

    .balign 4
    .type ask_route, %function
ask_route:
    .cfi_startproc
    stp x29, x30, [sp, -224]!
    .cfi_def_cfa_offset 224
    .cfi_offset x29, -224
    .cfi_offset x30, -216
    mov x29, sp
    stp x0, x1, [sp, 16]
    stp x2, x3, [sp, 32]
    stp x4, x5, [sp, 48]
    stp x6, x7, [sp, 64]
    str x8, [sp, 80]
    stp q0, q1, [sp, 96]
    stp q2, q3, [sp, 128]
    stp q4, q5, [sp, 160]
    stp q6, q7, [sp, 192]

    mov w0, w17
    mov x1, x30
    bl route_call
    mov x16, x0

    ldp q6, q7, [sp, 192]
    ldp q4, q5, [sp, 160]
    ldp q2, q3, [sp, 128]
    ldp q0, q1, [sp, 96]
    ldr x8, [sp, 80]
    ldp x6, x7, [sp, 64]
    ldp x4, x5, [sp, 48]
    ldp x2, x3, [sp, 32]
    ldp x0, x1, [sp, 16]
    ldp x29, x30, [sp], 224
    .cfi_restore x29
    .cfi_restore x30
    .cfi_def_cfa_offset 0
    br x16
    .cfi_endproc
    .size ask_route, . - ask_route

#endif

    .section .note.GNU-stack, "", %progbits
