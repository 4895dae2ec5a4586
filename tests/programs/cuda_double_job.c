/* Follows the script in the file that it is given: see tests/system/harness/gpu.py. */
#include <dlfcn.h>
#include <limits.h>
#include <perfd.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cuda_double.h"

#define WORDS_MAX 24
#define HELD_MAX 4096
#define IS(text, other) (strcmp(text, other) == 0)

int cudaProfilerStart(void);
int cudaProfilerStop(void);

struct line {
    const char *words[WORDS_MAX]; /* The unused ones are empty. */
    uint64_t shift_ns;            /* Of this repetition. */
};

struct held {
    CUpti_ActivityKernel9 record; /* The largest. */
    size_t size;
    uint64_t ready_ns;
};

static uint64_t origin_ns;
static uint64_t busy_until_ns;
static _Atomic uint32_t correlation;
static struct held held[HELD_MAX];
static size_t held_count;
static const char *holding = "";
static void *tool;

static const char *option(const struct line *line, const char *key, const char *usual)
{
    size_t length = strlen(key);

    for (const char *const *word = line->words; word < line->words + WORDS_MAX; word++) {
        if (strncmp(*word, key, length) == 0 && (*word)[length] == '=')
            return *word + length + 1;
    }
    return usual;
}

static uint64_t number(const struct line *line, const char *key, uint64_t usual)
{
    return option(line, key, NULL) ? strtoull(option(line, key, NULL), NULL, 0) : usual;
}

static uint64_t to_ns(const char *ms)
{
    double_require(*ms, "the script lacks a time");
    return (uint64_t)(strtod(ms, NULL) * 1e6 + 0.5);
}

static void sleep_until(uint64_t time_ns)
{
    struct timespec time = {(time_t)(time_ns / 1000000000), (long)(time_ns % 1000000000)};

    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL) != 0)
        continue;
}

static void add(const void *record, size_t size, uint64_t ready_ns)
{
    CUpti_ActivityKind kind = ((const CUpti_Activity *)record)->kind;
    bool is_call = kind == CUPTI_ACTIVITY_KIND_RUNTIME || kind == CUPTI_ACTIVITY_KIND_DRIVER;

    if (IS(holding, "all") || IS(holding, is_call ? "calls" : "work")) {
        double_require(held_count < HELD_MAX, "the script holds too many records");
        held[held_count] = (struct held){.size = size, .ready_ns = ready_ns};
        memcpy(&held[held_count++].record, record, size);
    } else {
        double_tracer->add(record, size, ready_ns);
    }
}

static void release(bool reversed)
{
    for (size_t i = 0; i < held_count; i++) {
        const struct held *next = &held[reversed ? held_count - 1 - i : i];

        double_tracer->add(&next->record, next->size, next->ready_ns);
    }
    held_count = 0;
    holding = "";
}

/* Like the real runtime's, its frame is in the stack when CUPTI reads the clock. */
__attribute__((noinline)) CUpti_ActivityAPI cudaCall(const char *name, uint64_t until_ns)
{
    static const struct {
        const char *name;
        CUpti_CallbackId id;
    } ids[] = {
#define RUNTIME(name, version) {#name, CUPTI_RUNTIME_TRACE_CBID_##name##_##version}
        RUNTIME(cudaLaunchKernel, v7000),
        RUNTIME(cudaGraphLaunch, v10000),
        RUNTIME(cudaMemcpyAsync, ptsz_v7000),
        RUNTIME(cudaMemsetAsync, v3020),
        RUNTIME(cudaMalloc, v3020),
        RUNTIME(cudaFree, v3020),
        RUNTIME(cudaDeviceSynchronize, v3020),
        RUNTIME(cudaStreamCreate, v3020),
        RUNTIME(cudaGetDevice, v3020),
        RUNTIME(cudaEventQuery, v3020),
        {"cuLaunchKernel", CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel},
        {"cuCtxGetCurrent", CUPTI_DRIVER_TRACE_CBID_cuCtxGetCurrent},
        {"cuModuleLoad", CUPTI_DRIVER_TRACE_CBID_cuModuleLoad},
    };
    CUpti_ActivityAPI call = {
        .kind = strncmp(name, "cuda", 4) ? CUPTI_ACTIVITY_KIND_DRIVER : CUPTI_ACTIVITY_KIND_RUNTIME,
        .threadId = double_tracer->thread_id(),
        .correlationId = ++correlation,
    };

    for (size_t i = 0; i < sizeof(ids) / sizeof(ids[0]); i++)
        call.cbid = IS(name, ids[i].name) ? ids[i].id : call.cbid;
    double_require(call.cbid, "the script names an unknown call");
    call.start = double_tracer->read_clock();
    /* A real call takes some microseconds. */
    for (uint64_t end_ns = double_now_ns(CLOCK_MONOTONIC) + 2000;
         double_now_ns(CLOCK_MONOTONIC) < end_ns;)
        continue;
    if (until_ns)
        sleep_until(until_ns);
    call.end = double_tracer->read_clock();
    add(&call, sizeof(call), 0);
    return call;
}

