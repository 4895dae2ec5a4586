/*
 * Opens and drains perf events. A process that joins gets one event per CPU, which its threads and
 * children inherit, and all events of a CPU share a buffer. Past the cap on events, each thread
 * gets an event and a buffer of its own, once it has been seen.
 */
#include "daemon/sources/sample/perf.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "daemon/sources/sample/buffer.h"
#include "daemon/sources/sample/records.h"
#include "shared/util/file.h"
#include "shared/util/kernel.h"
#include "shared/util/memory.h"
#include "shared/util/number.h"

/* A user may lock 516 KiB for each CPU, and RLIMIT_MEMLOCK on top, for all their jobs together. */
#define CPU_BUFFERS_BYTES (32 * MIB)
#define CPU_BUFFER_BYTES_MAX (2 * MIB)
#define CPU_BUFFER_BYTES_USUAL (512 * KIB)
#define THREAD_BUFFER_BYTES (256 * KIB)
#define BUFFER_BYTES_MIN (16 * KIB)
#define BUFFER_SAMPLES_MIN 4

/* Since Linux 6.0, reading an event tells its lost records, without waiting for room to say so. */
#define FORMAT_LOST (1U << 4)

struct thread_event {
    struct perf_buffer *buffer; /* Null if none could be opened. */
    uint32_t execs;             /* When that was tried. */
};

struct perf {
    struct sampler *sampler;
    struct recorder *recorder;
    struct perf_event_attr model;
    int64_t clock_offset_ns;

    ARRAY(struct perf_buffer *) cpus; /* Null for one that is offline. */
    ARRAY(int) inherited_fds;
    ARRAY(struct perf_buffer *) buffers; /* The CPUs' and the threads'. */
    uint64_t lost_count;                 /* As the records say. */
    uint64_t closed_lost_count;
    bool has_overflowed;

    perf_record_list records;
    uint64_t scratch[PERF_RECORD_SIZE_MAX / sizeof(uint64_t)];
};

static int open_event(const struct perf_event_attr *attributes, pid_t tid, int cpu)
{
    long fd = syscall(SYS_perf_event_open, attributes, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);

    return fd < 0 ? -errno : (int)fd;
}

static int try_event(const struct perf_event_attr *attributes)
{
    int fd = open_event(attributes, 0, -1);

    return fd < 0 ? fd : close(fd);
}

static struct perf_event_attr dummy_attributes(void)
{
    return (struct perf_event_attr){
        .size = sizeof(struct perf_event_attr),
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .sample_type = RECORD_FIELDS,
        .sample_id_all = 1,
        .disabled = 1,
        .exclude_kernel = 1,
        .exclude_hv = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
    };
}

