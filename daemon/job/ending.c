/* Watches processes through pidfds, and finds their exit status. */
#include "daemon/job/ending.h"

#include <errno.h>
#include <event2/event.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "daemon/recorder.h"
#include "shared/util/number.h"

#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif

/* The first version of struct pidfd_info. Since Linux 6.15 it has a reaped process's status. */
struct pidfd_report {
    uint64_t mask;
    uint64_t cgroup;
    uint32_t ids[11];
    int32_t wait_status;
};

#define PIDFD_REPORT _IOWR(0xff, 11, struct pidfd_report)
#define PIDFD_REPORT_EXIT 8
#define PIDFD_SHARE 4
#define START_TOLERANCE_NS NS_PER_S

void ending_set_status(Perfd__V1__Process *row, int wait_status)
{
    bool killed = WIFSIGNALED(wait_status);

    row->state = killed ? PERFD__V1__PROCESS__STATE__KILLED : PERFD__V1__PROCESS__STATE__EXITED;
    row->signal = killed ? (uint32_t)WTERMSIG(wait_status) : 0;
    row->exit_code = killed ? 0 : (uint32_t)WEXITSTATUS(wait_status);
    ledger_touch(row);
}

/* Until its parent reaps it, /proc has the status. After that, only a pidfd may. */
static void read_status(struct process *process)
{
    struct pidfd_report report = {.mask = PIDFD_REPORT_EXIT};
    struct task_status status;

    if (process->has_wait_status || process->has_lost_pid)
        return;
    if (procfs_read_status(process->pid, 0, &status) == 0 && task_status_has_ended(&status)) {
        process->has_wait_status = true;
        process->wait_status = status.wait_status;
    } else if (process->pidfd >= 0 && ioctl(process->pidfd, PIDFD_REPORT, &report) == 0 &&
               report.mask & PIDFD_REPORT_EXIT) {
        process->has_wait_status = true;
        process->wait_status = report.wait_status;
    }
}

void ending_notice(struct process *process)
{
    if (process->end_noticed_ns)
        return;
    process->end_noticed_ns = clock_now_ns();
    read_status(process);
    SOURCES_EACH(process->recorder, notice_end, process);
    recorder_drain_within(process->recorder, 0);
}

static void on_exit_event(UNUSED evutil_socket_t fd, UNUSED short what, void *process)
{
    ending_notice(process);
}

/* A daemon that was stopped hears of processes whose numbers have been given out again. */
static bool has_lost_pid(const struct process *process)
{
    uint64_t age_ns = subtract_capped(clock_now_ns(), process->row->start_ns);
    struct task_status status;

    return age_ns > START_TOLERANCE_NS && procfs_read_status(process->pid, 0, &status) == 0 &&
           clock_read_ns(CLOCK_BOOTTIME) - status.start_ns < age_ns - START_TOLERANCE_NS;
}

void ending_watch(struct process *process)
{
    process->has_lost_pid = has_lost_pid(process);
    if (process->has_lost_pid) {
        process->pidfd = -1;
        process->end_noticed_ns = clock_now_ns();
        return;
    }
    process->pidfd = (int)syscall(SYS_pidfd_open, process->pid, 0);
    /* The lowest free number tells how many are in use. Segments need them more. */
    if (process->pidfd >= getdtablesize() / PIDFD_SHARE) {
        close(process->pidfd);
        process->pidfd = -1;
    }
    if (process->pidfd < 0)
        return;
    process->exit_event =
        event_new(process->recorder->events, process->pidfd, EV_READ, on_exit_event, process);
    event_add(process->exit_event, NULL);
}

void ending_poll(struct process *process)
{
    struct task_status status;

    if (process->pidfd >= 0 || process->end_noticed_ns)
        return;
    /* /proc also fails for a process that lives, when it is hidden or no descriptor is left. */
    if (procfs_read_status(process->pid, 0, &status) == 0
            ? task_status_has_ended(&status)
            : kill(process->pid, 0) < 0 && errno == ESRCH)
        ending_notice(process);
}

/* When its last thread ended, if that was seen. It is more exact than when the end was noticed. */
static uint64_t find_end_ns(const struct process *process)
{
    uint64_t end_ns = process->row->start_ns;

    if (!process->main_thread->end_ns)
        return process->end_noticed_ns ? process->end_noticed_ns : clock_now_ns();
    array_for_each(thread, &process->threads)
        end_ns = MAX(end_ns, (*thread)->end_ns);
    return end_ns;
}

void ending_conclude(struct process *process)
{
    Perfd__V1__Process *row = process->row;

    row->end_ns = find_end_ns(process);
    row->state = process->end_noticed_ns ? PERFD__V1__PROCESS__STATE__UNKNOWN
                                         : PERFD__V1__PROCESS__STATE__DETACHED;
    ledger_touch(row);
    read_status(process);
    if (process->has_wait_status)
        ending_set_status(row, process->wait_status);
    /* A launcher may be about to kill everything, the daemon included. */
    if (process->wait_status || row->rank >= 0)
        process->recorder->snapshot_is_wanted = true;
    if (process->pidfd >= 0) {
        event_free(process->exit_event);
        close(process->pidfd);
    }
}