struct span {
    uint64_t start;
    uint64_t end;
    uint64_t ready_ns;
};

static struct span read_span(const struct line *line)
{
    uint64_t base_ns = line->words[2][0] == '+' ? double_now_ns(CLOCK_MONOTONIC) : origin_ns;
    uint64_t end_ns = base_ns + line->shift_ns + to_ns(line->words[3]);

    busy_until_ns = end_ns > busy_until_ns ? end_ns : busy_until_ns;
    return (struct span){
        double_tracer->to_timestamp(base_ns + line->shift_ns + to_ns(line->words[2])),
        double_tracer->to_timestamp(end_ns), end_ns};
}

#define ADD_WORK(type, record_kind, call_name, ...)                                     \
    do {                                                                                \
        uint32_t id = number(line, "again", 0)                                          \
                          ? correlation                                                 \
                          : cudaCall(option(line, "call", call_name), 0).correlationId; \
        struct span span = read_span(line);                                             \
        type record = {.kind = CUPTI_ACTIVITY_KIND_##record_kind,                       \
                       .start = span.start,                                             \
                       .end = span.end,                                                 \
                       .deviceId = number(line, "device", 0),                           \
                       .streamId = number(line, "stream", 7),                           \
                       .graphId = number(line, "graph", 0),                             \
                       .correlationId = id,                                             \
                       __VA_ARGS__};                                                    \
        add(&record, sizeof(record), span.ready_ns);                                    \
    } while (0)

static void launch(const struct line *line)
{
    ADD_WORK(CUpti_ActivityKernel9, CONCURRENT_KERNEL,
             number(line, "graph", 0) ? "cudaGraphLaunch" : "cudaLaunchKernel",
             .name = line->words[1], .gridX = number(line, "grid", 1),
             .gridY = number(line, "grid_y", 1), .gridZ = number(line, "grid_z", 1),
             .blockX = number(line, "block", 32), .blockY = number(line, "block_y", 1), .blockZ = 1,
             .registersPerThread = number(line, "registers", 16),
             .staticSharedMemory = number(line, "shared", 0),
             .dynamicSharedMemory = number(line, "dynamic", 0));
}

static void copy(const struct line *line)
{
    const char *direction = line->words[1];
    uint8_t host = number(line, "pageable", 0) ? CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE
                                               : CUPTI_ACTIVITY_MEMORY_KIND_PINNED;

    if (IS(direction, "peer"))
        ADD_WORK(CUpti_ActivityMemcpyPtoP4, MEMCPY2, "cudaMemcpyAsync",
                 .bytes = number(line, "bytes", 0), .copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_PTOP);
    else
        ADD_WORK(CUpti_ActivityMemcpy5, MEMCPY, "cudaMemcpyAsync",
                 .bytes = number(line, "bytes", 0),
                 .copyKind = IS(direction, "htod")   ? CUPTI_ACTIVITY_MEMCPY_KIND_HTOD
                             : IS(direction, "dtoh") ? CUPTI_ACTIVITY_MEMCPY_KIND_DTOH
                                                     : CUPTI_ACTIVITY_MEMCPY_KIND_DTOD,
                 .srcKind = IS(direction, "htod") ? host : CUPTI_ACTIVITY_MEMORY_KIND_DEVICE,
                 .dstKind = IS(direction, "dtoh") ? host : CUPTI_ACTIVITY_MEMORY_KIND_DEVICE);
}

