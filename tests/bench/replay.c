/*
 * Usage: replay INPUT SECONDS SAMPLES_PER_S CALLS_PER_S. Runs LAMMPS on the input and keeps its raw
 * samples. Then it forks a node's ranks, each of which replays them into the buffer of a made-up
 * CPU, and reports LAMMPS's halo exchange to its own agent. Prints the share of a CPU that the
 * daemon took and the rate of samples, once both are steady, and all samples and calls that were
 * replayed.
 */
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "agent/module.h"
#include "tests/bench/bench.h"
#include "tests/bench/replay.h"

#define CAPTURE_BYTES (64 << 20)
#define SAMPLES_MAX 2000
#define TURN_NS 20e6
/* The ranks start, and the daemon sees each address and page for the first time. */
#define WARM_UP_S 4

void *lammps_open_no_mpi(int count, char **arguments, void **handle);
void lammps_file(void *handle, const char *path);
void lammps_mpi_finalize(void);

struct sample_head {
    struct perf_event_header header;
    pid_t pid;
    pid_t tid;
    uint64_t time_ns;
};

struct buffer {
    struct perf_event_mmap_page *page;
    char *data;
    size_t size;
    int wakeup;
    uint64_t woken_head;
};

static struct replay_node node;
static _Alignas(uint64_t) char captured[CAPTURE_BYTES];
static const struct sample_head *samples[SAMPLES_MAX];
static size_t sample_count;

static void *map_shared(int fd, size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, fd, 0);

    if (memory == MAP_FAILED)
        abort();
    return memory;
}

/* It uses the daemon's own attributes, so the records are as the daemon would get them. */
static void capture_samples(const char *input)
{
    char *arguments[] = {"lmp", "-log", "none", "-screen", "none"};
    void *lammps = lammps_open_no_mpi(5, arguments, NULL);
    struct perf_event_attr attributes = node.sample;

    attributes.disabled = attributes.inherit = attributes.enable_on_exec = 0;

    int fd = (int)syscall(SYS_perf_event_open, &attributes, 0, -1, -1, 0);
    struct perf_event_mmap_page *page = map_shared(fd, (size_t)getpagesize() + CAPTURE_BYTES);

    /* Replayed samples are known by LAMMPS's frames, which those from before lack. */
    size_t start = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE);
    lammps_file(lammps, input);

    size_t size = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE);
    memcpy(captured, (char *)page + getpagesize(), size);
    munmap(page, (size_t)getpagesize() + CAPTURE_BYTES);
    close(fd);
    for (size_t offset = start; offset < size && sample_count < SAMPLES_MAX;) {
        const struct sample_head *record = (const void *)(captured + offset);

        if (record->header.type == PERF_RECORD_SAMPLE)
            samples[sample_count++] = record;
        offset += record->header.size;
    }
    if (!sample_count)
        abort();
    lammps_mpi_finalize();
}

static void put_bytes(struct buffer *buffer, uint64_t position, const void *bytes, size_t size)
{
    size_t start = position & (buffer->size - 1);
    size_t before_end = size < buffer->size - start ? size : buffer->size - start;

    memcpy(buffer->data + start, bytes, before_end);
    memcpy(buffer->data, (const char *)bytes + before_end, size - before_end);
}

/* Like the kernel, it copies only the stack that is in use, and drops a sample that has no room. */
static void put_sample(struct buffer *buffer, const struct sample_head *sample, pid_t pid)
{
    struct sample_head head = {sample->header, pid, pid, (uint64_t)bench_read_ns(CLOCK_MONOTONIC)};
    size_t size = head.header.size;
    uint64_t position = buffer->page->data_head;
    const uint64_t *used = (const uint64_t *)((const char *)sample + size) - 1;

    if (position + size - __atomic_load_n(&buffer->page->data_tail, __ATOMIC_ACQUIRE) >
        buffer->size)
        return;
    put_bytes(buffer, position, sample, size - node.sample.sample_stack_user + *used);
    put_bytes(buffer, position, &head, sizeof(head));
    put_bytes(buffer, position + size - sizeof(*used), used, sizeof(*used));
    __atomic_store_n(&buffer->page->data_head, position + size, __ATOMIC_RELEASE);
    if (position + size - buffer->woken_head > buffer->size / 2) {
        buffer->woken_head += buffer->size / 2;
        if (write(buffer->wakeup, "", 1) != 1)
            abort();
    }
}

