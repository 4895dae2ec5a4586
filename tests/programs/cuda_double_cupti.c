/*
 * The stand-in for the calls of CUPTI that need a device. It fills the client's buffers as the
 * headers describe. The others, and so the walk through a buffer, are those of REAL_CUPTI.
 *
 * DOUBLE_CUPTI_VERSION is the version that it tells. It refuses to enable DOUBLE_REFUSED_KIND, with
 * the result DOUBLE_REFUSAL. A flush before any client has registered gives DOUBLE_EARLY_FLUSH.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "cuda_double.h"

#ifndef REAL_CUPTI
#define REAL_CUPTI "libcupti.so"
#endif

#define BUFFERS_MAX 4096
#define KINDS_MAX 128
#define CALLS_MAX 2048
#define RECORD_BYTES_MAX 512

#define REAL(function) ((__typeof__(function) *)real_function(#function))

struct buffer {
    uint8_t *records;
    size_t size;
    size_t used;
    size_t records_left;
    uint64_t ready_ns;
};

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static struct {
    CUpti_BuffersCallbackRequestFunc request;
    CUpti_BuffersCallbackCompleteFunc complete;
} volatile client; /* Side by side, as in the real one. */
static CUpti_TimestampCallbackFunc timestamp;
static CUpti_CallbackFunc subscriber;
static CUpti_ActivityThreadIdType thread_ids;
static uint64_t shift_ns;
static bool enabled[KINDS_MAX];
static bool silenced[2][CALLS_MAX];
static bool called_back[CALLS_MAX];
static struct buffer buffers[BUFFERS_MAX];
static size_t buffer_count;
static size_t most_buffers;
static bool last_is_open;
static size_t dropped;
static _Atomic unsigned empty_flushes;

static void *real_function(const char *name)
{
    static void *library;

    library = library ? library : dlopen(REAL_CUPTI, RTLD_LAZY);
    double_require(library, "the real CUPTI cannot be loaded");
    return dlsym(library, name);
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t size, CUpti_Activity **record)
{
    static __typeof__(cuptiActivityGetNextRecord) *_Atomic real;

    real = real ? real : REAL(cuptiActivityGetNextRecord);
    return real(buffer, size, record);
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char **name)
{
    return REAL(cuptiGetCallbackName)(domain, id, name);
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **text)
{
    return REAL(cuptiGetResultString)(result, text);
}

CUptiResult cuptiGetLastError(void)
{
    return REAL(cuptiGetLastError)();
}

CUptiResult cuptiGetVersion(uint32_t *version)
{
    CUptiResult result = REAL(cuptiGetVersion)(version);

    *version = (uint32_t)double_setting("DOUBLE_CUPTI_VERSION", *version);
    return result;
}

/* The real walk tells how much room a kind of record takes. */
static size_t record_bytes(CUpti_ActivityKind kind)
{
    static size_t sizes[KINDS_MAX];
    _Alignas(8) uint32_t words[RECORD_BYTES_MAX];
    CUpti_Activity *record = NULL;

    if (!sizes[kind]) {
        for (size_t i = 0; i < RECORD_BYTES_MAX; i++)
            words[i] = kind;
        for (int i = 0; i < 2; i++)
            double_require(!cuptiActivityGetNextRecord((uint8_t *)words, sizeof(words), &record),
                           "the real CUPTI does not know a kind of record");
        sizes[kind] = (size_t)((uint8_t *)record - (uint8_t *)words);
    }
    return sizes[kind];
}

static uint64_t read_clock(void)
{
    return timestamp ? timestamp() : double_now_ns(CLOCK_REALTIME);
}

static void calibrate(void)
{
    shift_ns = UINT64_MAX;
    for (int i = 0; i < 8; i++) {
        uint64_t before_ns = double_now_ns(CLOCK_MONOTONIC);
        uint64_t difference_ns = read_clock() - before_ns;

        shift_ns = difference_ns < shift_ns ? difference_ns : shift_ns;
    }
}

static uint64_t to_timestamp(uint64_t time_ns)
{
    return time_ns + shift_ns;
}

static uint32_t thread_id(void)
{
    return thread_ids == CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM ? (uint32_t)gettid()
                                                              : (uint32_t)pthread_self();
}

