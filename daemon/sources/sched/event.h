/* What the scheduler did, as the BPF program writes it and the fallback imitates it. */
#pragma once

#include <linux/types.h>

/* The kernel allows no higher pid_max. */
#define SCHED_PIDS_MAX (1 << 22)
#define SCHED_CPUS_MAX 8192
#define SCHED_NAME_SIZE 16

enum sched_flag {
    SCHED_WAKE = 1 << 0, /* `entering` only joins the CPU's queue. */

    /* Why `leaving` does. With none of these, it could have run on. */
    SCHED_BLOCKS = 1 << 1,
    SCHED_SLEEPS = 1 << 2,
    SCHED_AWAITS_IO = 1 << 3,
    SCHED_ENDS = 1 << 4,

    /* What the other task is. */
    SCHED_OTHER_IS_IDLE = 1 << 5,
    SCHED_OTHER_IS_KERNEL = 1 << 6,
    SCHED_OTHER_IS_UNKNOWN = 1 << 7,
};

/* In the daemon's PID namespace. All zeros if the task is not the job's. */
struct sched_task {
    __s32 pid;
    __s32 tid;
};

struct sched_event {
    __u64 time_ns;
    __u16 cpu;
    __u16 flags;
    /* The other task: the one that leaves if that is not the job's, else the one that enters. */
    __s32 other_pid;
    struct sched_task leaving;
    struct sched_task entering;
    char other_name[SCHED_NAME_SIZE];
};