int perf_probe(struct error *reason)
{
    struct perf_event_attr attributes = dummy_attributes();
    int result = try_event(&attributes);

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

/* Keeps each feature that the kernel and this user's privileges allow. */
static void choose_model(struct perf *perf)
{
    const struct daemon_options *options = perf->recorder->options;
    struct perf_event_attr *model = &perf->model;

    *model = dummy_attributes();
    model->task = model->comm = model->comm_exec = model->mmap = model->mmap2 = 1;
#ifdef PERF_RECORD_MISC_MMAP_BUILD_ID /* Headers from Linux 5.12 on. */
    model->build_id = 1;
    model->build_id = try_event(model) == 0;
#endif
    model->read_format = FORMAT_LOST;
    model->read_format = try_event(model) == 0 ? FORMAT_LOST : 0;
    if (!(options->sources & 1U << SOURCE_SAMPLE))
        return;

    model->config = PERF_COUNT_SW_CPU_CLOCK;
    model->sample_period = NS_PER_S / options->rate_hz;
    model->sample_type = RECORD_SAMPLE_FIELDS;
    model->sample_regs_user = unwind_perf_register_mask();
    model->exclude_kernel = 0;
    model->exclude_kernel = try_event(model) < 0;
    perf->recorder->kernel_is_sampled = !model->exclude_kernel;
}

/* The kernel stamps records with a clock that ignores the offset of a time namespace. */
static int64_t read_clock_offset_ns(void)
{
    char *text = file_read("/proc/self/timens_offsets", KIB, NULL);
    char *rest = text ? (char *)text_after(text, "monotonic") : NULL;
    int64_t offset_ns = 0;

    if (rest) {
        offset_ns = strtoll(rest, &rest, 10) * (int64_t)NS_PER_S;
        offset_ns += strtoll(rest, NULL, 10);
    }
    free(text);
    return offset_ns;
}

int perf_create(struct sampler *sampler, struct perf **created, struct error *reason)
{
    int result = perf_probe(reason);
    if (result < 0)
        return result;

    struct perf *perf = *created = memory_new(1, sizeof(*perf));
    perf->sampler = sampler;
    perf->recorder = sampler->recorder;
    perf->clock_offset_ns = read_clock_offset_ns();
    choose_model(perf);
    return 0;
}

void perf_destroy(struct perf *perf)
{
    array_for_each(fd, &perf->inherited_fds)
        close(*fd);
    array_for_each(buffer, &perf->buffers)
        perf_buffer_destroy(*buffer);
    array_finish(&perf->inherited_fds);
    array_finish(&perf->buffers);
    array_finish(&perf->cpus);
    array_finish(&perf->records);
    free(perf);
}

static void close_buffer(struct perf *perf, struct perf_buffer *buffer)
{
    for (size_t i = 0; i < perf->buffers.count; i++) {
        if (perf->buffers.items[i] == buffer)
            array_swap_remove(&perf->buffers, i);
    }
    perf_buffer_destroy(buffer);
}

static int open_buffer(struct perf *perf, struct perf_event_attr attributes, pid_t tid, int cpu,
                       size_t size, struct perf_buffer **buffer)
{
    attributes.watermark = 1;
    attributes.wakeup_watermark = (uint32_t)(size / 2);

    int fd = open_event(&attributes, tid, cpu);
    if (fd < 0)
        return fd;
    if (file_is_among_last(fd)) {
        close(fd);
        return -EMFILE;
    }
    /* Its -EPERM means that no more memory may be locked. */
    if (perf_buffer_create(fd, size, perf->recorder, buffer) < 0)
        return -ENOBUFS;
    (*buffer)->is_shared = cpu >= 0;
    array_append(&perf->buffers, *buffer);
    return 0;
}

static struct perf_event_attr attributes_for(const struct perf *perf, size_t buffer_bytes)
{
    struct perf_event_attr attributes = perf->model;
    size_t stack_bytes = MIN(SAMPLE_STACK_BYTES, buffer_bytes / BUFFER_SAMPLES_MIN);

    if (!(attributes.sample_type & PERF_SAMPLE_STACK_USER))
        return attributes;
    attributes.sample_stack_user = (uint32_t)stack_bytes;
    if (stack_bytes < SAMPLE_STACK_BYTES)
        recorder_note(perf->recorder, source_name(SOURCE_SAMPLE),
                      "little memory could be locked, so stacks are cut after %zu KiB; raise "
                      "`ulimit -l`",
                      (size_t)(stack_bytes / KIB));
    return attributes;
}

/* The daemon's own idle events hold them, so that they outlast any process of the job. */
static int open_cpu_buffers(struct perf *perf, size_t cpu_count, size_t size)
{
    int result = 0;

    array_resize(&perf->cpus, cpu_count);
    for (size_t cpu = 0; result == 0 && cpu < cpu_count; cpu++) {
        result = open_buffer(perf, dummy_attributes(), 0, (int)cpu, size, &perf->cpus.items[cpu]);
        result = result == -ENODEV ? 0 : result;
    }
    if (result == 0)
        return 0;
    array_for_each(buffer, &perf->cpus) {
        if (*buffer)
            close_buffer(perf, *buffer);
    }
    perf->cpus.count = 0;
    return result;
}

static int prepare_cpu_buffers(struct perf *perf, size_t cpu_count)
{
    size_t size = CPU_BUFFER_BYTES_MAX;
    int result = perf->cpus.count ? 0 : -ENOBUFS;

    while (size > CPU_BUFFER_BYTES_USUAL && size * cpu_count > CPU_BUFFERS_BYTES)
        size /= 2;
    for (; result == -ENOBUFS && size >= MAX(BUFFER_BYTES_MIN, (size_t)getpagesize()); size /= 2)
        result = open_cpu_buffers(perf, cpu_count, size);
    return result;
}

static int open_inherited(struct perf *perf, pid_t pid)
{
    size_t first = perf->inherited_fds.count;
    int result = 0;

    for (size_t cpu = 0; result == 0 && cpu < perf->cpus.count; cpu++) {
        const struct perf_buffer *buffer = perf->cpus.items[cpu];

        if (!buffer)
            continue;

        struct perf_event_attr attributes = attributes_for(perf, buffer->size);
        attributes.inherit = attributes.enable_on_exec = 1;
        int fd = open_event(&attributes, pid, (int)cpu);
        if (fd >= 0)
            array_append(&perf->inherited_fds, fd);
        result = fd < 0 ? fd : ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, buffer->fd) < 0 ? -errno : 0;
    }
    while (result < 0 && perf->inherited_fds.count > first)
        close(perf->inherited_fds.items[--perf->inherited_fds.count]);
    return result;
}