/* Copies and sets have their times where kernels do. */
static void blank_unfinished(const struct buffer *buffer, uint64_t now_ns)
{
    CUpti_Activity *record = NULL;

    while (cuptiActivityGetNextRecord(buffer->records, buffer->used, &record) == CUPTI_SUCCESS) {
        CUpti_ActivityKernel9 *work = (CUpti_ActivityKernel9 *)record;

        if ((record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL ||
             record->kind == CUPTI_ACTIVITY_KIND_MEMCPY ||
             record->kind == CUPTI_ACTIVITY_KIND_MEMCPY2 ||
             record->kind == CUPTI_ACTIVITY_KIND_MEMSET) &&
            work->end > to_timestamp(now_ns))
            work->start = work->end = 0;
    }
}

static void deliver(bool forced)
{
    uint64_t now_ns = double_now_ns(CLOCK_MONOTONIC);
    size_t kept = 0;

    for (size_t i = 0; i < buffer_count; i++) {
        struct buffer buffer = buffers[i];

        if (buffer.ready_ns > now_ns && !forced) {
            buffers[kept++] = buffer;
            continue;
        }
        if (buffer.ready_ns > now_ns)
            blank_unfinished(&buffer, now_ns);
        last_is_open &= i + 1 < buffer_count;
        client.complete(NULL, 0, buffer.records, buffer.size, buffer.used);
    }
    buffer_count = kept;
}

static bool open_buffer(void)
{
    struct buffer buffer = {0};
    uint32_t version;

    last_is_open = false;
    deliver(false);
    client.request(&buffer.records, &buffer.size, &buffer.records_left);
    if (!buffer.records) {
        cuptiGetVersion(&version);
        double_require(version >= 27, "before CUDA 12.9, to refuse a buffer can crash CUPTI");
        return false;
    }
    double_require((uintptr_t)buffer.records % 8 == 0, "a buffer must be aligned to 8 bytes");
    double_require(buffer.size >= RECORD_BYTES_MAX, "a buffer is too small");
    double_require(buffer_count < BUFFERS_MAX, "the client's buffers have no bound");
    for (size_t i = 0; i < buffer_count; i++)
        double_require(buffers[i].records != buffer.records, "a buffer was lent twice");
    memset(buffer.records, 0, buffer.size);
    buffer.records_left = buffer.records_left ? buffer.records_left : SIZE_MAX;
    buffers[buffer_count++] = buffer;
    most_buffers = buffer_count > most_buffers ? buffer_count : most_buffers;
    return last_is_open = true;
}

static bool has_room(size_t bytes)
{
    const struct buffer *last = last_is_open ? &buffers[buffer_count - 1] : NULL;

    return last && last->records_left && last->used + bytes <= last->size;
}

static bool is_wanted(const CUpti_Activity *record)
{
    bool of_driver = record->kind == CUPTI_ACTIVITY_KIND_DRIVER;

    if ((of_driver || record->kind == CUPTI_ACTIVITY_KIND_RUNTIME) &&
        silenced[of_driver][((const CUpti_ActivityAPI *)record)->cbid])
        return false;
    return client.request && enabled[record->kind];
}

static void add(const void *record, size_t size, uint64_t ready_ns)
{
    pthread_mutex_lock(&lock);

    size_t bytes = record_bytes(((const CUpti_Activity *)record)->kind);
    if (is_wanted(record) && (has_room(bytes) || open_buffer())) {
        struct buffer *buffer = &buffers[buffer_count - 1];

        memcpy(buffer->records + buffer->used, record, size < bytes ? size : bytes);
        buffer->used += bytes;
        buffer->records_left--;
        buffer->ready_ns = ready_ns > buffer->ready_ns ? ready_ns : buffer->ready_ns;
    } else {
        dropped += is_wanted(record);
    }
    pthread_mutex_unlock(&lock);
}

static void call_back(CUpti_CallbackId id)
{
    for (int site = CUPTI_API_ENTER; site <= CUPTI_API_EXIT; site++) {
        if (subscriber && called_back[id])
            subscriber(NULL, CUPTI_CB_DOMAIN_DRIVER_API, id,
                       &(CUpti_CallbackData){.callbackSite = site});
    }
}

static void drop(size_t records)
{
    pthread_mutex_lock(&lock);
    dropped += records;
    pthread_mutex_unlock(&lock);
}

static void settle(void)
{
    for (unsigned before = empty_flushes; empty_flushes == before;)
        usleep(1000);
}

static bool is_tracing(void)
{
    return memchr(enabled, true, sizeof(enabled));
}

