/* Unwinds this program's own stacks, whose return addresses it knows. */
#include <pthread.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "tests/unit/own_stack.h"
#include "tests/unit/unit.h"

#define DEPTH 20

static struct binary_set *binaries;
static struct address_space space;
static struct unwinder *unwinder;

static struct own_stack sample;
static const void *stack_top;
static uint64_t returns[DEPTH]; /* Innermost first. */
static struct unwind_result result;

static int set_up(void **state UNUSED)
{
    binaries = binary_set_create();
    unwinder = unwinder_create();
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel puts this string above all frames. */
    stack_top = (const void *)getauxval(AT_EXECFN);
    return address_space_read(&space, binaries, getpid());
}

static int tear_down(void **state UNUSED)
{
    unwinder_destroy(unwinder);
    address_space_finish(&space);
    binary_set_destroy(binaries);
    return 0;
}

/* NOLINTNEXTLINE(misc-no-recursion): it makes the stack under test. */
__attribute__((noinline)) static void descend(size_t depth)
{
    if (depth <= DEPTH)
        returns[depth - 1] = (uintptr_t)__builtin_return_address(0);
    if (depth > 1)
        descend(depth - 1);
    else
        own_stack_take(&sample, stack_top);
    /* Keeps the calls from becoming jumps. */
    __asm__ volatile("" ::: "memory");
}

static void unwind_sample(void)
{
    unwind(unwinder, &space, &sample.input, &result);
}

static void assert_frame_calls(size_t index, uint64_t return_address)
{
    struct code_location call = address_space_locate(&space, return_address - 1);

    assert_true(index < result.count);
    assert_ptr_equal(result.frames[index].binary, call.binary);
    assert_int_equal(result.frames[index].offset, call.offset);
}

static void assert_whole_descent(void)
{
    unwind_sample();
    assert_false(result.cut);
    for (size_t index = 0; index < DEPTH; index++)
        assert_frame_calls(index + 2, returns[index]);
}

static void assert_ends_at_program_entry(void)
{
    struct code_location entry = address_space_locate(&space, getauxval(AT_ENTRY));

    assert_ptr_equal(result.frames[result.count - 1].binary, entry.binary);
    assert_in_range(result.frames[result.count - 1].offset, entry.offset, entry.offset + 64);
}

UNIT_TEST(test_stack_unwinds_to_the_entry)
{
    descend(DEPTH);
    assert_whole_descent();
    assert_ends_at_program_entry();
}

static void handle_signal(int number UNUSED)
{
    descend(DEPTH + 1);
}

#if defined(__aarch64__)
/* What the vDSO has, for an emulator that keeps its own in no file. */
#define SA_RESTORER 0x04000000
__attribute__((visibility("hidden"))) void return_from_signal(void);
__asm__(".pushsection .text; nop; return_from_signal: mov x8, #139; svc #0; .popsection");
#endif

UNIT_TEST(test_stack_unwinds_through_a_signal_frame)
{
    struct sigaction action = {.sa_handler = handle_signal};

#if defined(__aarch64__)
    if (!getauxval(AT_SYSINFO_EHDR)) {
        action.sa_flags = SA_RESTORER;
        action.sa_restorer = return_from_signal;
    }
#endif
    sigaction(SIGUSR1, &action, NULL);
    raise(SIGUSR1);
    assert_whole_descent();
    assert_ends_at_program_entry();
}

static void *run_thread(void *context UNUSED)
{
    pthread_attr_t attributes;
    void *bottom;
    size_t size;

    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_getstack(&attributes, &bottom, &size);
    pthread_attr_destroy(&attributes);
    stack_top = (char *)bottom + size;
    descend(DEPTH);
    return NULL;
}

UNIT_TEST(test_thread_unwinds_to_its_start)
{
    pthread_t thread;

    assert_int_equal(pthread_create(&thread, NULL, run_thread, NULL), 0);
    pthread_join(thread, NULL);
    assert_whole_descent();
}

static void run_coroutine(void)
{
    descend(DEPTH + 1);
}