static void change_memory(const struct line *line, bool frees)
{
    CUpti_ActivityAPI call = cudaCall(frees ? "cudaFree" : "cudaMalloc", 0);
    const char *space = option(line, "space", "device");
    CUpti_ActivityMemory3 record = {
        .kind = CUPTI_ACTIVITY_KIND_MEMORY2,
        .memoryOperationType = frees ? CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE
                                     : CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION,
        .memoryKind = IS(space, "pinned")    ? CUPTI_ACTIVITY_MEMORY_KIND_PINNED
                      : IS(space, "managed") ? CUPTI_ACTIVITY_MEMORY_KIND_MANAGED
                      : IS(space, "static")  ? CUPTI_ACTIVITY_MEMORY_KIND_DEVICE_STATIC
                                             : CUPTI_ACTIVITY_MEMORY_KIND_DEVICE,
        .correlationId = call.correlationId,
        .address = strtoull(line->words[1], NULL, 0),
        .bytes = number(line, "bytes", 0),
        .timestamp = call.start,
        .deviceId = number(line, "device", 0),
    };

    add(&record, sizeof(record), 0);
}

static void synchronize(void)
{
    CUpti_ActivityAPI call = cudaCall("cudaDeviceSynchronize", busy_until_ns);
    CUpti_ActivitySynchronization record = {
        .kind = CUPTI_ACTIVITY_KIND_SYNCHRONIZATION,
        .type = CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_CONTEXT_SYNCHRONIZE,
        .start = call.start,
        .end = call.end,
        .correlationId = call.correlationId,
    };

    add(&record, sizeof(record), 0);
}

static void query(void)
{
    CUpti_ActivityAPI call = cudaCall("cudaEventQuery", 0);
    CUpti_ActivitySynchronization record = {
        .kind = CUPTI_ACTIVITY_KIND_SYNCHRONIZATION,
        .type = CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_EVENT_SYNCHRONIZE,
        .start = call.start,
        .end = call.start + 1000,
        .correlationId = call.correlationId,
    };

    add(&record, sizeof(record), 0);
}

static void add_overhead(const struct line *line)
{
    struct span span = read_span(line);
    CUpti_ActivityOverhead record = {
        .kind = CUPTI_ACTIVITY_KIND_OVERHEAD,
        .overheadKind = CUPTI_ACTIVITY_OVERHEAD_CUPTI_INSTRUMENTATION,
        .objectKind = CUPTI_ACTIVITY_OBJECT_THREAD,
        .objectId.pt.threadId = double_tracer->thread_id(),
        .start = span.start,
        .end = span.end,
    };

    add(&record, sizeof(record), 0);
}

/* With no CUPTI attached, none of these leaves a trace. */
static void use_gpu(const struct line *line)
{
    const char *verb = line->words[0];
    const char *argument = line->words[1];

    if (IS(verb, "kernel"))
        launch(line);
    else if (IS(verb, "copy"))
        copy(line);
    else if (IS(verb, "set"))
        ADD_WORK(CUpti_ActivityMemset4, MEMSET, "cudaMemsetAsync",
                 .bytes = strtoull(argument, NULL, 0));
    else if (IS(verb, "allocate") || IS(verb, "free"))
        change_memory(line, IS(verb, "free"));
    else if (IS(verb, "call"))
        cudaCall(argument, double_now_ns(CLOCK_MONOTONIC) + to_ns(option(line, "ms", "0")));
    else if (IS(verb, "sync"))
        synchronize();
    else if (IS(verb, "query"))
        query();
    else if (IS(verb, "overhead"))
        add_overhead(line);
    else if (IS(verb, "hold"))
        holding = *argument ? argument : "all";
    else if (IS(verb, "release"))
        release(IS(argument, "reversed"));
    else if (IS(verb, "drop"))
        double_tracer->drop(strtoull(argument, NULL, 0));
    else if (IS(verb, "settle"))
        double_tracer->settle();
    else if (IS(verb, "describe"))
        double_tracer->describe();
    else
        double_require(false, "the script has an unknown verb");
}

