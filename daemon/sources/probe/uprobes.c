/* Places a file's probes with one link where the kernel can, and else as a perf event each. */
#include "daemon/sources/probe/uprobes.h"

#include <asm/ptrace.h>
#include <pthread.h>
#include <string.h>
#include <sys/stat.h>

#include "daemon/sources/bpf/loader.h"
#include "daemon/sources/perf_event.h"
#include "daemon/sources/probe/calls.skeleton.h"
#include "shared/util/kernel.h"
#include "shared/util/memory.h"

#define TYPE_FILE "/sys/bus/event_source/devices/uprobe/type"
#define CLOSER_STACK_SIZE (256 * KIB)

#if defined(__x86_64__)
#define STACK_POINTER_OFFSET offsetof(struct pt_regs, rsp)
#else
#define STACK_POINTER_OFFSET offsetof(struct user_pt_regs, sp)
#endif

/* BPF_TRACE_UPROBE_MULTI and its request, which the headers before Linux 6.6 lack. */
#define ATTACH_MANY 48

struct many_request {
    uint32_t program_fd;
    uint32_t target_fd;
    uint32_t attach_type;
    uint32_t link_flags;
    uint64_t path;
    uint64_t offsets;
    uint64_t counter_offsets;
    uint64_t cookies;
    uint32_t count;
    uint32_t flags;
    int32_t pid;
    uint32_t padding;
};

struct uprobes {
    struct calls *program;
    bool links_many;
    long event_type;
};

int uprobes_check(struct error *reason)
{
    if (!bpf_has_capability(CAPABILITY_SYS_ADMIN))
        return error_set(reason, EPERM,
                         "--probe needs root (CAP_SYS_ADMIN); without it, --view hotspots samples "
                         "the same functions, and -finstrument-functions counts them");
    if (access(TYPE_FILE, R_OK) < 0)
        return error_set(reason, ENOTSUP, "--probe needs a kernel with CONFIG_UPROBE_EVENTS");
    return 0;
}

static int link_many(int program_fd, pid_t pid, const char *path, const uint64_t *offsets,
                     const uint64_t *cookies, size_t count)
{
    struct many_request request = {
        .program_fd = (uint32_t)program_fd,
        .attach_type = ATTACH_MANY,
        .path = (uintptr_t)path,
        .offsets = (uintptr_t)offsets,
        .cookies = (uintptr_t)cookies,
        .count = (uint32_t)count,
        .pid = pid,
    };
    long fd = syscall(SYS_bpf, BPF_LINK_CREATE, &request, sizeof(request));

    return fd < 0 ? -errno : (int)fd;
}

/* At first such links saw one thread alone. The kernels that mend it also refuse a negative pid. */
static bool can_link_many(void)
{
    const struct bpf_insn code[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K},
                                    {.code = BPF_JMP | BPF_EXIT}};
    const struct bpf_prog_load_opts options = {.sz = sizeof(options),
                                               .expected_attach_type = ATTACH_MANY};
    int fd = bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "GPL", code, LENGTH(code), &options);
    const uint64_t zero = 0;

    if (fd < 0)
        return false;

    bool can = link_many(fd, 0, "/", &zero, &zero, 1) == -EBADF &&
               link_many(fd, -1, "/", &zero, &zero, 1) == -EINVAL;
    close(fd);
    return can;
}

static int load(struct uprobes *uprobes, const struct agent_settings *agent)
{
    struct calls *program = uprobes->program = calls__open();
    uint64_t offset_ns = (uint64_t)kernel_clock_offset_ns();
    struct stat namespace;

    if (!program || stat("/proc/self/ns/pid", &namespace) < 0)
        return -errno;
    program->rodata->namespace_device = namespace.st_dev;
    program->rodata->namespace_inode =
        namespace.st_ino == FIRST_PID_NAMESPACE ? 0 : namespace.st_ino;
    program->rodata->stack_pointer_offset = STACK_POINTER_OFFSET;
    program->rodata->window_start_ns =
        agent->window_start_ns ? agent->window_start_ns - offset_ns : 0;
    program->rodata->window_end_ns =
        agent->window_end_ns ? agent->window_end_ns - offset_ns : UINT64_MAX;
    uprobes->links_many = can_link_many();
    if (uprobes->links_many)
        bpf_program__set_expected_attach_type(program->progs.perfd_probe, ATTACH_MANY);
    kernel_read_setting(TYPE_FILE, &uprobes->event_type);
    return calls__load(program);
}

