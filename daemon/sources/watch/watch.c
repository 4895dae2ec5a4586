/* Opens and closes the events of a watch. */
#include "daemon/sources/watch/watch.h"

#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>

#include "daemon/sources/perf_event.h"
#include "daemon/sources/watch/state.h"
#include "shared/util/file.h"
#include "shared/util/kernel.h"
#include "shared/util/memory.h"

/* A user may lock 516 KiB for each CPU, and RLIMIT_MEMLOCK on top, for all their jobs together. */
#define CPU_BUFFERS_BYTES (32 * MIB)
#define BUFFER_BYTES_MIN (16 * KIB)

/* Since Linux 6.0, reading an event tells its lost records, without waiting for room to say so. */
#define FORMAT_LOST (1U << 4)

struct thread_event {
    struct perf_buffer *buffer; /* Null if none could be opened. */
    uint32_t execs;             /* When that was tried. */
};

struct perf_event_attr watch_idle_event(void)
{
    return (struct perf_event_attr){
        .size = sizeof(struct perf_event_attr),
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .sample_type = WATCH_FIELDS,
        .sample_id_all = 1,
        .disabled = 1,
        .exclude_kernel = 1,
        .exclude_hv = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
    };
}

int watch_probe(struct error *reason)
{
    struct perf_event_attr attributes = watch_idle_event();
    int result = perf_event_try(&attributes);

    if (result == 0)
        return 0;

    long level;
    const char *remedy = !kernel_read_setting(KERNEL_PARANOID_FILE, &level) ? "this kernel lacks it"
                         : level > 2
                             ? "ask for `sysctl kernel.perf_event_paranoid=2`"
                             : "allow perf_event_open in the container's or sandbox's policy";
    return error_set(reason, -result, "perf_event is not available (%s): %s", strerror(-result),
                     remedy);
}

int watch_explain(int result, struct error *reason)
{
    if (result == -ENOBUFS)
        return error_set(reason, ENOBUFS,
                         "perf_event has no memory that it may lock: raise `ulimit -l`");
    if (result == -EMFILE)
        return error_set(reason, EMFILE, "perf_event has too few descriptors: raise `ulimit -n`");
    return error_set(reason, -result, "perf_event cannot watch the job (%s)", strerror(-result));
}

struct watch *watch_create(struct recorder *recorder, const struct watch_plan *plan)
{
    struct watch *watch = memory_new(1, sizeof(*watch));
    struct perf_event_attr *model = &watch->plan.model;

    watch->recorder = recorder;
    watch->plan = *plan;
    watch->clock_offset_ns = kernel_clock_offset_ns();
    model->read_format = FORMAT_LOST;
    model->read_format = perf_event_try(model) == 0 ? FORMAT_LOST : 0;
    return watch;
}

void watch_destroy(struct watch *watch)
{
    array_for_each(fd, &watch->inherited_fds)
        close(*fd);
    array_for_each(buffer, &watch->buffers)
        perf_buffer_destroy(*buffer);
    wakeup_destroy(watch->wakeup);
    map_for_each(entry, &watch->thread_events)
        free(entry->value.pointer);
    map_finish(&watch->thread_events);
    array_finish(&watch->inherited_fds);
    array_finish(&watch->buffers);
    array_finish(&watch->cpus);
    array_finish(&watch->records);
    free(watch);
}

static void close_buffer(struct watch *watch, struct perf_buffer *buffer)
{
    for (size_t i = 0; i < watch->buffers.count; i++) {
        if (watch->buffers.items[i] == buffer)
            array_swap_remove(&watch->buffers, i);
    }
    perf_buffer_destroy(buffer);
}

static int open_event(const struct watch *watch, const struct perf_event_attr *attributes,
                      pid_t tid, int cpu)
{
    int fd = perf_event_open_on(attributes, tid, cpu);

    if (fd >= 0 && file_is_among_last(fd + watch->plan.spare_descriptors)) {
        close(fd);
        return -EMFILE;
    }
    return fd;
}

