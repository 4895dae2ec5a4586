/* Turns CUPTI's tracing on, and off again. */
#include "agent/cuda/tracing.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "agent/cuda/calls.h"
#include "agent/cuda/clock.h"
#include "agent/cuda/pool.h"
#include "agent/cuda/rivals.h"
#include "agent/cuda/sender.h"
#include "agent/cuda/window.h"
#include "shared/util/macros.h"

#define LOCK_PATIENCE_S 5
#define SENTENCE_SIZE (PATH_MAX + 512)

#define HELD                                                                                     \
    "another tool holds CUPTI, and the job's own profiler or debugger comes first; run the job " \
    "without it to record GPU activity"

struct kind {
    CUpti_ActivityKind id;
    const char *lack; /* What the user misses without it; null if something else makes up for it. */
};

/* None makes the GPU or the host wait. A graph's nodes come as kernels, copies and sets. */
static const struct kind kinds[] = {
    {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, "kernels"},
    {CUPTI_ACTIVITY_KIND_DEVICE, NULL},
    {CUPTI_ACTIVITY_KIND_MEMCPY, "copies"},
    {CUPTI_ACTIVITY_KIND_MEMCPY2, NULL},
    {CUPTI_ACTIVITY_KIND_MEMSET, "sets"},
    {CUPTI_ACTIVITY_KIND_MEMORY2, "allocations"},
    {CUPTI_ACTIVITY_KIND_SYNCHRONIZATION, "waits"},
    {CUPTI_ACTIVITY_KIND_RUNTIME, "runtime calls"},
    {CUPTI_ACTIVITY_KIND_DRIVER, "driver calls"},
    {CUPTI_ACTIVITY_KIND_OVERHEAD, "its own overhead"},
};

static struct {
    pthread_mutex_t lock; /* Held while CUPTI is set up, flushed or given up. */
    atomic_bool is_on;
    bool enabled[LENGTH(kinds)];
    CUpti_ActivityThreadIdType former_thread_ids;
    _Atomic uint64_t dropped;
} tracing = {.lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP};

static void tell_failure(const char *function, CUptiResult result)
{
    const char *remedy = "see `perfd doctor`";
    char sentence[SENTENCE_SIZE];

    if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED) {
        sender_tell_state(GPU_STATE_OFF, HELD);
        return;
    }
    if (result == CUPTI_ERROR_INSUFFICIENT_PRIVILEGES)
        remedy = "as root, load the nvidia module with NVreg_RestrictProfilingToAdminUsers=0";
    else if (result == CUPTI_ERROR_NOT_INITIALIZED || result == CUPTI_ERROR_INVALID_DEVICE)
        remedy = "it may not suit this driver or GPU, so set " CUPTI_ROOT_VARIABLE
                 " to the CUDA Toolkit of the version that nvidia-smi shows";
    snprintf(sentence, sizeof(sentence), "%s of %s failed with %s; %s", function,
             cupti.library.path, cupti_result_name(result), remedy);
    sender_tell_state(GPU_STATE_OFF, sentence);
}