static int open_for_thread(struct perf *perf, struct thread *thread, bool from_exec)
{
    struct thread_event *event = thread->sampler;
    int result = -ENOBUFS;

    if (!event)
        event = thread->sampler = memory_new(1, sizeof(*event));
    event->execs = thread->process->execs;
    for (size_t size = THREAD_BUFFER_BYTES;
         result == -ENOBUFS && size >= MAX(BUFFER_BYTES_MIN, (size_t)getpagesize()); size /= 2) {
        struct perf_event_attr attributes = attributes_for(perf, size);

        attributes.disabled = attributes.enable_on_exec = from_exec;
        result = open_buffer(perf, attributes, thread->tid, -1, size, &event->buffer);
    }
    return result;
}

int perf_join(struct perf *perf, struct process *process, struct error *reason)
{
    size_t cpu_count = (size_t)sysconf(_SC_NPROCESSORS_CONF);
    size_t event_count = perf->inherited_fds.count + cpu_count;
    bool fits = event_count <= perf->recorder->options->max_perf_events;
    /* The other half is for segments, binaries and the events of single threads. */
    bool has_descriptors = event_count + cpu_count <= (size_t)getdtablesize() / 2;

    process->followed = fits && has_descriptors && prepare_cpu_buffers(perf, cpu_count) == 0 &&
                        open_inherited(perf, process->pid) == 0;

    int result = process->followed ? 0 : open_for_thread(perf, process->main_thread, true);
    if (result == -ENOBUFS)
        return error_set(reason, ENOBUFS,
                         "perf_event has no memory that it may lock: raise `ulimit -l`");
    if (result < 0)
        return error_set(reason, -result, "perf_event cannot watch the job (%s)",
                         strerror(-result));
    if (!process->followed)
        error_set(reason, E2BIG,
                  "%s, so each thread is sampled only once it has been seen, and short ones may "
                  "be missed",
                  !fits              ? "ranks times CPUs is past --max-perf-events"
                  : !has_descriptors ? "ranks times CPUs is past half of `ulimit -n`"
                                     : "perf_event could not be opened for each CPU");
    return 0;
}

static void close_for_threads(struct perf *perf, struct process *process)
{
    array_for_each(thread, &process->threads)
        perf_remove_thread(perf, *thread);
}

/* If another thread called exec, it has the main thread's number now, and not its event. */
static void follow_exec(struct perf *perf, struct process *process)
{
    struct thread_event *event = process->main_thread->sampler;

    if (!event || !event->buffer || event->execs == process->execs)
        return;
    event->execs = process->execs;

    struct pollfd watched = {.fd = event->buffer->fd};
    if (poll(&watched, 1, 0) > 0 && watched.revents & POLLHUP && !process->main_thread->end_ns)
        close_for_threads(perf, process);
}

