/*
 * Runs in the kernel: reports the switches and wake-ups of the job's threads, and who else has a
 * CPU while one of them waits for it.
 */
#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "daemon/sources/sched/event.h"

#define TASK_UNINTERRUPTIBLE 0x2
#define TASK_DEAD 0x80
#define PF_KTHREAD 0x200000
#define NAMESPACE_DEPTH_MAX 8

/* Switches between other tasks are reported no more often, and the last one gets the time. */
#define OTHERS_INTERVAL_NS 100000
#define EVENTS_PER_LOOK 256

/* The few fields that are read. libbpf finds where the running kernel has them. */
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct ns_common {
    unsigned int inum;
};

struct pid_namespace {
    struct ns_common ns;
};

struct upid {
    int nr;
    struct pid_namespace *ns;
};

struct pid {
    unsigned int level;
    struct upid numbers[1];
};

struct task_struct {
    unsigned int __state;
    unsigned int flags;
    int wake_cpu;
    int pid;
    int tgid;
    struct task_struct *group_leader;
    struct pid *thread_pid;
    char comm[SCHED_NAME_SIZE];
};

/* Before Linux 5.14. */
struct task_struct___old {
    long state;
};
#pragma clang attribute pop

struct cpu_state {
    __u64 reported_ns;
    __u32 is_contested; /* A thread of the job has waited for it since it was last idle. */
    __u32 event_count;
    char rest_of_cache_line[112];
};

/* The daemon's PID namespace, or 0 if that is the first one. */
const volatile __u32 pid_namespace = 0;
const volatile __u64 wakeup_bytes = 0;
__u64 lost_count = 0;

/* A bit for each process of the job. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, SCHED_PIDS_MAX / 64);
    __type(key, __u32);
    __type(value, __u64);
} perfd_members SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __type(key, __u32);
    __type(value, struct cpu_state);
} perfd_cpus SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
} perfd_events SEC(".maps");

/* Returns 0 for a task that the daemon's namespace cannot see. */
static __always_inline int number_in_namespace(struct pid *pid)
{
    unsigned int depth = BPF_CORE_READ(pid, level);
    char *numbers = (char *)pid + bpf_core_field_offset(pid->numbers);

    for (unsigned int level = 1; level <= NAMESPACE_DEPTH_MAX && level <= depth; level++) {
        struct upid *number = (struct upid *)(numbers + level * bpf_core_type_size(struct upid));

        if (BPF_CORE_READ(number, ns, ns.inum) == pid_namespace)
            return BPF_CORE_READ(number, nr);
    }
    return 0;
}

static __always_inline int pid_of(struct task_struct *task)
{
    return pid_namespace ? number_in_namespace(task->group_leader->thread_pid) : task->tgid;
}

static __always_inline int tid_of(struct task_struct *task)
{
    return pid_namespace ? number_in_namespace(task->thread_pid) : task->pid;
}

static __always_inline __u64 *word_of(__u32 pid)
{
    __u32 index = pid / 64;

    return bpf_map_lookup_elem(&perfd_members, &index);
}

/* Returns its process's number, or 0 if it is not the job's. */
static __always_inline int member_pid(struct task_struct *task)
{
    __u32 pid = pid_of(task);
    const __u64 *word = word_of(pid);

    return word && *word >> pid % 64 & 1 ? (int)pid : 0;
}

static __always_inline struct sched_event *start_event(__u32 cpu)
{
    struct sched_event *event = bpf_ringbuf_reserve(&perfd_events, sizeof(*event), 0);

    if (!event) {
        __sync_fetch_and_add(&lost_count, 1);
        return NULL;
    }
    *event = (struct sched_event){.time_ns = bpf_ktime_get_ns(), .cpu = cpu};
    return event;
}

static __always_inline __u16 why_leaving(struct task_struct *task)
{
    long state = bpf_core_field_exists(task->__state) ? task->__state
                                                      : ((struct task_struct___old *)task)->state;

    if (state == 0)
        return 0;
    if (state & TASK_DEAD)
        return SCHED_ENDS;
    return state & TASK_UNINTERRUPTIBLE ? SCHED_AWAITS_IO : SCHED_SLEEPS;
}

