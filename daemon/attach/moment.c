/*
 * dlopen takes the locks of the loader and of the allocator. A thread that holds one would wait for
 * itself, or find half-changed lists. So its stack must show neither, and none of libc either,
 * except where the thread starts and where it sleeps.
 */
#include "daemon/attach/moment.h"

#include <errno.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "daemon/attach/borrow.h"
#include "shared/util/memory.h"

#define PATIENCE_S 3
/* Each look stops a thread, so they get rarer. */
#define PAUSE_MIN_US 100
#define PAUSE_MAX_US 2000

struct search {
    struct survey *survey;
    struct unwinder *unwinder;
    struct unwind_result stack;
    int refusal; /* The last errno of ptrace. */
};

/* libc makes none of these while it allocates, and each starts again where it was cut off. */
static bool is_sleep(long call)
{
    static const long calls[] = {
#ifdef SYS_poll
        SYS_poll,        SYS_select,          SYS_epoll_wait,      SYS_pause,
#endif
        SYS_nanosleep,   SYS_clock_nanosleep, SYS_ppoll,           SYS_pselect6,
        SYS_epoll_pwait, SYS_sched_yield,     SYS_wait4,           SYS_waitid,
        SYS_accept,      SYS_accept4,         SYS_restart_syscall,
    };

    for (size_t i = 0; i < LENGTH(calls); i++) {
        if (calls[i] == call)
            return true;
    }
    return false;
}

static bool sleeps_in_libc(const struct stop *stop, size_t libc_frames)
{
    struct system_call call = borrow_system_call(stop);

    /* The allocator reads files of the kernel, but never has to wait for them. */
    if (call.number == SYS_read)
        return call.was_waiting;
    /* libc's own locks wait in another way than conditions, and than a direct call of syscall(). */
    if (call.number == SYS_futex)
        return libc_frames == 1 || (call.second_argument & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET;
    return is_sleep(call.number);
}

static enum role role_at(const struct search *search, size_t index)
{
    const struct binary *binary = search->stack.frames[index].binary;

    return binary ? survey_role(search->survey, binary) : ROLE_FORBIDDEN;
}

/* Returns how many frames are left without those that start the program or the thread. */
static size_t strip_start(const struct search *search, size_t inner)
{
    size_t end = search->stack.count;

    if (search->stack.cut)
        return end;
    /* That may be the program's _start, or the loader's if it was run by hand. */
    end -= end > inner;
    while (end > inner && role_at(search, end - 1) == ROLE_LIBC)
        end--;
    return end;
}

static bool is_safe(struct search *search, const struct stop *stop,
                    const struct unwind_input *input)
{
    const struct unwind_result *stack = &search->stack;
    size_t inner = 0;

    unwind(search->unwinder, &search->survey->space, input, &search->stack);
    while (inner < stack->count && role_at(search, inner) == ROLE_LIBC)
        inner++;

    size_t end = strip_start(search, inner);
    if (end == inner || (inner && !sleeps_in_libc(stop, inner)) ||
        role_at(search, inner) == ROLE_OWN_ALLOCATOR)
        return false;
    for (size_t index = inner; index < end; index++) {
        if (role_at(search, index) == ROLE_LIBC || role_at(search, index) == ROLE_FORBIDDEN)
            return false;
    }
    /* Libraries that hook munmap reach it through code in no file, and free() may lie beyond. */
    return !stack->cut || binary_class(stack->frames[end - 1].binary) != BINARY_UNREADABLE;
}

/* Other calls may return less than they were asked for, if they are interrupted. */
static bool may_be_stopped(pid_t pid, pid_t tid)
{
    char *text = procfs_read(pid, tid, "syscall", NULL);
    bool is_running = text && text_after(text, "running");
    long call = text && !is_running ? strtol(text, NULL, 10) : -1;
    struct task_status status;

    free(text);
    return procfs_read_status(pid, tid, &status) == 0 && strchr("RS", status.state) &&
           (is_running || is_sleep(call) || call == SYS_futex || call == SYS_read);
}

static bool try_thread(struct search *search, pid_t tid, struct stop *stop)
{
    struct unwind_input input = {0};
    bool is_good = false;

    if (!may_be_stopped(search->survey->pid, tid))
        return false;

    int result = stop_begin(stop, search->survey->pid, tid);
    if (result < 0) {
        search->refusal = -result;
        return false;
    }
    if (stop->has_registers && !stop->signal_number && !stop->is_for_job_control) {
        unwind_registers_from_ptrace(&input.registers, &stop->registers);
        stop_copy_stack(stop->tid, &input);
        /* It may have loaded a library since the mappings were read. */
        is_good = is_safe(search, stop, &input) && survey_update(search->survey) == 0 &&
                  is_safe(search, stop, &input);
        free((void *)input.stack);
    }
    if (!is_good)
        stop_end(stop);
    return is_good;
}

static int try_threads(struct search *search, struct stop *stop)
{
    number_list tids = {0};
    int result = survey_update(search->survey);

    procfs_list(search->survey->pid, "task", &tids);
    for (size_t i = 0; result == 0 && i < tids.count; i++)
        result = try_thread(search, tids.items[i], stop);
    array_finish(&tids);
    return result;
}

static int explain(const struct search *search, struct error *reason)
{
    struct task_status status = {0};

    procfs_read_status(search->survey->pid, 0, &status);
    if (status.state == 'T')
        return error_set(reason, EAGAIN, "it is stopped; continue it with `kill -CONT %d`",
                         search->survey->pid);
    if (search->refusal == EPERM)
        return error_set(reason, EPERM, "its threads may not be traced; detach any debugger");
    return error_set(reason, EAGAIN,
                     "for %d s, none of its threads was safely outside the allocator, the loader "
                     "and the C library; try again later, or start the job under perfd-run",
                     PATIENCE_S);
}

int moment_find(struct survey *survey, struct stop *stop, struct error *reason)
{
    struct search *search = memory_new(1, sizeof(*search));
    uint64_t end_ns = clock_now_ns() + PATIENCE_S * NS_PER_S;
    unsigned pause_us = PAUSE_MIN_US;
    int result;

    search->survey = survey;
    search->unwinder = unwinder_create();
    while ((result = try_threads(search, stop)) == 0 && clock_now_ns() < end_ns) {
        usleep(pause_us);
        pause_us = MIN(pause_us + pause_us / 8, PAUSE_MAX_US);
    }
    if (result == 0)
        result = explain(search, reason);
    else
        result = result < 0 ? error_set(reason, ESRCH, "it has ended") : 0;
    unwinder_destroy(search->unwinder);
    free(search);
    return result;
}