static void open_for_new_threads(struct perf *perf, struct process *process)
{
    follow_exec(perf, process);
    array_for_each(item, &process->threads) {
        struct thread *thread = *item;
        const struct thread_event *event = thread->sampler;

        if (!thread->tid || thread->end_ns ||
            (event && (event->buffer || event->execs == process->execs)))
            continue;

        int result = open_for_thread(perf, thread, false);
        /* What it mapped until now was reported to nobody. */
        process->mapped_ns = 0;
        if (result < 0 && result != -ESRCH && perf->model.sample_period)
            recorder_note(perf->recorder, source_name(SOURCE_SAMPLE),
                          "some threads could not be sampled: %s",
                          result == -ENOBUFS ? "raise `ulimit -l`" : strerror(-result));
    }
}

static int compare_records(const void *left, const void *right)
{
    const struct perf_record *one = left;
    const struct perf_record *other = right;

    return one->time_ns != other->time_ns ? COMPARE(one->time_ns, other->time_ns)
                                          : COMPARE(one->position, other->position);
}

/* A process whose start was lost has inherited events, and must not get its own on top. */
static void notice_inheritance(struct perf *perf, pid_t sampled_pid)
{
    struct process *process = tasks_find_process(perf->recorder, sampled_pid);

    if (process)
        process->followed = true;
}

static void count_lost(struct perf *perf, uint64_t count)
{
    Perfd__V1__Source *row = perf->recorder->source_rows[SOURCE_SAMPLE];

    if (count > row->lost && perf->model.sample_period) {
        row->lost = count;
        ledger_touch(row);
    }
}

void perf_drain(struct perf *perf, uint64_t horizon_ns)
{
    struct recorder *recorder = perf->recorder;
    uint64_t lost_count = perf->lost_count;

    perf->records.count = 0;
    array_for_each(item, &perf->buffers) {
        struct perf_buffer *buffer = *item;
        size_t free_bytes =
            perf_buffer_list(buffer, horizon_ns - (uint64_t)perf->clock_offset_ns, &perf->records);

        /* The kernel tells of a loss only with its next record, which may never come. */
        if (free_bytes <= MIN(SAMPLE_STACK_BYTES, buffer->size / BUFFER_SAMPLES_MIN) + KIB)
            perf->has_overflowed = recorder->records_were_lost = true;
    }
    array_sort(&perf->records, compare_records);
    array_for_each(record, &perf->records) {
        const struct perf_event_header *header = perf_record_read(record, perf->scratch);

        perf->lost_count +=
            records_take(perf->sampler, header, record->time_ns + (uint64_t)perf->clock_offset_ns);
        if (record->buffer->is_shared && header->type == PERF_RECORD_SAMPLE)
            notice_inheritance(perf, records_sampled_pid(header));
    }
    array_for_each(buffer, &perf->buffers)
        perf_buffer_release(*buffer);
    recorder->records_were_lost |= perf->lost_count > lost_count;
    count_lost(perf, perf->lost_count);

    array_for_each(process, &recorder->processes) {
        if (!(*process)->followed && !(*process)->end_noticed_ns)
            open_for_new_threads(perf, *process);
        else if ((*process)->followed && (*process)->main_thread->sampler)
            close_for_threads(perf, *process);
    }
}

bool perf_has_news(struct perf *perf)
{
    array_for_each(buffer, &perf->buffers) {
        if (perf_buffer_has_news(*buffer))
            return true;
    }
    return false;
}

static uint64_t read_lost(const struct perf *perf, int fd)
{
    uint64_t values[2] = {0};

    return perf->model.read_format && read(fd, values, sizeof(values)) == sizeof(values) ? values[1]
                                                                                         : 0;
}

void perf_snapshot(struct perf *perf)
{
    uint64_t count = perf->closed_lost_count;

    if (!perf->has_overflowed)
        return;
    perf->has_overflowed = false;
    array_for_each(fd, &perf->inherited_fds)
        count += read_lost(perf, *fd);
    array_for_each(buffer, &perf->buffers)
        count += read_lost(perf, (*buffer)->fd);
    count_lost(perf, count);
}

void perf_remove_thread(struct perf *perf, struct thread *thread)
{
    struct thread_event *event = thread->sampler;

    if (event && event->buffer) {
        perf->closed_lost_count += read_lost(perf, event->buffer->fd);
        close_buffer(perf, event->buffer);
    }
    free(event);
    thread->sampler = NULL;
}