struct uprobes *uprobes_create(const struct daemon_options *options, struct error *reason)
{
    if (uprobes_check(reason) < 0)
        return NULL;

    struct uprobes *uprobes = memory_new(1, sizeof(*uprobes));
    libbpf_set_print(NULL);

    int result = load(uprobes, &options->agent);
    if (result == 0)
        return uprobes;
    uprobes_destroy(uprobes);
    error_set(reason, -result, "the kernel refused --probe's eBPF program (%s), which needs %s",
              strerror(-result),
              result == -EPERM ? "root outside any user namespace or sandbox" : "Linux 5.15");
    return NULL;
}

void uprobes_destroy(struct uprobes *uprobes)
{
    calls__destroy(uprobes->program);
    free(uprobes);
}

static int link_one(const struct uprobes *uprobes, pid_t pid, const char *path, uint64_t offset,
                    uint64_t cookie)
{
    const struct perf_event_attr attributes = {.type = (uint32_t)uprobes->event_type,
                                               .size = sizeof(attributes),
                                               .uprobe_path = (uintptr_t)path,
                                               .probe_offset = offset};
    struct bpf_link_create_opts options;
    int event_fd = perf_event_open_on(&attributes, pid, -1);

    if (event_fd < 0)
        return event_fd;
    memset(&options, 0, sizeof(options));
    options.sz = sizeof(options);
    options.perf_event.bpf_cookie = cookie;

    /* The link keeps the event. */
    int fd = bpf_link_create(bpf_program__fd(uprobes->program->progs.perfd_probe), event_fd,
                             BPF_PERF_EVENT, &options);
    close(event_fd);
    return fd;
}

void uprobes_place(struct uprobes *uprobes, struct process *process, const char *path,
                   probe_point_list *points, struct uprobe_links *links,
                   void (*refuse)(struct process *, const struct probe_point *, int code))
{
    int program_fd = bpf_program__fd(uprobes->program->progs.perfd_probe);
    uint64_t *offsets = memory_new(points->count, sizeof(*offsets));
    uint64_t *cookies = memory_new(points->count, sizeof(*cookies));
    size_t batch = uprobes->links_many ? points->count : 1;

    for (size_t i = 0; i < points->count; i++) {
        const struct probe_point *point = &points->items[i];

        offsets[i] = point->offset;
        cookies[i] = (union probe_cookie){.process = process->row->id,
                                          .site = point->site,
                                          .roles = point->roles}
                         .number;
    }
    for (size_t done = 0; done < points->count;) {
        size_t count = MIN(batch, points->count - done);
        int fd =
            uprobes->links_many
                ? link_many(program_fd, process->pid, path, offsets + done, cookies + done, count)
                : link_one(uprobes, process->pid, path, offsets[done], cookies[done]);

        if (fd == -ESRCH)
            break;
        /* One instruction that the kernel cannot step over fails them all. */
        if (fd < 0 && count > 1) {
            batch = count / 2;
            continue;
        }
        if (fd < 0)
            refuse(process, &points->items[done], -fd);
        else
            array_append(&links->fds, fd);
        if (fd == -UPROBE_UNFIT)
            points->items[done].site = 0;
        done += count;
        batch = uprobes->links_many ? 2 * count : 1;
    }
    for (size_t i = points->count; i-- > 0;) {
        if (!points->items[i].site)
            array_swap_remove(points, i);
    }
    free(offsets);
    free(cookies);
}

static void *close_links(void *context)
{
    struct uprobe_links *links = context;

    array_for_each(fd, &links->fds)
        close(*fd);
    array_finish(&links->fds);
    free(links);
    return NULL;
}

void uprobes_remove(struct uprobe_links *links)
{
    struct uprobe_links *taken = memory_copy(links, sizeof(*links));
    pthread_attr_t attributes;
    pthread_t thread;

    *links = (struct uprobe_links){0};
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, CLOSER_STACK_SIZE);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    if (!taken->fds.count || pthread_create(&thread, &attributes, close_links, taken) != 0)
        close_links(taken);
    pthread_attr_destroy(&attributes);
}

int uprobes_stacks_fd(const struct uprobes *uprobes)
{
    return bpf_map__fd(uprobes->program->maps.perfd_stacks);
}

int uprobes_totals_fd(const struct uprobes *uprobes)
{
    return bpf_map__fd(uprobes->program->maps.perfd_totals);
}

uint64_t uprobes_lost_count(const struct uprobes *uprobes)
{
    return __atomic_load_n(&uprobes->program->bss->lost_count, __ATOMIC_RELAXED);
}
