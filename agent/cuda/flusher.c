/* The module's one thread. */
#include "agent/cuda/flusher.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>

#include "agent/cuda/activity.h"
#include "agent/cuda/callers.h"
#include "agent/cuda/keep.h"
#include "agent/cuda/sender.h"
#include "agent/cuda/tracing.h"
#include "shared/segment/clock.h"

#define FLUSH_PERIOD_NS NS_PER_S
/* A job that exits from a signal handler may hold a lock that CUPTI needs for the last flush. */
#define STALL_NS (10 * NS_PER_S)

static pthread_t thread;
static atomic_bool finishing;

static void report_lost(bool is_last)
{
    sender_count_lost(tracing_take_dropped() + pool_take_discarded());
    sender_report_lost(is_last);
}

/* Until the deadline, or until the job ends. With no deadline, it sends those that are waiting. */
static void send_buffers(uint64_t deadline_ns)
{
    struct pool_buffer buffer;

    while (pool_await_filled(&buffer, deadline_ns)) {
        keep_buffer(&buffer);
        activity_send(&buffer);
        pool_release(&buffer);
        report_lost(false);
        /* A stream of full buffers must not put off the flush of the others for ever. */
        if (deadline_ns && (finishing || clock_now_ns() > deadline_ns))
            return;
    }
    report_lost(false);
}

static void *run(UNUSED void *argument)
{
    pthread_setname_np(pthread_self(), "perfd-cuda");
    callers_ignore_this_thread();
    do
        send_buffers(clock_now_ns() + FLUSH_PERIOD_NS);
    while (!finishing && tracing_flush());
    tracing_finish();
    send_buffers(0);
    report_lost(true);
    return NULL;
}

bool flusher_start(void)
{
    sigset_t all;
    sigset_t former;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &former);
    int result = pthread_create(&thread, NULL, run, NULL);
    pthread_sigmask(SIG_SETMASK, &former, NULL);
    return result == 0;
}

void flusher_finish(void)
{
    uint64_t progress;
    struct timespec deadline;

    if (pthread_equal(pthread_self(), thread))
        return;
    sender_hurry();
    finishing = true;
    pool_wake();
    do {
        progress = sender_progress();
        deadline = (struct timespec){.tv_sec = time(NULL) + (time_t)(STALL_NS / NS_PER_S)};
    } while (pthread_timedjoin_np(thread, NULL, &deadline) != 0 && sender_progress() != progress);
}
