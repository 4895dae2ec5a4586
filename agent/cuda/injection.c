/* Where the cuda module starts: NVIDIA's driver loads it inside the job's first cuInit. */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "agent/attributes.h"
#include "agent/cuda/callers.h"
#include "agent/cuda/devices.h"
#include "agent/cuda/flusher.h"
#include "agent/cuda/forks.h"
#include "agent/cuda/keep.h"
#include "agent/cuda/sender.h"
#include "agent/cuda/tracing.h"
#include "agent/cuda/window.h"

static pid_t traced_pid;

/* A forked child inherits the handler, but neither the thread nor a CUDA that works. */
static void finish(void)
{
    if (getpid() == traced_pid)
        flusher_finish();
}

static void start(void)
{
    window_watch_runtime();
    if (!cupti_open()) {
        sender_tell_state(GPU_STATE_OFF, cupti.library.problem);
        return;
    }
    callers_start();
    devices_start();
    keep_start();
    pool_start();
    forks_watch();
    pthread_atfork(NULL, NULL, tracing_forget_parent);
    if (!tracing_start())
        return;
    if (!flusher_start()) {
        tracing_step_back("perfd could not start its thread in the job; raise `ulimit -u`");
        return;
    }
    traced_pid = getpid();
    /* Coming after the handlers that CUPTI has registered by now, it runs before them. */
    atexit(finish);
}

/* It returns 1, for success, whatever happens: the job must run. */
AGENT_EXPORT int InitializeInjection(void)
{
    static atomic_flag called = ATOMIC_FLAG_INIT;
    int saved_errno = errno;

    if (!atomic_flag_test_and_set(&called) && perfd_module_gpu_start()) {
        start();
        dlerror();
    }
    errno = saved_errno;
    return 1;
}