/* Only samples come at a known pace. */
static uint64_t shortest_fill_ns(const struct watch *watch, size_t buffer_bytes)
{
    const struct perf_event_attr *model = &watch->plan.model;

    return model->sample_stack_user
               ? buffer_bytes / MIN(model->sample_stack_user, buffer_bytes / 4) *
                     model->sample_period
               : 0;
}

static int open_buffer(struct watch *watch, struct perf_event_attr attributes, pid_t tid, int cpu,
                       size_t size, struct perf_buffer **buffer)
{
    attributes.watermark = 1;
    attributes.wakeup_watermark = (uint32_t)(size / 2);

    if (!watch->wakeup && !(watch->wakeup = wakeup_create(watch->recorder)))
        return -errno;

    int fd = open_event(watch, &attributes, tid, cpu);
    if (fd < 0)
        return fd;
    /* Its -EPERM means that no more memory may be locked. */
    if (perf_buffer_create(fd, size, buffer) < 0)
        return -ENOBUFS;
    wakeup_add(watch->wakeup, fd, shortest_fill_ns(watch, size));
    (*buffer)->is_shared = cpu >= 0;
    if (watch->plan.model.sample_type & PERF_SAMPLE_CPU)
        (*buffer)->bytes_after_time = sizeof(uint64_t);
    array_append(&watch->buffers, *buffer);
    return 0;
}

static struct perf_event_attr attributes_for(const struct watch *watch, size_t buffer_bytes,
                                             bool from_exec)
{
    struct perf_event_attr attributes = watch->plan.model;

    attributes.disabled = attributes.enable_on_exec = from_exec;
    if (watch->plan.fit)
        watch->plan.fit(watch->plan.context, &attributes, buffer_bytes);
    return attributes;
}

static size_t smallest_buffer_bytes(void)
{
    return MAX(BUFFER_BYTES_MIN, (size_t)getpagesize());
}

static size_t count_cpus(void)
{
    return (size_t)sysconf(_SC_NPROCESSORS_CONF);
}

/* The daemon's own idle events hold them, so that they outlast any process of the job. */
static int open_cpu_buffers(struct watch *watch, size_t cpu_count, size_t size)
{
    int result = 0;

    array_resize(&watch->cpus, cpu_count);
    for (size_t cpu = 0; result == 0 && cpu < cpu_count; cpu++) {
        result = open_buffer(watch, watch_idle_event(), 0, (int)cpu, size, &watch->cpus.items[cpu]);
        result = result == -ENODEV ? 0 : result;
    }
    if (result == 0)
        return 0;
    array_for_each(buffer, &watch->cpus) {
        if (*buffer)
            close_buffer(watch, *buffer);
    }
    watch->cpus.count = 0;
    return result;
}

static int prepare_cpu_buffers(struct watch *watch)
{
    size_t cpu_count = count_cpus();
    size_t size = watch->plan.cpu_bytes_max;
    int result = watch->cpus.count ? 0 : -ENOBUFS;

    while (size > watch->plan.cpu_bytes_usual && size * cpu_count > CPU_BUFFERS_BYTES)
        size /= 2;
    for (; result == -ENOBUFS && size >= smallest_buffer_bytes(); size /= 2)
        result = open_cpu_buffers(watch, cpu_count, size);
    return result;
}

size_t watch_next_event_count(const struct watch *watch, const struct process *process)
{
    return watch->inherited_fds.count + count_cpus() * process->threads.count;
}

static int open_inherited(struct watch *watch, pid_t tid, bool from_exec)
{
    int result = 0;

    for (size_t cpu = 0; result == 0 && cpu < watch->cpus.count; cpu++) {
        const struct perf_buffer *buffer = watch->cpus.items[cpu];

        if (!buffer)
            continue;

        struct perf_event_attr attributes = attributes_for(watch, buffer->size, from_exec);
        attributes.inherit = 1;
        int fd = open_event(watch, &attributes, tid, (int)cpu);
        if (fd >= 0)
            array_append(&watch->inherited_fds, fd);
        result = fd < 0 ? fd : ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, buffer->fd) < 0 ? -errno : 0;
    }
    return result;
}

