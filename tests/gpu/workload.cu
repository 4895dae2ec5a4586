// Usage: workload SCENARIO. CUDA work whose answer is known; it prints that as lines of KEY VALUE.
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cuda_runtime.h>
#include <nvtx3/nvToolsExt.h>
#include <thread>
#include <vector>

#define CHECK(call)                                                         \
    do {                                                                    \
        cudaError_t result = (call);                                        \
        if (result != cudaSuccess) {                                        \
            fprintf(stderr, "%s: %s\n", #call, cudaGetErrorString(result)); \
            exit(1);                                                        \
        }                                                                   \
    } while (0)

constexpr size_t MIB = 1 << 20;
constexpr long NS_PER_MS = 1000000;

struct range {
    explicit range(const char *name)
    {
        nvtxRangePushA(name);
    }
    ~range()
    {
        nvtxRangePop();
    }
};

// The global timer does not follow the GPU's clock rate.
__device__ void wait_ns(long duration_ns)
{
    long start_ns;
    long now_ns;

    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start_ns));
    do
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now_ns));
    while (now_ns - start_ns < duration_ns);
}

__global__ void tick(long duration_ns)
{
    wait_ns(duration_ns);
}
__global__ void tock(long duration_ns)
{
    wait_ns(duration_ns);
}
__global__ void node(long duration_ns)
{
    wait_ns(duration_ns);
}
__global__ void spin(long duration_ns)
{
    wait_ns(duration_ns);
}

static void finish()
{
    CHECK(cudaGetLastError());
    CHECK(cudaDeviceSynchronize());
}

static void sleep_ms(int milliseconds)
{
    std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds));
}

static double now_s()
{
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch())
        .count();
}

static void probe()
{
    cudaDeviceProp properties;
    int version;

    CHECK(cudaGetDeviceProperties(&properties, 0));
    CHECK(cudaDriverGetVersion(&version));
    printf("device %s\ndriver_cuda %d\n", properties.name, version);
}

static void launch(int count)
{
    std::thread other([count] {
        range name("other thread");
        cudaStream_t stream;

        CHECK(cudaStreamCreate(&stream));
        for (int i = 0; i < count / 4; i++)
            tock<<<1, 32, 0, stream>>>(0);
        finish();
    });
    range name("main thread");

    for (int i = 0; i < count; i++)
        tick<<<2, 64>>>(0);
    other.join();
    finish();
    printf("tick %d\ntock %d\n", count, count / 4);
}

static void launches()
{
    launch(20000);
}

static void copy(const char *key, void *to, const void *from, size_t bytes, cudaMemcpyKind kind,
                 int count)
{
    for (int i = 0; i < count; i++)
        CHECK(cudaMemcpy(to, from, bytes, kind));
    printf("%s_calls %d\n%s_bytes %zu\n", key, count, key, count * bytes);
}

static void copies()
{
    std::vector<char> pageable(3 * MIB);
    char *pinned;
    char *device;

    CHECK(cudaMallocHost(&pinned, MIB));
    CHECK(cudaMalloc(&device, 4 * MIB));
    copy("in", device, pinned, MIB, cudaMemcpyHostToDevice, 10);
    copy("out", pinned, device, MIB / 4 + 1, cudaMemcpyDeviceToHost, 5);
    copy("within", device + 2 * MIB, device, MIB + 7, cudaMemcpyDeviceToDevice, 3);
    copy("pageable", device, pageable.data(), pageable.size(), cudaMemcpyHostToDevice, 2);
    for (int i = 0; i < 4; i++)
        CHECK(cudaMemset(device, i, MIB));
    printf("set_calls 4\nset_bytes %zu\n", 4 * MIB);
    finish();
    CHECK(cudaFree(device));
    CHECK(cudaFreeHost(pinned));
}

