/* Makes cudaProfilerStart and cudaProfilerStop resume and pause the recording. */
#include "agent/cuda/window.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>

#include "agent/cuda/redirect.h"
#include "agent/gpu.h"
#include "agent/include/perfd.h"
#include "agent/module.h"
#include "shared/util/macros.h"

static int start_profiler(void);
static int stop_profiler(void);

static struct redirection redirections[] = {
    {.name = "cudaProfilerStart", .replacement = start_profiler},
    {.name = "cudaProfilerStop", .replacement = stop_profiler},
};

static bool watches_runtime;
static _Atomic(CUpti_SubscriberHandle) subscriber;
static atomic_bool followed;

static int start_profiler(void)
{
    followed = true;
    perfd_resume();
    return ((int (*)(void))redirections[0].original)();
}

static int stop_profiler(void)
{
    followed = true;
    perfd_pause();
    return ((int (*)(void))redirections[1].original)();
}

void window_watch_runtime(void)
{
    char name[32];

    for (int major = CUPTI_MAJOR_MAX; major >= CUPTI_MAJOR_MIN; major--) {
        snprintf(name, sizeof(name), "libcudart.so.%d", major);

        void *runtime = dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
        if (runtime) {
            watches_runtime = redirect(runtime, redirections, LENGTH(redirections));
            return;
        }
    }
}

static void on_callback(UNUSED void *context, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                        const void *data)
{
    const CUpti_CallbackData *call = data;

    if (domain != CUPTI_CB_DOMAIN_DRIVER_API || call->callbackSite != CUPTI_API_ENTER)
        return;
    followed = true;
    if (id == CUPTI_DRIVER_TRACE_CBID_cuProfilerStart)
        perfd_resume();
    else if (id == CUPTI_DRIVER_TRACE_CBID_cuProfilerStop)
        perfd_pause();
}

/*
 * A static runtime reaches the driver by no name that could be redirected. If the job has loaded
 * CUPTI itself it may want the subscription, and then only a job that waits to be resumed gets one.
 */
CUptiResult window_subscribe_if_needed(void)
{
    CUpti_SubscriberHandle handle;

    if (!perfd_module_gpu_is_paused() && (watches_runtime || cupti.library.was_loaded))
        return CUPTI_SUCCESS;

    CUptiResult result = cupti.cuptiSubscribe(&handle, on_callback, NULL);
    if (result != CUPTI_SUCCESS)
        return result;
    cupti.cuptiEnableCallback(true, handle, CUPTI_CB_DOMAIN_DRIVER_API,
                              CUPTI_DRIVER_TRACE_CBID_cuProfilerStart);
    cupti.cuptiEnableCallback(true, handle, CUPTI_CB_DOMAIN_DRIVER_API,
                              CUPTI_DRIVER_TRACE_CBID_cuProfilerStop);
    subscriber = handle;
    return CUPTI_SUCCESS;
}

void window_unsubscribe(void)
{
    CUpti_SubscriberHandle handle = atomic_exchange(&subscriber, NULL);

    if (handle)
        cupti.cuptiUnsubscribe(handle);
}

void window_notice_call(CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
    bool is_switch = domain == CUPTI_CB_DOMAIN_DRIVER_API
                         ? id == CUPTI_DRIVER_TRACE_CBID_cuProfilerStart ||
                               id == CUPTI_DRIVER_TRACE_CBID_cuProfilerStop
                         : id == CUPTI_RUNTIME_TRACE_CBID_cudaProfilerStart_v4000 ||
                               id == CUPTI_RUNTIME_TRACE_CBID_cudaProfilerStop_v4000;

    if (is_switch && !atomic_exchange(&followed, true))
        perfd_module_note("cuda", "cudaProfilerStart and cudaProfilerStop did not resume or pause "
                                  "the recording, since CUPTI's callbacks were left to the job; "
                                  "call perfd_resume and perfd_pause in their place");
}