static __always_inline void describe_other(struct sched_event *event, struct task_struct *task)
{
    if (task->pid == 0) {
        event->flags |= SCHED_OTHER_IS_IDLE;
        return;
    }
    event->flags |= task->flags & PF_KTHREAD ? SCHED_OTHER_IS_KERNEL : 0;
    event->other_pid = pid_of(task);
    bpf_core_read(event->other_name, sizeof(event->other_name), &task->group_leader->comm);
}

/* The daemon comes by itself, and is woken only if the buffer fills faster than that. */
static __always_inline __u64 wakeup_flag(struct cpu_state *cpu)
{
    return ++cpu->event_count % EVENTS_PER_LOOK == 0 &&
                   bpf_ringbuf_query(&perfd_events, BPF_RB_AVAIL_DATA) >= wakeup_bytes
               ? BPF_RB_FORCE_WAKEUP
               : BPF_RB_NO_WAKEUP;
}

SEC("tp_btf/sched_switch")
int perfd_switch(const __u64 *arguments)
{
    bool is_preempted = arguments[0];
    struct task_struct *leaving = (struct task_struct *)arguments[1];
    struct task_struct *entering = (struct task_struct *)arguments[2];
    __u32 number = bpf_get_smp_processor_id();
    struct cpu_state *cpu = bpf_map_lookup_elem(&perfd_cpus, &number);
    int leaving_pid = member_pid(leaving);
    int entering_pid = member_pid(entering);

    if (!cpu)
        return 0;
    if (!leaving_pid && !entering_pid &&
        (!cpu->is_contested ||
         (entering->pid != 0 && bpf_ktime_get_ns() - cpu->reported_ns < OTHERS_INTERVAL_NS)))
        return 0;
    if (entering->pid == 0)
        cpu->is_contested = false;

    struct sched_event *event = start_event(number);
    if (!event)
        return 0;
    cpu->reported_ns = event->time_ns;
    if (leaving_pid) {
        event->leaving = (struct sched_task){leaving_pid, tid_of(leaving)};
        event->flags = is_preempted ? 0 : why_leaving(leaving);
        cpu->is_contested |= !event->flags;
    }
    if (entering_pid)
        event->entering = (struct sched_task){entering_pid, tid_of(entering)};
    if (!leaving_pid)
        describe_other(event, leaving);
    else if (!entering_pid)
        describe_other(event, entering);
    bpf_ringbuf_submit(event, wakeup_flag(cpu));
    return 0;
}

static __always_inline void report_wakeup(struct task_struct *task)
{
    int pid = member_pid(task);

    if (!pid)
        return;

    __u32 number = task->wake_cpu;
    struct cpu_state *cpu = bpf_map_lookup_elem(&perfd_cpus, &number);
    if (cpu && !cpu->is_contested)
        cpu->is_contested = true;

    struct sched_event *event = start_event(number);
    if (!event)
        return;
    event->flags = SCHED_WAKE;
    event->entering = (struct sched_task){pid, tid_of(task)};
    bpf_ringbuf_submit(event, BPF_RB_NO_WAKEUP);
}

SEC("tp_btf/sched_wakeup")
int perfd_wakeup(const __u64 *arguments)
{
    report_wakeup((struct task_struct *)arguments[0]);
    return 0;
}

/* A new process takes its parent's bit, so nothing need clear that of one that ends. */
SEC("tp_btf/sched_process_fork")
int perfd_fork(const __u64 *arguments)
{
    struct task_struct *child = (struct task_struct *)arguments[1];
    __u32 pid = pid_of(child);
    __u64 *word = word_of(pid);
    __u64 bit = (__u64)1 << pid % 64;

    if (!word || !pid || child->pid != child->tgid)
        return 0;

    __u64 wanted = member_pid((struct task_struct *)arguments[0]) ? bit : 0;
    /* Nobody else changes this bit now, and adding is the atomic step that every kernel has. */
    if ((*word & bit) != wanted)
        __sync_fetch_and_add(word, wanted ? bit : -bit);
    return 0;
}

/* The kernel lets only a program under a licence that fits the GPL read its structures. */
char LICENSE[] SEC("license") = "Dual BSD/GPL";
