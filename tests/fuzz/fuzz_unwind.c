/*
 * Unwinds arbitrary registers and stacks over the binaries of this process. An input is a run of
 * words: first the registers, then the stack.
 */
#include <string.h>
#include <unistd.h>

#include "daemon/unwind/processor.h"
#include "daemon/unwind/unwind.h"
#include "shared/util/macros.h"
#include "shared/util/memory.h"

#define STACK_ADDRESS UINT64_C(0x7f0000000000)
#define CALL_SEARCH_SIZE 256

static struct binary_set *binaries;
static struct address_space space;
static struct unwinder *unwinder;

int LLVMFuzzerInitialize(int *count UNUSED, char ***arguments UNUSED)
{
    binaries = binary_set_create();
    unwinder = unwinder_create();
    if (address_space_read(&space, binaries, getpid()) < 0)
        abort();
    /* The vsyscall page may be executable and yet not readable. */
    if (strcmp(binary_path(space.mappings.items[space.mappings.count - 1].binary), "[vsyscall]") ==
        0)
        space.mappings.count--;
    return 0;
}

static uint64_t code_address(uint64_t word, bool as_return)
{
    const struct mapping *mapping = &space.mappings.items[(word & 0xff) % space.mappings.count];
    uint64_t margin = UINT64_C(2) * CALL_SEARCH_SIZE;
    uint64_t address = mapping->start + CALL_SEARCH_SIZE / 2 +
                       (word >> 8) % (mapping->end - mapping->start - margin);

    for (size_t step = 0; as_return && step < CALL_SEARCH_SIZE; step++, address++) {
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): it is code of this process. */
        if (processor_classify_return((const uint8_t *)address) != RULE_NOT_CALLER)
            break;
    }
    return address;
}

/* Random words would never point anywhere, so their two low bits choose what they point at. */
static uint64_t interpret(uint64_t word)
{
    switch (word & 3) {
    case 0:
        return code_address(word >> 2, true);
    case 1:
        return code_address(word >> 2, false);
    case 2:
        return STACK_ADDRESS + (word >> 2) % (4 * KIB);
    default:
        return word;
    }
}

static uint64_t word_at(const uint8_t *data, size_t size, size_t index)
{
    uint64_t word = 0;

    for (size_t byte = 0; size && byte < sizeof(word); byte++)
        word |= (uint64_t)data[(index * sizeof(word) + byte) % size] << 8 * byte;
    return word;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct unwind_result result;
    /* A short input repeats, and so makes a whole sample. */
    size_t stack_size = MIN(size * 16, 4 * KIB) + size % 8;
    uint8_t *stack = memory_new(MAX(stack_size, 1), 1);
    struct unwind_input input = {.stack = stack, .stack_size = stack_size};

    for (size_t index = 0; index < UNWIND_REGISTERS_MAX; index++)
        input.registers.values[index] = interpret(word_at(data, size, index));
    if (size % 4)
        input.registers.values[processor.stack_pointer] = STACK_ADDRESS;
    for (size_t index = 0; index < stack_size / sizeof(uint64_t); index++) {
        uint64_t word = interpret(word_at(data, size, UNWIND_REGISTERS_MAX + index));

        memcpy(stack + index * sizeof(word), &word, sizeof(word));
    }

    unwind(unwinder, &space, &input, &result);
    if (result.count < 1 || result.count > UNWIND_DEPTH_MAX)
        abort();
    for (size_t index = 0; index + 1 < result.count; index++) {
        if (!result.frames[index].binary)
            abort();
    }
    free(stack);
    return 0;
}
