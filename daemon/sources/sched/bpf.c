/* The tap that loads the BPF program. Nothing is pinned, so all of it goes when the daemon does. */
#include <errno.h>
#include <event2/event.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/sources/bpf/loader.h"
#include "daemon/sources/sched/switches.skeleton.h"
#include "daemon/sources/sched/tap.h"
#include "shared/util/kernel.h"
#include "shared/util/memory.h"

#define BTF_FILE "/sys/kernel/btf/vmlinux"
#define MEMBERS_BYTES (SCHED_PIDS_MAX / 8)
#define EVENTS_BYTES_MIN (512 * KIB)
#define EVENTS_BYTES_MAX (16 * MIB)
#define EVENTS_BYTES_PER_CPU (128 * KIB)

struct bpf {
    struct recorder *recorder;
    struct states *states;
    struct switches *program;
    struct ring_buffer *events;
    struct event *wakeup;
    uint64_t *members;
    int64_t clock_offset_ns;

    uint64_t horizon_ns;
    bool has_early; /* libbpf cannot leave an event in the buffer, so one waits here. */
    struct sched_event early;
    uint64_t lost_count;
};

static bool is_privileged(void)
{
    return bpf_has_capability(CAPABILITY_SYS_ADMIN) ||
           (bpf_has_capability(CAPABILITY_BPF) && bpf_has_capability(CAPABILITY_PERFMON));
}

/* It loads nothing, since that takes long and, on old kernels, makes libbpf raise a limit. */
static int bpf_probe(struct error *reason)
{
    if (!is_privileged())
        return error_set(reason, EPERM, "eBPF needs CAP_BPF and CAP_PERFMON");
    if (access(BTF_FILE, R_OK) < 0)
        return error_set(reason, ENOTSUP, "eBPF needs a kernel with CONFIG_DEBUG_INFO_BTF");
    return 0;
}

static void on_wakeup(UNUSED evutil_socket_t fd, UNUSED short what, void *recorder)
{
    recorder_drain_within(recorder, 0);
}

static int take_event(void *context, void *data, UNUSED size_t size)
{
    struct bpf *bpf = context;
    struct sched_event event = *(const struct sched_event *)data;

    event.time_ns += (uint64_t)bpf->clock_offset_ns;
    if (event.time_ns <= bpf->horizon_ns) {
        states_take(bpf->states, &event);
        return 0;
    }
    bpf->early = event;
    bpf->has_early = true;
    return -EAGAIN;
}

static void bpf_destroy(void *tap)
{
    struct bpf *bpf = tap;

    if (bpf->wakeup)
        event_free(bpf->wakeup);
    if (bpf->members)
        munmap(bpf->members, MEMBERS_BYTES);
    ring_buffer__free(bpf->events);
    switches__destroy(bpf->program);
    free(bpf);
}

static int load(struct bpf *bpf)
{
    struct switches *program = bpf->program = switches__open();
    int cpu_count = libbpf_num_possible_cpus();
    uint32_t size = EVENTS_BYTES_MIN;
    struct stat namespace;

    if (!program || cpu_count < 0 || stat("/proc/self/ns/pid", &namespace) < 0)
        return -errno;
    while (size < EVENTS_BYTES_MAX && size < (size_t)cpu_count * EVENTS_BYTES_PER_CPU)
        size *= 2;
    program->rodata->pid_namespace =
        namespace.st_ino == FIRST_PID_NAMESPACE ? 0 : (uint32_t) namespace.st_ino;
    program->rodata->wakeup_bytes = size / 4;
    bpf_map__set_max_entries(program->maps.perfd_events, size);
    bpf_map__set_max_entries(program->maps.perfd_cpus, (uint32_t)cpu_count);

    int result = switches__load(program);
    return result < 0 ? result : switches__attach(program);
}

static int map_buffers(struct bpf *bpf)
{
    int events_fd = bpf_map__fd(bpf->program->maps.perfd_events);
    void *members = mmap(NULL, MEMBERS_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED,
                         bpf_map__fd(bpf->program->maps.perfd_members), 0);

    if (members == MAP_FAILED)
        return -errno;
    bpf->members = members;
    bpf->events = ring_buffer__new(events_fd, take_event, bpf, NULL);
    if (!bpf->events)
        return -errno;
    bpf->wakeup = memory_check(event_new(bpf->recorder->events, events_fd,
                                         EV_READ | EV_ET | EV_PERSIST, on_wakeup, bpf->recorder));
    event_add(bpf->wakeup, NULL);
    return 0;
}

static int bpf_create(struct recorder *recorder, struct states *states, void **tap,
                      struct error *reason)
{
    struct bpf *bpf = memory_new(1, sizeof(*bpf));

    *bpf = (struct bpf){recorder, states, .clock_offset_ns = kernel_clock_offset_ns()};
    libbpf_set_print(NULL);

    int result = load(bpf);
    if (result == 0)
        result = map_buffers(bpf);
    if (result == 0) {
        *tap = bpf;
        return 0;
    }
    bpf_destroy(bpf);
    return error_set(reason, -result, "the kernel refused the eBPF program (%s), which needs %s",
                     strerror(-result),
                     result == -EPERM ? "root outside any user namespace or sandbox" : "Linux 5.8");
}

static int bpf_join(void *tap, struct process *process, UNUSED struct error *reason)
{
    struct bpf *bpf = tap;
    uint32_t pid = (uint32_t)process->pid % SCHED_PIDS_MAX;

    __atomic_fetch_or(&bpf->members[pid / 64], UINT64_C(1) << pid % 64, __ATOMIC_RELAXED);
    return 0;
}

static uint64_t bpf_lost_count(void *tap)
{
    return __atomic_load_n(&((struct bpf *)tap)->program->bss->lost_count, __ATOMIC_RELAXED);
}

/* A thread may have no event for hours. A process may have come to the job by another way. */
static void watch_silent_threads(struct bpf *bpf)
{
    array_for_each(process, &bpf->recorder->processes) {
        array_for_each(thread, &(*process)->threads) {
            if ((*thread)->schedule || !(*thread)->tid || (*thread)->end_ns ||
                (*process)->end_noticed_ns)
                continue;
            bpf_join(bpf, *process, NULL);
            states_watch(*thread, bpf->horizon_ns);
        }
    }
}

static bool bpf_drain(void *tap, uint64_t horizon_ns)
{
    struct bpf *bpf = tap;
    uint64_t lost_before = bpf->lost_count;

    bpf->horizon_ns = horizon_ns;
    if (bpf->has_early && bpf->early.time_ns <= horizon_ns) {
        states_take(bpf->states, &bpf->early);
        bpf->has_early = false;
    }
    if (!bpf->has_early)
        ring_buffer__consume(bpf->events);
    watch_silent_threads(bpf);
    bpf->lost_count = bpf_lost_count(bpf);
    return bpf->lost_count > lost_before;
}

const struct tap_type bpf_tap = {
    .probe = bpf_probe,
    .create = bpf_create,
    .destroy = bpf_destroy,
    .join = bpf_join,
    .drain = bpf_drain,
    .lost_count = bpf_lost_count,
};