static void describe(void)
{
    printf("cupti: tracing=%d subscribed=%d most_buffers=%zu\n", is_tracing(), subscriber != NULL,
           most_buffers);
}

static const struct double_tracer tracer = {read_clock, to_timestamp, thread_id, add,
                                            call_back,  drop,         settle,    describe};

#define ATTACH()                                                   \
    do {                                                           \
        if (double_tracer && double_tracer != &tracer)             \
            return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED; \
        if (!double_tracer)                                        \
            calibrate();                                           \
        double_tracer = &tracer;                                   \
    } while (0)

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc on_request,
                                           CUpti_BuffersCallbackCompleteFunc on_complete)
{
    if (!on_request || !on_complete)
        return CUPTI_ERROR_INVALID_PARAMETER;
    pthread_mutex_lock(&lock);
    client.request = on_request;
    client.complete = on_complete;
    pthread_mutex_unlock(&lock);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc function)
{
    if (!function)
        return CUPTI_ERROR_INVALID_PARAMETER;
    ATTACH();
    double_require(!is_tracing(), "the clock must be chosen before a kind is enabled");
    timestamp = function;
    calibrate();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSetThreadIdType(CUpti_ActivityThreadIdType type)
{
    ATTACH();
    double_require(!is_tracing(), "the kind of thread id must not change during a session");
    thread_ids = type;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetThreadIdType(CUpti_ActivityThreadIdType *type)
{
    *type = thread_ids;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind)
{
    ATTACH();
    double_require(kind != CUPTI_ACTIVITY_KIND_KERNEL, "that kind makes kernels run one by one");
    double_require(kind != CUPTI_ACTIVITY_KIND_GRAPH_TRACE, "that kind hides a graph's kernels");
    if (kind == CUPTI_ACTIVITY_KIND_INVALID || kind >= CUPTI_ACTIVITY_KIND_COUNT)
        return CUPTI_ERROR_INVALID_KIND;
    if (kind == double_setting("DOUBLE_REFUSED_KIND", 0))
        return (CUptiResult)double_setting("DOUBLE_REFUSAL", CUPTI_ERROR_NOT_COMPATIBLE);
    if (kind == CUPTI_ACTIVITY_KIND_RUNTIME || kind == CUPTI_ACTIVITY_KIND_DRIVER)
        memset(silenced[kind == CUPTI_ACTIVITY_KIND_DRIVER], false, sizeof(silenced[0]));
    enabled[kind] = true;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind)
{
    ATTACH();
    if (kind == CUPTI_ACTIVITY_KIND_INVALID || kind >= CUPTI_ACTIVITY_KIND_COUNT)
        return CUPTI_ERROR_INVALID_KIND;
    enabled[kind] = false;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnableRuntimeApi(CUpti_CallbackId id, uint8_t enable)
{
    silenced[false][id] = !enable;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnableDriverApi(CUpti_CallbackId id, uint8_t enable)
{
    silenced[true][id] = !enable;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(uint32_t flags)
{
    ATTACH();
    if (!client.request)
        return (CUptiResult)double_setting("DOUBLE_EARLY_FLUSH", CUPTI_ERROR_INVALID_OPERATION);
    pthread_mutex_lock(&lock);
    empty_flushes += !buffer_count;
    deliver(flags & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    pthread_mutex_unlock(&lock);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *count)
{
    if (context || stream || !count)
        return CUPTI_ERROR_INVALID_PARAMETER;
    pthread_mutex_lock(&lock);
    *count = dropped;
    dropped = 0;
    pthread_mutex_unlock(&lock);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc function, void *data)
{
    if (!handle || data)
        return CUPTI_ERROR_INVALID_PARAMETER;
    ATTACH();
    if (subscriber)
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    subscriber = function;
    *handle = (CUpti_SubscriberHandle)&subscriber;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle handle)
{
    if (!subscriber || handle != (CUpti_SubscriberHandle)&subscriber)
        return CUPTI_ERROR_INVALID_PARAMETER;
    subscriber = NULL;
    memset(called_back, false, sizeof(called_back));
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle handle,
                                CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
    if (!subscriber || handle != (CUpti_SubscriberHandle)&subscriber || id >= CALLS_MAX)
        return CUPTI_ERROR_INVALID_PARAMETER;
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API)
        called_back[id] = enable;
    return CUPTI_SUCCESS;
}