#define SUCCEEDS(function, ...)                            \
    ({                                                     \
        CUptiResult outcome = cupti.function(__VA_ARGS__); \
        if (outcome != CUPTI_SUCCESS)                      \
            tell_failure(#function, outcome);              \
        outcome == CUPTI_SUCCESS;                          \
    })

static void enable_other_kinds(void)
{
    char lacks[256] = "";
    char sentence[SENTENCE_SIZE];
    CUptiResult failure = CUPTI_SUCCESS;

    for (size_t i = 1; i < LENGTH(kinds); i++) {
        CUptiResult result = cupti.cuptiActivityEnable(kinds[i].id);
        size_t length = strlen(lacks);

        tracing.enabled[i] = result == CUPTI_SUCCESS;
        if (tracing.enabled[i] || !kinds[i].lack)
            continue;
        failure = result;
        snprintf(lacks + length, sizeof(lacks) - length, "%s%s", length ? ", " : "", kinds[i].lack);
    }
    if (failure == CUPTI_SUCCESS) {
        sender_tell_state(GPU_STATE_ON, NULL);
        return;
    }
    snprintf(sentence, sizeof(sentence),
             "%s does not record %s here (%s); " CUPTI_ROOT_VARIABLE " can name a newer toolkit",
             cupti.library.path, lacks, cupti_result_name(failure));
    sender_tell_state(GPU_STATE_PARTLY, sentence);
}

static void restore_settings(void)
{
    window_unsubscribe();
    cupti.cuptiSetThreadIdType(tracing.former_thread_ids);
    cuda_clock_stop();
    pool_close();
}

/* The clock and the kind of thread id must be chosen before any kind of record is enabled. */
static bool set_up(void)
{
    cupti.cuptiGetThreadIdType(&tracing.former_thread_ids);
    /* With no other user of this CUPTI, a refusal means a tool such as Nsight or cuda-gdb. */
    if (window_subscribe_if_needed() == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED &&
        !cupti.library.was_loaded) {
        sender_tell_state(GPU_STATE_OFF, HELD);
        return false;
    }
    if (!SUCCEEDS(cuptiSetThreadIdType, CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM) ||
        !SUCCEEDS(cuptiActivityRegisterTimestampCallback, cuda_clock_read) ||
        !SUCCEEDS(cuptiActivityRegisterCallbacks, pool_lend, pool_take_back) ||
        !SUCCEEDS(cuptiActivityEnable, kinds[0].id)) {
        restore_settings();
        return false;
    }
    tracing.enabled[0] = true;
    enable_other_kinds();
    calls_silence_chatter();
    /* Without this, each vain query of an event or a stream counts as a wait. */
    if (cupti.cuptiActivityEnableAllSyncRecords)
        cupti.cuptiActivityEnableAllSyncRecords(false);
    return true;
}

bool tracing_start(void)
{
    if (rivals_have_own_copy() || rivals_hold_cupti()) {
        sender_tell_state(GPU_STATE_OFF, HELD);
        return false;
    }

    pthread_mutex_lock(&tracing.lock);
    /* A tool that comes while CUPTI is being set up has to wait for the lock. */
    tracing.is_on = true;
    if (!rivals_watch() && cupti.library.was_loaded) {
        sender_tell_state(GPU_STATE_OFF,
                          "the job has loaded CUPTI, and perfd could not give way to its profiler "
                          "since /proc/self/mem cannot be written; lift that restriction");
        tracing.is_on = false;
    } else {
        cuda_clock_start();
        tracing.is_on = set_up();
    }
    cupti.cuptiGetLastError();
    pthread_mutex_unlock(&tracing.lock);
    return tracing.is_on;
}

static void flush(uint32_t flags)
{
    size_t dropped = 0;

    cupti.cuptiActivityFlushAll(flags);
    if (cupti.cuptiActivityGetNumDroppedRecords(NULL, 0, &dropped) == CUPTI_SUCCESS)
        tracing.dropped += dropped;
}

bool tracing_flush(void)
{
    if (!tracing.is_on)
        return false;
    if (rivals_have_own_copy())
        tracing_step_back("the job loaded a second CUPTI, so GPU activity ends there; if the job's "
                          "profiler then fails, run with --without cuda");
    else if (pool_is_overdrawn())
        tracing_step_back("CUPTI kept too many buffers, so GPU activity ends there; that of CUDA "
                          "12.9 or later drops records and goes on");

    pthread_mutex_lock(&tracing.lock);
    if (tracing.is_on)
        flush(0);
    pthread_mutex_unlock(&tracing.lock);
    return tracing.is_on;
}

/* As in NVIDIA's samples, nothing is disabled: parts of CUDA may have shut down by now. */
void tracing_finish(void)
{
    pthread_mutex_lock(&tracing.lock);
    if (tracing.is_on) {
        size_t lent = pool_count_lent();
        uint64_t returned = pool_count_returned();

        flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
        if (lent && pool_count_returned() == returned && pool_count_lent())
            sender_tell_state(GPU_STATE_PARTLY,
                              "CUPTI did not return the last GPU records, as when another tool has "
                              "taken it over; run the job without its own profiler");
        tracing.is_on = false;
        pool_close();
    }
    pthread_mutex_unlock(&tracing.lock);
}

/* cuptiFinalize would be more thorough, but it can crash while other threads use CUDA. */
static void give_up(void)
{
    for (size_t i = 0; i < LENGTH(kinds); i++) {
        if (tracing.enabled[i])
            cupti.cuptiActivityDisable(kinds[i].id);
    }
    flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    if (cupti.cuptiActivityEnableAllSyncRecords)
        cupti.cuptiActivityEnableAllSyncRecords(true);
    restore_settings();
    cupti.cuptiGetLastError();
}

void tracing_step_back(const char *reason)
{
    if (!tracing.is_on)
        return;

    /* A tool that calls from a callback may hold a lock for which a flush is waiting. */
    int saved_errno = errno;
    struct timespec deadline = {.tv_sec = time(NULL) + LOCK_PATIENCE_S};
    int result = pthread_mutex_timedlock(&tracing.lock, &deadline);

    if (tracing.is_on && result != EDEADLK) {
        give_up();
        sender_tell_state(GPU_STATE_PARTLY, reason);
        tracing.is_on = false;
    }
    if (result == 0)
        pthread_mutex_unlock(&tracing.lock);
    errno = saved_errno;
}

uint64_t tracing_take_dropped(void)
{
    return atomic_exchange(&tracing.dropped, 0);
}

void tracing_forget_parent(void)
{
    tracing.is_on = false;
    cuda_clock_stop();
    pool_forget_parent();
}