UNIT_TEST(test_coroutine_unwinds_to_its_start)
{
    static char stack[256 * KIB];
    static ucontext_t caller;
    static ucontext_t coroutine;

    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof(stack)};
    coroutine.uc_link = &caller;
    makecontext(&coroutine, run_coroutine, 0);
    stack_top = stack + sizeof(stack);
    swapcontext(&caller, &coroutine);
    assert_whole_descent();
    assert_in_range(result.count, DEPTH + 3, DEPTH + 4);
}

UNIT_TEST(test_short_copy_gives_the_inner_frames_and_is_cut)
{
    descend(DEPTH);
    unwind_sample();

    struct unwind_result whole = result;
    for (sample.input.stack_size = 0;; sample.input.stack_size++) {
        unwind_sample();
        assert_in_range(result.count, 1, whole.count);
        assert_memory_equal(result.frames, whole.frames, result.count * sizeof(*result.frames));
        assert_int_equal(result.cut, result.count < whole.count);
        if (!result.cut)
            break;
    }
}

UNIT_TEST(test_stack_past_the_deepest_is_cut)
{
    descend(UNWIND_DEPTH_MAX);
    unwind_sample();
    assert_int_equal(result.count, UNWIND_DEPTH_MAX);
    assert_true(result.cut);
}

extern const char after_no_call[] __attribute__((visibility("hidden")));
__asm__(".pushsection .text\n.balign 4\n.rept 16\nnop\n.endr\nafter_no_call: ret\n.popsection");

UNIT_TEST(test_word_that_no_call_returns_to_is_not_a_frame)
{
    const uint64_t words[] = {0, 0x1234, (uintptr_t)&sample, (uintptr_t)after_no_call};

    for (size_t index = 0; index < LENGTH(words); index++) {
        descend(DEPTH);
        for (size_t at = 0; at + sizeof(*words) <= sample.input.stack_size; at += sizeof(*words)) {
            uint64_t word;

            memcpy(&word, sample.bytes + at, sizeof(word));
            if (processor_plain_address(word) == returns[DEPTH - 1])
                memcpy(sample.bytes + at, &words[index], sizeof(word));
        }
        unwind_sample();
        assert_int_equal(result.count, DEPTH + 1);
        assert_true(result.cut);
    }
}

UNIT_TEST(test_unmapped_code_is_one_cut_frame)
{
    sample.input = (struct unwind_input){0};
    sample.input.registers.values[processor.program_counter] = 0x1234;
    unwind_sample();
    assert_int_equal(result.count, 1);
    assert_null(result.frames[0].binary);
    assert_int_equal(result.frames[0].offset, 0x1234);
    assert_true(result.cut);
}

UNIT_TEST(test_stack_is_the_same_after_the_cache_overflows)
{
    struct unwind_input input = {0};

    descend(DEPTH);
    assert_whole_descent();
    array_for_each(mapping, &space.mappings) {
        for (uint64_t at = 0; at < MIN(mapping->end - mapping->start, 64 * KIB); at++) {
            input.registers.values[processor.program_counter] = mapping->start + at;
            unwind(unwinder, &space, &input, &result);
        }
    }
    assert_whole_descent();
}

#define OWN_STACK_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        OWN_STACK_TEST(test_stack_unwinds_to_the_entry),
        OWN_STACK_TEST(test_stack_unwinds_through_a_signal_frame),
        OWN_STACK_TEST(test_thread_unwinds_to_its_start),
        OWN_STACK_TEST(test_coroutine_unwinds_to_its_start),
        OWN_STACK_TEST(test_short_copy_gives_the_inner_frames_and_is_cut),
        OWN_STACK_TEST(test_stack_past_the_deepest_is_cut),
        OWN_STACK_TEST(test_word_that_no_call_returns_to_is_not_a_frame),
        OWN_STACK_TEST(test_unmapped_code_is_one_cut_frame),
        OWN_STACK_TEST(test_stack_is_the_same_after_the_cache_overflows),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
