/*
 * The kernel tells a blocked thread's stack pointer and program counter. With those and its memory,
 * most stacks can be followed without touching the thread.
 */
#include "daemon/sources/sample/look.h"

#include <string.h>
#include <sys/syscall.h>

#include "daemon/attach/refusal.h"
#include "daemon/sources/sample/stop.h"

/* The helper threads of libraries are silent all their lives, and seldom of interest. */
#define MAIN_SILENCE_NS NS_PER_S
#define OTHER_SILENCE_NS (10 * NS_PER_S)
/* A look takes about a five-hundredth of this. */
#define INTERVAL_PER_LOOK_NS (20 * NS_PER_MS)
#define FRESH_SAMPLE_NS (50 * NS_PER_MS)

enum sight {
    SIGHT_NONE,
    SIGHT_RUNNING,
    SIGHT_CUT,
    SIGHT_WHOLE,
};

static void note_stack(struct sampler *sampler, struct thread *thread,
                       const struct unwind_input *input)
{
    Perfd__V1__Position *position = thread->position;

    position->stack = sampler_unwind(sampler, thread, input, 0);
    position->sampled_ns = sampler->recorder->counter_time.ns;
    ledger_touch(position);
}

/* The text is the system call's number, its arguments if there is one, and the two pointers. */
static enum sight look_from_outside(struct sampler *sampler, struct thread *thread, long *call)
{
    pid_t pid = thread->process->pid;
    char *before = procfs_read(pid, thread->tid, "syscall", NULL);
    uint64_t pointers[2] = {0};
    char *rest = before;

    if (!before || !strchr(before, ' ')) {
        enum sight sight = before && text_after(before, "running") ? SIGHT_RUNNING : SIGHT_NONE;

        free(before);
        return sight;
    }
    for (*call = strtol(rest, &rest, 10); *rest == ' ' && rest[1] == '0';) {
        pointers[0] = pointers[1];
        pointers[1] = strtoull(rest, &rest, 16);
    }

    struct unwind_input input = {0};
    unwind_input_from_pointers(&input, pointers[0], pointers[1]);
    stop_copy_stack(thread->tid, &input);

    char *after = procfs_read(pid, thread->tid, "syscall", NULL);
    enum sight sight = after && strcmp(before, after) == 0 ? SIGHT_WHOLE : SIGHT_RUNNING;
    if (!pointers[0] || !input.stack_size)
        sight = SIGHT_NONE;
    if (sight == SIGHT_WHOLE) {
        note_stack(sampler, thread, &input);
        sight = sampler->unwound.cut ? SIGHT_CUT : SIGHT_WHOLE;
    }
    free((void *)input.stack);
    free(before);
    free(after);
    return sight;
}

static bool is_alive(const struct thread *thread)
{
    return thread->position && !thread->end_ns && !thread->process->end_noticed_ns;
}

void look_at_silent_threads(struct sampler *sampler)
{
    struct recorder *recorder = sampler->recorder;
    uint64_t now_ns = recorder->counter_time.ns;
    long call;

    if (now_ns < sampler->look_due_ns)
        return;
    sampler->look_due_ns = now_ns;
    array_for_each(process, &recorder->processes) {
        array_for_each(item, &(*process)->threads) {
            struct thread *thread = *item;
            uint64_t silence_ns =
                thread == (*process)->main_thread ? MAIN_SILENCE_NS : OTHER_SILENCE_NS;

            if (!is_alive(thread) || pauses_cover(*process, now_ns) ||
                MAX(thread->position->sampled_ns, thread->start_ns) + silence_ns > now_ns)
                continue;
            look_from_outside(sampler, thread, &call);
            sampler->look_due_ns += INTERVAL_PER_LOOK_NS;
        }
    }
}

/* Stopped in one of these, a thread could get back less than it asked for. */
static bool may_end_short(long call)
{
    static const long calls[] = {SYS_write,    SYS_writev,  SYS_sendto,   SYS_sendmsg,
                                 SYS_sendmmsg, SYS_recvmsg, SYS_recvmmsg, SYS_recvfrom,
                                 SYS_splice,   SYS_sendfile};

    for (size_t i = 0; i < LENGTH(calls); i++) {
        if (calls[i] == call)
            return true;
    }
    return false;
}

static void keep_sample(UNUSED void *context, UNUSED const struct stopped_sample *sample)
{
}

/* A thread that waits for a disk would not stop, and the daemon would wait for it. */
static void look_by_stopping(struct sampler *sampler, struct thread *thread)
{
    struct stopped_sample sample = {.pid = thread->process->pid, .tid = thread->tid};
    struct task_status status;
    struct error ignored;

    if (stop_probe(&ignored) < 0 || procfs_read_status(sample.pid, sample.tid, &status) < 0 ||
        (status.state != 'R' && status.state != 'S'))
        return;
    if (stop_and_sample(&sample, keep_sample, NULL) == 0 && sample.input.stack)
        note_stack(sampler, thread, &sample.input);
    free((void *)sample.input.stack);
}

static void look_at_process(struct sampler *sampler, struct process *process)
{
    uint64_t now_ns = sampler->recorder->counter_time.ns;
    struct error refusal;
    bool may_stop = refusal_check_ptrace(process->pid, &refusal) == 0;
    bool is_lacking = false;

    array_for_each(item, &process->threads) {
        struct thread *thread = *item;
        long call = -1;

        if (!is_alive(thread))
            continue;

        enum sight sight = look_from_outside(sampler, thread, &call);
        bool is_fresh = thread->position->sampled_ns + FRESH_SAMPLE_NS > now_ns;
        if (sight == SIGHT_WHOLE || (sight != SIGHT_CUT && is_fresh) || may_end_short(call))
            continue;
        if (may_stop)
            look_by_stopping(sampler, thread);
        is_lacking |= !may_stop;
    }
    /* One such note stands for all ranks. */
    if (is_lacking && !sampler->was_refused)
        recorder_note(sampler->recorder, "stacks", "some are missing or cut: %s", refusal.text);
    sampler->was_refused |= is_lacking;
}

void look_at_all_threads(struct sampler *sampler)
{
    array_for_each(process, &sampler->recorder->processes) {
        if (!(*process)->end_noticed_ns)
            look_at_process(sampler, *process);
    }
}
