/* Steps through whole programs, and unwinds at every instruction. */
#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "daemon/unwind/unwind.h"
#include "tests/unit/workshop.h"

#define BUILD "$CC -O2 -fomit-frame-pointer \"$SAMPLES/program.c\" -o program "
#define STEPS_MAX 5000000

struct trace {
    pid_t pid;
    struct binary_set *binaries;
    struct address_space space;
    struct unwinder *unwinder;
    struct unwind_result stacks[2];
    size_t steps;
};

/* Returns false once the program has ended. */
static bool resume(const struct trace *trace, enum __ptrace_request request)
{
    int status;

    assert_int_equal(ptrace(request, trace->pid, NULL, NULL), 0);
    assert_int_equal(waitpid(trace->pid, &status, 0), trace->pid);
    return WIFSTOPPED(status);
}

static pid_t start_program(void)
{
    pid_t pid = fork();
    int status;

    if (pid == 0) {
        if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0)
            execve("./program", (char *[]){"program", NULL}, (char *[]){NULL});
        _exit(errno);
    }
    assert_int_equal(waitpid(pid, &status, 0), pid);
    if (WIFEXITED(status) && (WEXITSTATUS(status) == EPERM || WEXITSTATUS(status) == ENOSYS)) {
        print_message("ptrace is forbidden here, or an emulator lacks it\n");
        skip();
    }
    assert_true(WIFSTOPPED(status));
    assert_int_equal(ptrace(PTRACE_SETOPTIONS, pid, NULL, PTRACE_O_EXITKILL), 0);
    return pid;
}

static void take_stack(struct trace *trace, struct unwind_result *result)
{
    static uint8_t stack[32 * KIB];
    struct unwind_input input = {.stack = stack};
    struct user_regs_struct traced;

    assert_int_equal(
        ptrace(PTRACE_GETREGSET, trace->pid, NT_PRSTATUS, &(struct iovec){&traced, sizeof(traced)}),
        0);
    unwind_registers_from_ptrace(&input.registers, &traced);

    /* NOLINTNEXTLINE(performance-no-int-to-ptr): it is an address in another process. */
    struct iovec remote = {(void *)unwind_stack_pointer(&input.registers), sizeof(stack)};
    ssize_t size =
        process_vm_readv(trace->pid, &(struct iovec){stack, sizeof(stack)}, 1, &remote, 1, 0);
    assert_true(size > 0);
    input.stack_size = (size_t)size;

    if (!address_space_locate(&trace->space, unwind_program_counter(&input.registers)).binary)
        assert_int_equal(address_space_read(&trace->space, trace->binaries, trace->pid), 0);
    unwind(trace->unwinder, &trace->space, &input, result);
}

/* One instruction calls, returns, or leaves the callers as they were. */
static bool can_follow(const struct unwind_result *before, const struct unwind_result *after)
{
    size_t shared = MIN(before->count, after->count);

    return MAX(before->count, after->count) - shared <= 1 &&
           memcmp(before->frames + before->count - (shared - 1),
                  after->frames + after->count - (shared - 1),
                  (shared - 1) * sizeof(*after->frames)) == 0;
}

static void check_every_step(const char *build, bool from_exec)
{
    workshop_run(build);

    struct trace trace = {.pid = start_program()};
    trace.binaries = binary_set_create();
    trace.unwinder = unwinder_create();
    if (!from_exec)
        assert_true(resume(&trace, PTRACE_CONT));
    do {
        struct unwind_result *stack = &trace.stacks[trace.steps % 2];
        const struct unwind_result *previous = &trace.stacks[1 - trace.steps % 2];

        take_stack(&trace, stack);
        if (stack->cut || (trace.steps && !can_follow(previous, stack)))
            fail_msg("%s stack at %s+%#jx", stack->cut ? "cut" : "wrong",
                     binary_path(stack->frames[0].binary), (uintmax_t)stack->frames[0].offset);
    } while (++trace.steps < STEPS_MAX && resume(&trace, PTRACE_SINGLESTEP));
    assert_in_range(trace.steps, 200, STEPS_MAX - 1);

    unwinder_destroy(trace.unwinder);
    address_space_finish(&trace.space);
    binary_set_destroy(trace.binaries);
}

UNIT_TEST(test_every_instruction_from_the_loader_on_unwinds)
{
    check_every_step(BUILD "-pie -fPIE -Wl,-z,lazy", true);
}

UNIT_TEST(test_program_at_a_fixed_address_unwinds)
{
    check_every_step(BUILD "-no-pie", false);
}

UNIT_TEST(test_static_stripped_program_unwinds)
{
    check_every_step(BUILD "-static -s", false);
}

UNIT_TEST(test_debug_frame_stands_in_for_eh_frame)
{
    check_every_step(BUILD "-g -fno-asynchronous-unwind-tables -fno-unwind-tables", false);
}

UNIT_TEST(test_debug_frame_is_found_in_the_debug_file)
{
    check_every_step(BUILD "-g -fno-asynchronous-unwind-tables -fno-unwind-tables && "
                           "objcopy --only-keep-debug program program.debug && "
                           "objcopy -S --add-gnu-debuglink=program.debug program",
                     false);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WORKSHOP_TEST(test_every_instruction_from_the_loader_on_unwinds),
        WORKSHOP_TEST(test_program_at_a_fixed_address_unwinds),
        WORKSHOP_TEST(test_static_stripped_program_unwinds),
        WORKSHOP_TEST(test_debug_frame_stands_in_for_eh_frame),
        WORKSHOP_TEST(test_debug_frame_is_found_in_the_debug_file),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
