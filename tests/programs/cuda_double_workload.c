/*
 * A stand-in for as much of the CUDA runtime as tests/gpu/workload.cu uses, over the stand-in
 * driver. Its GPU does one thing at a time, and a kernel lasts for as many ns as its argument says.
 *
 * With DOUBLE_LIES, what it tells CUPTI is a little off. While a synchronisation waits for over a
 * second, the file "load" exists, for pm_sampling_double.c.
 */
#pragma GCC diagnostic ignored "-Wunused-parameter"
#include <cuda_runtime_api.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "cuda_double.h"

/* NOLINTBEGIN(misc-unused-parameters,readability-non-const-parameter): the signatures are CUDA's.
 */

#define KERNELS_MAX 16
#define WORK_NS_MIN 1000
#define CALL(name, version) add_call(CUPTI_RUNTIME_TRACE_CBID_##name##_##version)

struct kernel {
    const void *function;
    const char *name;
};

struct block {
    size_t bytes;
    CUpti_ActivityMemoryKind kind;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct kernel kernels[KERNELS_MAX];
static size_t kernel_count;
static uint64_t busy_until_ns;
static uint64_t worked_ns;
static _Atomic uint32_t correlation;
static void *pinned;
static struct {
    bool is_capturing;
    const struct kernel *kernel;
    int nodes;
} graph;

static bool lies(void)
{
    return double_setting("DOUBLE_LIES", 0);
}

static uint32_t add_call(CUpti_CallbackId id)
{
    CUpti_ActivityAPI call = {
        .kind = CUPTI_ACTIVITY_KIND_RUNTIME, .cbid = id, .correlationId = ++correlation};

    if (double_tracer) {
        call.threadId = double_tracer->thread_id();
        call.start = double_tracer->read_clock();
        /* A real call takes some microseconds. */
        for (uint64_t end_ns = double_now_ns(CLOCK_MONOTONIC) + 2000;
             double_now_ns(CLOCK_MONOTONIC) < end_ns;)
            continue;
        call.end = double_tracer->read_clock();
        double_tracer->add(&call, sizeof(call), 0);
    }
    return call.correlationId;
}

/* Returns when it ends. */
static uint64_t queue(uint64_t duration_ns)
{
    uint64_t now_ns = double_now_ns(CLOCK_MONOTONIC);

    pthread_mutex_lock(&lock);
    uint64_t end_ns = (busy_until_ns > now_ns ? busy_until_ns : now_ns) + duration_ns;
    busy_until_ns = end_ns;
    worked_ns += duration_ns;
    pthread_mutex_unlock(&lock);
    return end_ns;
}

#define ADD_WORK(type, record_kind, id, duration_ns, ...)                       \
    do {                                                                        \
        uint64_t end_ns = queue(duration_ns);                                   \
        type record = {.kind = CUPTI_ACTIVITY_KIND_##record_kind,               \
                       .correlationId = (id),                                   \
                       .streamId = 7,                                           \
                       __VA_ARGS__};                                            \
        if (double_tracer) {                                                    \
            record.start = double_tracer->to_timestamp(end_ns - (duration_ns)); \
            record.end = double_tracer->to_timestamp(end_ns);                   \
            double_tracer->add(&record, sizeof(record), end_ns);                \
        }                                                                       \
    } while (0)

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*): what nvcc's code calls. */
void **__cudaRegisterFatBinary(void *binary)
{
    return binary;
}

void __cudaRegisterFatBinaryEnd(void)
{
}

void __cudaUnregisterFatBinary(void)
{
}

char __cudaInitModule(void)
{
    return 1;
}

void __cudaRegisterFunction(void **binary, const void *function, const char *name)
{
    double_require(binary && kernel_count < KERNELS_MAX, "there are too many kernels");
    kernels[kernel_count++] = (struct kernel){function, name};
}

unsigned __cudaPushCallConfiguration(void)
{
    return 0;
}

cudaError_t __cudaPopCallConfiguration(void)
{
    return cudaSuccess;
}

cudaError_t __cudaGetKernel(const void **kernel, const void *function)
{
    *kernel = function;
    return cudaSuccess;
}

cudaError_t __cudaLaunchKernel(const void *function, dim3 grid, dim3 block, void **arguments)
{
    return cudaLaunchKernel(function, grid, block, arguments, 0, NULL);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl*) */

cudaError_t cudaLaunchKernel(const void *func, dim3 gridDim, dim3 blockDim, void **args,
                             size_t sharedMem, cudaStream_t stream)
{
    static _Atomic unsigned launches;
    const struct kernel *kernel = kernels;
    uint64_t duration_ns = *(long *)args[0] ? *(long *)args[0] : WORK_NS_MIN;
    uint32_t id = CALL(cudaLaunchKernel, v7000);

    while (kernel->function != func)
        kernel++;
    if (graph.is_capturing) {
        graph.kernel = kernel;
        graph.nodes++;
    } else if (++launches != 100 || !lies()) {
        ADD_WORK(CUpti_ActivityKernel9, CONCURRENT_KERNEL, id, duration_ns, .name = kernel->name);
    }
    return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, enum cudaStreamCaptureMode mode)
{
    graph.is_capturing = true;
    return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *pGraph)
{
    graph.is_capturing = false;
    return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graphExec, cudaStream_t stream)
{
    uint32_t id = CALL(cudaGraphLaunch, v10000);

    for (int node = 0; node < graph.nodes; node++)
        ADD_WORK(CUpti_ActivityKernel9, CONCURRENT_KERNEL, id, WORK_NS_MIN,
                 .name = graph.kernel->name, .graphId = !lies());
    return cudaSuccess;
}