static void launch_graph(int nodes, int count)
{
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t ready;

    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (int i = 0; i < nodes; i++)
        node<<<1, 32, 0, stream>>>(0);
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiateWithFlags(&ready, graph, 0));

    range name("replay");
    for (int i = 0; i < count; i++)
        CHECK(cudaGraphLaunch(ready, stream));
    finish();
    printf("node %d\n", nodes * count);
}

static void graphs()
{
    launch_graph(5, 40);
}

static void leak()
{
    void *block;

    CHECK(cudaFree(nullptr));
    for (int i = 0; i < 2; i++) {
        range name("tidy");

        CHECK(cudaMalloc(&block, 16 * MIB));
        CHECK(cudaFree(block));
    }
    for (int i = 0; i < 3; i++) {
        range name("leaky");

        CHECK(cudaMalloc(&block, 8 * MIB));
    }
    CHECK(cudaFree(block));
    printf("tidy_peak %zu\nleaky_peak %zu\nleaked %zu\n", 16 * MIB, 24 * MIB, 16 * MIB);
}

// A little of everything, for buffers that are small enough to keep.
static void sample()
{
    launch(8);
    copies();
    launch_graph(2, 2);
    leak();
}

static void timing()
{
    constexpr int count = 20;
    cudaFuncAttributes attributes;
    cudaEvent_t events[count + 1];
    double total_s = 0;

    // This loads the kernel, and the first one keeps the GPU busy while the rest are queued.
    CHECK(cudaFuncGetAttributes(&attributes, spin));
    for (cudaEvent_t &event : events)
        CHECK(cudaEventCreate(&event));
    tick<<<1, 32>>>(50 * NS_PER_MS);
    CHECK(cudaEventRecord(events[0]));
    for (int i = 0; i < count; i++) {
        spin<<<1, 32>>>(5 * NS_PER_MS);
        CHECK(cudaEventRecord(events[i + 1]));
    }
    finish();
    for (int i = 0; i < count; i++) {
        float milliseconds;

        CHECK(cudaEventElapsedTime(&milliseconds, events[i], events[i + 1]));
        total_s += milliseconds / 1e3;
    }
    printf("spin %d\nevents_s %.9f\n", count, total_s);
}

static void idle()
{
    double start_s = now_s();

    tick<<<1, 32>>>(0);
    finish();
    {
        range name("think");

        sleep_ms(300);
    }
    tick<<<1, 32>>>(0);
    finish();
    printf("least_s 0.3\nmost_s %.9f\n", now_s() - start_s);
}

static void killed()
{
    launch(400);
    fflush(stdout);
    sleep_ms(3000);
    raise(SIGKILL);
}

static void load()
{
    int processors;

    CHECK(cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, 0));
    spin<<<1, 32>>>(0);
    finish();
    // The counters take a while to start.
    sleep_ms(3000);
    nvtxMarkA("idle");
    sleep_ms(2000);
    nvtxMarkA("busy");
    for (int i = 0; i < 200; i++)
        spin<<<2 * processors, 128>>>(10 * NS_PER_MS);
    finish();
    nvtxMarkA("end");
    sleep_ms(1000);
}

// It lasts for longer than the time between two flushes, so that their cost is part of it.
static void steady()
{
    constexpr int count = 20000;

    spin<<<1, 32>>>(0);
    finish();

    double start_s = now_s();
    for (int i = 0; i < count; i++)
        spin<<<1, 32>>>(100000);
    finish();
    printf("spin %d\nloop_s %.9f\n", count + 1, now_s() - start_s);
}

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        void (*run)();
    } scenarios[] = {
        {"probe", probe},   {"launches", launches}, {"copies", copies}, {"graphs", graphs},
        {"leak", leak},     {"sample", sample},     {"timing", timing}, {"idle", idle},
        {"killed", killed}, {"load", load},         {"steady", steady},
    };

    for (const auto &scenario : scenarios) {
        if (count == 2 && strcmp(arguments[1], scenario.name) == 0) {
            scenario.run();
            return 0;
        }
    }
    fprintf(stderr, "usage: workload SCENARIO\n");
    return 2;
}
