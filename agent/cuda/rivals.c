/* Notices the job's own profiler, which comes first. */
#include "agent/cuda/rivals.h"

#include <link.h>

#include "agent/cuda/callers.h"
#include "agent/cuda/forks.h"
#include "agent/cuda/library.h"
#include "agent/cuda/pool.h"
#include "agent/cuda/redirect.h"
#include "agent/cuda/registry.h"
#include "agent/cuda/tracing.h"
#include "agent/cuda/window.h"
#include "shared/util/macros.h"

#define TAKEN(name)                                                                              \
    "the job's own profiler took over CUPTI (it called " #name "), so GPU activity ends there; " \
    "turn that profiler off to record all of it"

/* What a tool calls first to trace, or to measure in a way that tracing disturbs. */
#define TAKEOVERS(X)                          \
    X(cuptiActivityDisable)                   \
    X(cuptiActivityEnable)                    \
    X(cuptiActivityEnableAndDump)             \
    X(cuptiActivityEnableContext)             \
    X(cuptiActivityEnableDriverApi)           \
    X(cuptiActivityEnableRuntimeApi)          \
    X(cuptiActivityEnable_v2)                 \
    X(cuptiActivityRegisterCallbacks)         \
    X(cuptiActivityRegisterCallbacks_v2)      \
    X(cuptiActivityRegisterTimestampCallback) \
    X(cuptiActivitySetAttribute)              \
    X(cuptiActivitySetAttribute_v2)           \
    X(cuptiEventGroupEnable)                  \
    X(cuptiEventGroupSetEnable)               \
    X(cuptiPCSamplingEnable)                  \
    X(cuptiProfilerBeginSession)              \
    X(cuptiRangeProfilerEnable)               \
    X(cuptiSassMetricsEnable)                 \
    X(cuptiSetThreadIdType)

/* These need only the subscription. PyTorch takes it as it loads, with no profiler running. */
#define SUBSCRIPTIONS(X) \
    X(cuptiSubscribe)    \
    X(cuptiSubscribe_v2)

#define WATCHED(X) TAKEOVERS(X) SUBSCRIPTIONS(X) X(cuptiFinalize)

enum {
#define X(name) INDEX_##name,
    WATCHED(X)
#undef X
    INDEX_COUNT
};

/* Each of them takes at most four integers or pointers, which travel in registers. */
typedef CUptiResult any_function(uintptr_t, uintptr_t, uintptr_t, uintptr_t);

static struct redirection redirections[INDEX_COUNT];

#define REPLACEMENT(name, give_way)                                                        \
    static CUptiResult before_##name(uintptr_t first, uintptr_t second, uintptr_t third,   \
                                     uintptr_t fourth)                                     \
    {                                                                                      \
        give_way;                                                                          \
        return ((any_function *)redirections[INDEX_##name].original)(first, second, third, \
                                                                     fourth);              \
    }

#define X(name) REPLACEMENT(name, tracing_step_back(TAKEN(name)))
TAKEOVERS(X)
#undef X
#define X(name) REPLACEMENT(name, window_unsubscribe())
SUBSCRIPTIONS(X)
#undef X
/* It frees the kernels' names, to which unread records point. */
REPLACEMENT(cuptiFinalize, (tracing_step_back(TAKEN(cuptiFinalize)), pool_await_idle()))

static struct redirection redirections[INDEX_COUNT] = {
#define X(function) {.name = #function, .replacement = before_##function},
    WATCHED(X)
#undef X
};

bool rivals_hold_cupti(void)
{
    if (!cupti.library.was_loaded)
        return false;
    /* A CUPTI that starts the driver is at work for a tool, and must not be entered again. */
    if (callers_include_cupti())
        return true;
    /*
     * By the header, a flush is an invalid operation until somebody has registered for buffers.
     * PyTorch always loads CUPTI, so that alone must not decide that a job gets no GPU data.
     */
    return registry_may_have_callbacks(cupti.cuptiActivityRegisterCallbacks) &&
           cupti.cuptiActivityFlushAll(0) == CUPTI_SUCCESS;
}

bool rivals_watch(void)
{
    return redirect(cupti.library.handle, redirections, LENGTH(redirections));
}

static int count_copy(struct dl_phdr_info *object, UNUSED size_t size, void *count)
{
    *(int *)count += cupti_is_library(object->dlpi_name);
    return 0;
}

bool rivals_have_own_copy(void)
{
    int count = 0;

    if (forks_hold_off()) {
        dl_iterate_phdr(count_copy, &count);
        forks_allow();
    }
    return count > 1;
}
