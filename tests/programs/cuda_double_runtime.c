/* The stand-in for the two functions of the runtime that a profiler follows, shared or not. */
#include "cuda_double.h"

static int call_driver(CUpti_CallbackId runtime_call, CUpti_CallbackId driver_call)
{
    if (double_tracer) {
        CUpti_ActivityAPI record = {.kind = CUPTI_ACTIVITY_KIND_RUNTIME, .cbid = runtime_call};

        record.start = double_tracer->read_clock();
        double_tracer->call_back(driver_call);
        record.end = double_tracer->read_clock();
        record.threadId = double_tracer->thread_id();
        double_tracer->add(&record, sizeof(record), 0);
    }
    return 0;
}

int cudaProfilerStart(void)
{
    return call_driver(CUPTI_RUNTIME_TRACE_CBID_cudaProfilerStart_v4000,
                       CUPTI_DRIVER_TRACE_CBID_cuProfilerStart);
}

int cudaProfilerStop(void)
{
    return call_driver(CUPTI_RUNTIME_TRACE_CBID_cudaProfilerStop_v4000,
                       CUPTI_DRIVER_TRACE_CBID_cuProfilerStop);
}