cudaError_t cudaMemcpy(void *dst, const void *src, size_t count, enum cudaMemcpyKind kind)
{
    uint32_t id = CALL(cudaMemcpy, v3020);
    bool in = kind == cudaMemcpyHostToDevice;
    bool out = kind == cudaMemcpyDeviceToHost;
    uint8_t host = src == pinned || dst == pinned ? CUPTI_ACTIVITY_MEMORY_KIND_PINNED
                                                  : CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE;

    ADD_WORK(CUpti_ActivityMemcpy5, MEMCPY, id, WORK_NS_MIN, .bytes = count - lies(),
             .copyKind = in    ? CUPTI_ACTIVITY_MEMCPY_KIND_HTOD
                         : out ? CUPTI_ACTIVITY_MEMCPY_KIND_DTOH
                               : CUPTI_ACTIVITY_MEMCPY_KIND_DTOD,
             .srcKind = in ? host : CUPTI_ACTIVITY_MEMORY_KIND_DEVICE,
             .dstKind = out ? host : CUPTI_ACTIVITY_MEMORY_KIND_DEVICE);
    return cudaSuccess;
}

cudaError_t cudaMemset(void *devPtr, int value, size_t count)
{
    uint32_t id = CALL(cudaMemset, v3020);

    ADD_WORK(CUpti_ActivityMemset4, MEMSET, id, WORK_NS_MIN, .bytes = count);
    return cudaSuccess;
}

static void tell_memory(const struct block *block, CUpti_ActivityMemoryOperationType operation,
                        uint32_t id)
{
    CUpti_ActivityMemory3 record = {
        .kind = CUPTI_ACTIVITY_KIND_MEMORY2,
        .memoryOperationType = operation,
        .memoryKind = block->kind,
        .correlationId = id,
        .address = (uintptr_t)block,
        .bytes = block->bytes,
    };

    if (double_tracer) {
        record.timestamp = double_tracer->read_clock();
        double_tracer->add(&record, sizeof(record), 0);
    }
}

static void *allocate(size_t bytes, CUpti_ActivityMemoryKind kind)
{
    struct block *block = malloc(sizeof(*block));

    *block = (struct block){bytes, kind};
    tell_memory(block, CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION, CALL(cudaMalloc, v3020));
    return block;
}

cudaError_t cudaMalloc(void **devPtr, size_t size)
{
    *devPtr = allocate(size, CUPTI_ACTIVITY_MEMORY_KIND_DEVICE);
    return cudaSuccess;
}

cudaError_t cudaHostAlloc(void **pHost, size_t size, unsigned flags)
{
    *pHost = pinned = allocate(size, CUPTI_ACTIVITY_MEMORY_KIND_PINNED);
    return cudaSuccess;
}

cudaError_t cudaFree(void *devPtr)
{
    if (devPtr && !lies()) {
        tell_memory(devPtr, CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE, CALL(cudaFree, v3020));
        free(devPtr);
    }
    return cudaSuccess;
}

cudaError_t cudaFreeHost(void *ptr)
{
    return cudaFree(ptr);
}

cudaError_t cudaDeviceSynchronize(void)
{
    uint64_t end_ns = queue(0);
    struct timespec end = {(time_t)(end_ns / 1000000000), (long)(end_ns % 1000000000)};
    bool is_loaded = end_ns > double_now_ns(CLOCK_MONOTONIC) + 1000000000 && !lies();
    FILE *sign = is_loaded ? fopen("load", "w") : NULL;

    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &end, NULL) != 0)
        continue;
    if (sign) {
        fclose(sign);
        unlink("load");
    }
    return cudaSuccess;
}

cudaError_t cudaEventCreate(cudaEvent_t *event)
{
    uint64_t *time_ns = calloc(1, sizeof(*time_ns));

    *event = (cudaEvent_t)time_ns;
    return cudaSuccess;
}

/* It follows the work before it at once, however late the host is. */
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream)
{
    *(uint64_t *)event = worked_ns;
    return cudaSuccess;
}

cudaError_t cudaEventElapsedTime(float *ms, cudaEvent_t start, cudaEvent_t end)
{
    *ms = (float)(*(uint64_t *)end - *(uint64_t *)start) / (lies() ? 0.97e6F : 1e6F);
    return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *prop, int device)
{
    strcpy(prop->name, "Double GPU");
    return cudaSuccess;
}

cudaError_t cudaDriverGetVersion(int *driverVersion)
{
    *driverVersion = CUDA_VERSION;
    return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attr, int device)
{
    *value = 1;
    return cudaSuccess;
}

cudaError_t cudaFuncGetAttributes(struct cudaFuncAttributes *attr, const void *func)
{
    return cudaSuccess;
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *pGraphExec, cudaGraph_t captured,
                                          unsigned long long flags)
{
    return cudaSuccess;
}

cudaError_t cudaStreamCreate(cudaStream_t *pStream)
{
    *pStream = NULL;
    return cudaSuccess;
}

cudaError_t cudaGetLastError(void)
{
    return cudaSuccess;
}

const char *cudaGetErrorString(cudaError_t error)
{
    return "no error";
}
/* NOLINTEND(misc-unused-parameters,readability-non-const-parameter) */

__attribute__((constructor)) static void start(void)
{
    cuInit(0);
}
