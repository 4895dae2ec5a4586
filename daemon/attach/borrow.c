/* Calls through ptrace. A function returns to address 0, and the fault stops the thread again. */
#include "daemon/attach/borrow.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "shared/util/memory.h"

bool borrow_read(const struct borrow *borrow, uint64_t address, void *data, size_t size)
{
    return pread(borrow->memory, data, size, (off_t)address) > 0;
}

bool borrow_write(const struct borrow *borrow, uint64_t address, const void *data, size_t size)
{
    return pwrite(borrow->memory, data, size, (off_t)address) == (ssize_t)size;
}

#if defined(__x86_64__)

#define RED_ZONE_BYTES 128
#define VECTORS_BYTES_MAX (64 * KIB)
#define DIRECTION_FLAG 0x400
/* The kernel's results from ERESTARTSYS on, which make it start a call again. */
#define RESTART_FIRST 512
#define RESTART_LAST 516

#define SIGNAL_BIT(number) (UINT64_C(1) << ((number)-1))
/* If one of these came while it is blocked, the kernel would drop the job's handler of it. */
#define FAULTS                                                                            \
    (SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGFPE) | \
     SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGSYS))

int borrow_probe(pid_t pid, struct error *reason)
{
    char *status = procfs_read(pid, 0, "status", NULL);
    bool has_shadow_stack = status && strstr(status, "x86_Thread_features:\tshstk");

    free(status);
    if (has_shadow_stack)
        return error_set(reason, ENOTSUP,
                         "it has a shadow stack, which forbids calls from outside; start the job "
                         "under perfd-run");
    return 0;
}

struct system_call borrow_system_call(const struct stop *stop)
{
    const struct user_regs_struct *registers = &stop->registers;
    uint64_t code = -registers->rax;

    return (struct system_call){(long)registers->orig_rax, registers->rsi,
                                code >= RESTART_FIRST && code <= RESTART_LAST};
}

static long transfer(enum __ptrace_request request, pid_t tid, long set, void *data, size_t *size)
{
    struct iovec place = {data, *size};
    long result = ptrace(request, tid, set, &place);

    *size = place.iov_len;
    return result;
}

static long transfer_registers(enum __ptrace_request request, pid_t tid,
                               struct user_regs_struct *registers)
{
    return transfer(request, tid, NT_PRSTATUS, registers, &(size_t){sizeof(*registers)});
}

int borrow_begin(struct borrow *borrow, struct stop *stop)
{
    char *path = text_format("/proc/%d/mem", stop->tid);
    uint64_t blocked = ~FAULTS;

    *borrow = (struct borrow){
        .stop = stop,
        .memory = open(path, O_RDWR | O_CLOEXEC),
        .stack_top = stop->registers.rsp - RED_ZONE_BYTES,
        .vectors = memory_new(VECTORS_BYTES_MAX, 1),
        .vectors_size = VECTORS_BYTES_MAX,
    };
    free(path);
    if (borrow->memory >= 0 &&
        transfer(PTRACE_GETREGSET, stop->tid, NT_X86_XSTATE, borrow->vectors,
                 &borrow->vectors_size) == 0 &&
        ptrace(PTRACE_GETSIGMASK, stop->tid, sizeof(blocked), &borrow->signal_mask) == 0 &&
        ptrace(PTRACE_SETSIGMASK, stop->tid, sizeof(blocked), &blocked) == 0)
        return 0;

    int code = errno;
    if (borrow->memory >= 0)
        close(borrow->memory);
    free(borrow->vectors);
    return -code;
}

/* With its registers, a system call that was interrupted gets its claim to a restart back. */
void borrow_end(struct borrow *borrow)
{
    struct stop *stop = borrow->stop;

    transfer(PTRACE_SETREGSET, stop->tid, NT_X86_XSTATE, borrow->vectors, &borrow->vectors_size);
    transfer_registers(PTRACE_SETREGSET, stop->tid, &stop->registers);
    ptrace(PTRACE_SETSIGMASK, stop->tid, sizeof(borrow->signal_mask), &borrow->signal_mask);
    close(borrow->memory);
    free(borrow->vectors);
}

static int run_until_fault(struct stop *stop)
{
    for (long passed = 0;;) {
        siginfo_t signal = {0};
        int status = 0;

        if (ptrace(PTRACE_CONT, stop->tid, 0, passed) < 0 ||
            TEMP_FAILURE_RETRY(waitpid(stop->tid, &status, __WALL)) < 0 || !WIFSTOPPED(status) ||
            status >> 16 == PTRACE_EVENT_EXIT)
            return -ESRCH;
        /* The thread joins a stop of its process when it is let go. */
        passed = status >> 16 == 0 && WSTOPSIG(status) == SIGSTOP ? SIGSTOP : 0;
        if (passed || status >> 16 != 0)
            continue;
        if (ptrace(PTRACE_GETSIGINFO, stop->tid, 0, &signal) == 0 && signal.si_code > 0)
            return 0;
        /* Somebody has sent it, so it is for the job. */
        stop->signal_number = WSTOPSIG(status);
    }
}

int borrow_call(struct borrow *borrow, uint64_t function,
                const uint64_t arguments[BORROW_ARGUMENTS_MAX], uint64_t *returned)
{
    struct user_regs_struct registers = borrow->stop->registers;
    const uint64_t pushed[] = {0, arguments[6]};
    pid_t tid = borrow->stop->tid;

    registers.rsp = (borrow->stack_top & ~UINT64_C(15)) - 3 * sizeof(uint64_t);
    registers.rip = function;
    registers.rdi = arguments[0];
    registers.rsi = arguments[1];
    registers.rdx = arguments[2];
    registers.rcx = arguments[3];
    registers.r8 = arguments[4];
    registers.r9 = arguments[5];
    registers.rax = 0;
    registers.orig_rax = UINT64_MAX;
    registers.eflags &= ~(uint64_t)DIRECTION_FLAG;
    if (!borrow_write(borrow, registers.rsp, pushed, sizeof(pushed)) ||
        transfer_registers(PTRACE_SETREGSET, tid, &registers) < 0)
        return -errno;
    if (run_until_fault(borrow->stop) < 0 ||
        transfer_registers(PTRACE_GETREGSET, tid, &registers) < 0)
        return -ESRCH;
    *returned = registers.rax;
    return registers.rip ? -EFAULT : 0;
}

#else

/* Here a ptrace stop cannot be hidden from the thread: see stop.c. */
int borrow_probe(UNUSED pid_t pid, struct error *reason)
{
    return error_set(reason, ENOTSUP,
                     "on this processor, that would disturb the job; start it under perfd-run");
}

struct system_call borrow_system_call(UNUSED const struct stop *stop)
{
    return (struct system_call){.number = -1};
}

int borrow_begin(UNUSED struct borrow *borrow, UNUSED struct stop *stop)
{
    return -ENOTSUP;
}

void borrow_end(UNUSED struct borrow *borrow)
{
}

int borrow_call(UNUSED struct borrow *borrow, UNUSED uint64_t function,
                UNUSED const uint64_t arguments[BORROW_ARGUMENTS_MAX], UNUSED uint64_t *returned)
{
    return -ENOTSUP;
}

#endif