static void use_tool(const struct line *line)
{
    char name[64];

    if (IS(line->words[1], "load")) {
        tool = dlopen(line->words[2], number(line, "now", 0) ? RTLD_NOW : RTLD_LAZY);
        double_require(tool, dlerror());
        return;
    }
    snprintf(name, sizeof(name), "tool_%s", line->words[1]);
    ((void (*)(void))dlsym(tool, name))();
}

static void fork_and_wait(void)
{
    pid_t child = fork();
    int status;

    if (child == 0) {
        if (double_tracer)
            cudaCall("cudaFree", 0);
        exit(0);
    }
    double_require(waitpid(child, &status, 0) == child && status == 0, "the child failed");
}

static void initialize(void)
{
    cuInit(0);
    origin_ns = double_now_ns(CLOCK_MONOTONIC);
}

static void act(const struct line *line)
{
    const char *verb = line->words[0];
    const char *argument = line->words[1];

    if (IS(verb, "init"))
        initialize();
    else if (IS(verb, "enter"))
        perfd_begin(argument);
    else if (IS(verb, "leave"))
        perfd_end(argument);
    else if (IS(verb, "sleep"))
        sleep_until(double_now_ns(CLOCK_MONOTONIC) + to_ns(argument));
    else if (IS(verb, "until"))
        sleep_until(origin_ns + line->shift_ns + to_ns(argument));
    else if (IS(verb, "pause") || IS(verb, "resume"))
        (IS(verb, "pause") ? perfd_pause : perfd_resume)();
    else if (IS(verb, "profiler"))
        IS(argument, "start") ? cudaProfilerStart() : cudaProfilerStop();
    else if (IS(verb, "tool"))
        use_tool(line);
    else if (IS(verb, "say"))
        puts(argument);
    else if (IS(verb, "await"))
        getchar();
    else if (IS(verb, "fork"))
        fork_and_wait();
    else if (IS(verb, "exit"))
        exit(0);
    else if (IS(verb, "kill"))
        raise(SIGKILL);
    else if (double_tracer)
        use_gpu(line);
}

/* Two callers for stacks to tell apart. The barriers keep their frames, and keep them distinct. */
__attribute__((noinline)) void solver(const struct line *line)
{
    act(line);
    __asm__ volatile("nop");
}

__attribute__((noinline)) void loader(const struct line *line)
{
    act(line);
    __asm__ volatile("nop; nop");
}

static void *repeat(void *argument)
{
    struct line *line = argument;
    const char *caller = option(line, "from", "");
    uint64_t period_ns = to_ns(option(line, "every", "0"));

    for (uint64_t i = 0, count = number(line, "repeat", 1); i < count; i++) {
        line->shift_ns = i * period_ns;
        if (number(line, "paced", 0))
            sleep_until(origin_ns + line->shift_ns);
        (IS(caller, "solver") ? solver : IS(caller, "loader") ? loader : act)(line);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    FILE *script = argc == 2 ? fopen(argv[1], "r") : NULL;
    uint64_t rank = double_setting("RANK", double_setting("OMPI_COMM_WORLD_RANK", 0));
    /* No line is overwritten, since records point to the names of kernels. */
    static char lines[1 << 22];
    char *text = lines;
    pthread_t thread;

    double_require(script, "usage: cuda_double_job SCRIPT");
    setvbuf(stdout, NULL, _IOLBF, 0);
    /* A child's exit would move the offset of a buffered file. */
    setvbuf(script, NULL, _IONBF, 0);
    while (fgets(text, LINE_MAX, script)) {
        size_t length = strlen(text) + 1;
        struct line line = {0};

        for (size_t i = 0; i < WORDS_MAX; i++)
            line.words[i] = strtok(i ? NULL : text, " \n") ?: "";
        text += length;
        double_require(text + LINE_MAX < lines + sizeof(lines), "the script is too long");
        if (!*line.words[0] || number(&line, "rank", rank) != rank)
            continue;
        if (number(&line, "thread", 0) && pthread_create(&thread, NULL, repeat, &line) == 0)
            pthread_join(thread, NULL);
        else
            repeat(&line);
    }
    sleep_until(busy_until_ns);
    return 0;
}