int watch_each_cpu(struct watch *watch, const struct process *process, bool from_exec)
{
    int result = prepare_cpu_buffers(watch);

    watch->earlier_fd_count = watch->inherited_fds.count;
    for (size_t i = 0; result == 0 && i < process->threads.count; i++) {
        const struct thread *thread = process->threads.items[i];

        if (thread->tid && !thread->end_ns)
            result = open_inherited(watch, thread->tid, from_exec);
    }
    if (result < 0)
        watch_undo(watch);
    return result;
}

void watch_undo(struct watch *watch)
{
    while (watch->inherited_fds.count > watch->earlier_fd_count)
        close(watch->inherited_fds.items[--watch->inherited_fds.count]);
}

static struct thread_event *event_of(const struct watch *watch, const struct thread *thread)
{
    uintptr_t key = (uintptr_t)thread;

    return map_get(&watch->thread_events, &key, sizeof(key)).pointer;
}

int watch_thread(struct watch *watch, struct thread *thread, bool from_exec)
{
    struct thread_event *event = event_of(watch, thread);
    uintptr_t key = (uintptr_t)thread;
    int result = -ENOBUFS;

    if (!event) {
        event = memory_new(1, sizeof(*event));
        map_put(&watch->thread_events, &key, sizeof(key))->pointer = event;
    }
    event->execs = thread->process->execs;
    for (size_t size = watch->plan.thread_bytes;
         result == -ENOBUFS && size >= smallest_buffer_bytes(); size /= 2)
        result = open_buffer(watch, attributes_for(watch, size, from_exec), thread->tid, -1, size,
                             &event->buffer);
    return result;
}

void watch_remove_thread(struct watch *watch, struct thread *thread)
{
    struct thread_event *event = event_of(watch, thread);
    uintptr_t key = (uintptr_t)thread;

    if (!event)
        return;
    if (event->buffer) {
        watch->closed_lost_count += watch_read_lost(watch, event->buffer->fd);
        close_buffer(watch, event->buffer);
    }
    map_remove(&watch->thread_events, &key, sizeof(key));
    free(event);
}

static void close_for_threads(struct watch *watch, struct process *process)
{
    array_for_each(thread, &process->threads)
        watch_remove_thread(watch, *thread);
}

/* If another thread called exec, it has the main thread's number now, and not its event. */
static void follow_exec(struct watch *watch, struct process *process)
{
    struct thread_event *event = event_of(watch, process->main_thread);

    if (!event || !event->buffer || event->execs == process->execs)
        return;
    event->execs = process->execs;

    struct pollfd watched = {.fd = event->buffer->fd};
    if (poll(&watched, 1, 0) > 0 && watched.revents & POLLHUP && !process->main_thread->end_ns)
        close_for_threads(watch, process);
}

static void open_for_new_threads(struct watch *watch, struct process *process)
{
    follow_exec(watch, process);
    array_for_each(item, &process->threads) {
        struct thread *thread = *item;
        const struct thread_event *event = event_of(watch, thread);

        if (thread->tid && !thread->end_ns &&
            !(event && (event->buffer || event->execs == process->execs)))
            watch->plan.opened_late(watch->plan.context, thread,
                                    watch_thread(watch, thread, false));
    }
}

void watch_follow_threads(struct watch *watch)
{
    array_for_each(process, &watch->recorder->processes) {
        if (!(*process)->followed && !(*process)->end_noticed_ns)
            open_for_new_threads(watch, *process);
        else if ((*process)->followed && event_of(watch, (*process)->main_thread))
            close_for_threads(watch, *process);
    }
}
