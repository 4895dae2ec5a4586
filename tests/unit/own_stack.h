/* Takes a sample of the calling thread, as the kernel would. */
#pragma once

#include <signal.h>
#include <ucontext.h>

#include "daemon/unwind/processor.h"
#include "daemon/unwind/unwind.h"
#include "shared/util/macros.h"

struct own_stack {
    struct unwind_input input;
    uint8_t bytes[128 * KIB];
};

/* The sample lies in this function, and holds the stack up to `top`. */
__attribute__((noinline, no_sanitize("address"), unused)) static void
own_stack_take(struct own_stack *sample, const void *top)
{
    struct {
#if defined(__aarch64__)
        siginfo_t information;
#endif
        ucontext_t context;
    } signal_frame = {0};

    getcontext(&signal_frame.context);
    for (unsigned number = 0; number <= processor.program_counter; number++) {
        sample->input.registers.values[number] =
            *(const uint64_t *)((const char *)&signal_frame + processor_signal_slot(number));
    }

    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the register holds a pointer. */
    const volatile uint8_t *stack = (const uint8_t *)unwind_stack_pointer(&sample->input.registers);
    size_t size = MIN((uintptr_t)top - (uintptr_t)stack, sizeof(sample->bytes));
    /* memcpy() would have the sanitizer object to reading across frames. */
    for (size_t index = 0; index < size; index++)
        sample->bytes[index] = stack[index];
    sample->input.stack = sample->bytes;
    sample->input.stack_size = size;
}