/* LAMMPS posts a receive, sends and waits, for each of its six neighbours in turn. */
MEASURED static void put_call(int rank, long number)
{
    static const char *const texts[] = {"MPI_Irecv", "MPI_Send", "MPI_Wait"};
    static const int steps[] = {1, -1, 4, -4, 32, -32};
    static uint32_t names[3];
    long call = number % 3;
    long exchange = number / 3;
    int step = call == 1 ? steps[exchange % 6] : -steps[exchange % 6];
    struct module_message message = {
        .peer = (rank + step + REPLAY_RANKS) % REPLAY_RANKS,
        .communicator = UINT64_C(0x9e3779b97f4a7c15),
        .bytes = 80000 + 24 * (uint64_t)(exchange / 240 * 7919 % 1000),
        .number = (uint32_t)(exchange / 6 + 1),
        .ticket = call == 1 ? 0 : (uint32_t)exchange + 1,
    };

    names[call] = names[call] ?: perfd_module_mpi_name(texts[call]);
    perfd_module_enter(names[call], __builtin_frame_address(0), __builtin_return_address(0));
    if (call == 0)
        perfd_module_post((uint32_t)exchange + 1);
    else
        (call == 1 ? perfd_module_send : perfd_module_receive)(&message);
    perfd_module_leave(names[call]);
}

static void sleep_until(double time_ns)
{
    uint64_t whole_ns = (uint64_t)time_ns;

    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
                    &(struct timespec){(time_t)(whole_ns / 1000000000), whole_ns % 1000000000},
                    NULL);
}

struct plan {
    double start_ns;
    long turns;
    long samples;
    long calls;
    _Atomic long *offered; /* The samples of ranks 1 and up, shared among them. */
};

/* The machine has too few CPUs to space the events, so a rank makes a turn's worth at once. */
static void replay_rank(int rank, const struct plan *plan)
{
    int fd = replay_open(node.first_cpu + rank, "buffer", 0);
    size_t size = (size_t)lseek(fd, 0, SEEK_END);
    char *memory = map_shared(fd, size);
    struct buffer buffer = {(void *)memory, memory + getpagesize(), size - (size_t)getpagesize(),
                            replay_open(node.first_cpu + rank, "wakeup", O_NONBLOCK), 0};
    pid_t pid = getpid();
    double earliest_ns = 0;
    long sample = 0;
    long call = 0;

    perfd_module_set_rank(rank, REPLAY_RANKS);
    for (long turn = 1; turn <= plan->turns; turn++) {
        double due_ns = plan->start_ns + ((double)turn + (double)rank / REPLAY_RANKS) * TURN_NS;
        long end = plan->samples * turn / plan->turns;

        /* A rank that is late catches up slowly, since no kernel makes samples in bursts. */
        sleep_until(due_ns > earliest_ns ? due_ns : earliest_ns);
        earliest_ns = bench_read_ns(CLOCK_MONOTONIC) + TURN_NS * 3 / 4;
        *plan->offered += rank ? end - sample : 0;
        for (; sample < end; sample++)
            put_sample(&buffer, samples[(size_t)(sample + 37L * rank) % sample_count], pid);
        for (; call < plan->calls * turn / plan->turns; call++)
            put_call(rank, call);
    }
}

int main(int count, char **arguments)
{
    long seconds = bench_argument(count, arguments, 2) + WARM_UP_S;
    clockid_t daemon_clock;

    if (read(replay_open(-1, "node", 0), &node, sizeof(node)) != sizeof(node) ||
        clock_getcpuclockid(node.daemon, &daemon_clock) != 0)
        abort();
    capture_samples(arguments[1]);
    /* Among 256 others on one CPU, the daemon would wait for its turn as it never does. */
    bench_bind_to_allowed_cpu(node.daemon, 0);
    bench_bind_to_allowed_cpu(0, 1);

    struct plan plan = {
        bench_read_ns(CLOCK_MONOTONIC) + 2e9, (long)(1e9 / TURN_NS) * seconds,
        bench_argument(count, arguments, 3) * seconds,
        bench_argument(count, arguments, 4) * seconds,
        mmap(NULL, sizeof(long), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0)};
    for (int rank = 0; rank < REPLAY_RANKS; rank++) {
        if (fork() == 0) {
            replay_rank(rank, &plan);
            _exit(0);
        }
    }
    sleep_until(plan.start_ns + 1e9 * WARM_UP_S);

    long offered_before = *plan.offered;
    double before_ns = bench_read_ns(daemon_clock);
    sleep_until(plan.start_ns + 1e9 * (double)seconds);

    double measured_s = (double)(seconds - WARM_UP_S);
    double share = (bench_read_ns(daemon_clock) - before_ns) / 1e9 / measured_s;
    double rate_hz = (double)(*plan.offered - offered_before) / measured_s / (REPLAY_RANKS - 1);
    for (int status; wait(&status) > 0;) {
        if (status != 0)
            return 1;
    }
    printf("%f %f %ld %ld\n", share, rate_hz, *plan.offered, REPLAY_RANKS * plan.calls);
    return 0;
}
