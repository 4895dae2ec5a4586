/* One ptrace stop: seize, interrupt, copy, detach. */
#include "daemon/sources/sample/stop.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "shared/util/kernel.h"
#include "shared/util/memory.h"

#if defined(__x86_64__)
#define CAN_HIDE_INTERRUPTION true
/* The kernel's ERESTARTNOHAND: start the call again, unless a signal handler runs. */
#define RESTART_UNLESS_HANDLED 514

/* A thread that was running may have entered a call like epoll_wait just before it was stopped. */
static void hide_interruption(pid_t tid, struct user_regs_struct *registers)
{
    if ((int64_t)registers->orig_rax < 0 || (int64_t)registers->rax != -EINTR ||
        registers->orig_rax == SYS_close)
        return;
    registers->rax = (uint64_t)-RESTART_UNLESS_HANDLED;
    ptrace(PTRACE_SETREGSET, tid, NT_PRSTATUS, &(struct iovec){registers, sizeof(*registers)});
}
#else
/* On aarch64, the kernel has settled a call's result, and lost its first argument, by the stop. */
#define CAN_HIDE_INTERRUPTION false

static void hide_interruption(UNUSED pid_t tid, UNUSED struct user_regs_struct *registers)
{
}
#endif

int stop_probe(struct error *reason)
{
    long scope;

    kernel_read_setting(KERNEL_YAMA_FILE, &scope);
    if (!CAN_HIDE_INTERRUPTION)
        return error_set(reason, ENOTSUP, "on this processor, ptrace would disturb the job");
    if (scope > 2 || (scope == 2 && geteuid() != 0))
        return error_set(reason, EPERM, "kernel.yama.ptrace_scope forbids ptrace too");
    /* Where ptrace is allowed at all, it says that there is no such process. */
    if (ptrace(PTRACE_SEIZE, 0, 0, 0) < 0 && errno != ESRCH)
        return error_set(reason, errno, "ptrace is forbidden too");
    return 0;
}

void stop_copy_stack(pid_t tid, struct unwind_input *input)
{
    uint8_t *stack = memory_resize(NULL, SAMPLE_STACK_BYTES, 1);
    char path[32];

    snprintf(path, sizeof(path), "/proc/%d/mem", tid);

    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? 0
                          : pread(fd, stack, SAMPLE_STACK_BYTES,
                                  (off_t)unwind_stack_pointer(&input->registers));
    if (fd >= 0)
        close(fd);
    input->stack = stack;
    input->stack_size = (size_t)MAX(size, 0);
}

/* Returns whether the thread runs a program of this word size. */
static bool read_registers(pid_t tid, struct user_regs_struct *registers)
{
    struct iovec place = {registers, sizeof(*registers)};

    return ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &place) == 0 &&
           place.iov_len == sizeof(*registers);
}

int stop_begin(struct stop *stop, pid_t pid, pid_t tid)
{
    int status = 0;

    /* Without a stop at its exit, the wait for a main thread would last as long as the others. */
    if (ptrace(PTRACE_SEIZE, tid, 0, PTRACE_O_TRACEEXIT) < 0)
        return -errno;
    /* Seizing waits for an exec to end, which gives the thread its process's number. */
    if (ptrace(PTRACE_INTERRUPT, tid, 0, 0) < 0)
        ptrace(PTRACE_INTERRUPT, pid, 0, 0);

    /* An exec may give it another number. It is this thread's only tracee. */
    tid = TEMP_FAILURE_RETRY(waitpid(-1, &status, __WALL | __WNOTHREAD));
    if (tid < 0 || !WIFSTOPPED(status))
        return -ESRCH;

    *stop = (struct stop){
        .tid = tid,
        .time_ns = clock_now_ns(),
        .signal_number = status >> 16 == 0 ? WSTOPSIG(status) : 0,
        .is_for_job_control = status >> 16 == PTRACE_EVENT_STOP && WSTOPSIG(status) != SIGTRAP,
    };
    stop->has_registers =
        status >> 16 != PTRACE_EVENT_EXIT && read_registers(tid, &stop->registers);
    if (stop->has_registers && !stop->is_for_job_control)
        hide_interruption(tid, &stop->registers);
    return 0;
}

/* A thread that is killed while it is stopped stays from its parent until its tracer has waited. */
void stop_end(const struct stop *stop)
{
    long signal_number = stop->signal_number;
    pid_t tid = stop->tid;
    int status = 0;

    while (ptrace(PTRACE_DETACH, tid, 0, signal_number) < 0) {
        tid = TEMP_FAILURE_RETRY(waitpid(-1, &status, __WALL | __WNOTHREAD));
        if (tid < 0 || !WIFSTOPPED(status))
            return;
        signal_number = 0;
    }
}

int stop_and_sample(struct stopped_sample *sample,
                    void (*deliver)(void *context, const struct stopped_sample *sample),
                    void *context)
{
    struct stop stop = {0};

    int result = stop_begin(&stop, sample->pid, sample->tid);
    if (result < 0)
        return result;
    sample->time_ns = stop.time_ns;
    if (stop.has_registers) {
        unwind_registers_from_ptrace(&sample->input.registers, &stop.registers);
        stop_copy_stack(stop.tid, &sample->input);
    }
    sample->stopped_ns = clock_now_ns() - sample->time_ns;
    deliver(context, sample);
    stop_end(&stop);
    return 0;
}
