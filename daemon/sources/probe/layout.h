/* What the BPF program is told at each probe, and what it keeps for the daemon to read. */
#pragma once

#include <linux/types.h>

#define PROBE_DEPTH_MAX 32
#define PROBE_THREADS_MAX 8192
#define PROBE_TOTALS_MAX 65536

/* A path is a hash of its functions, which is never one of these. */
#define PROBE_PATH_ROOT 0
#define PROBE_PATH_NONE 1

/* What an instruction is. One with no role follows a jump back, and shows that it was not taken. */
enum probe_role {
    PROBE_ENTRY = 1 << 0,
    PROBE_TIMED = 1 << 1,       /* The returns of the function that starts here have probes. */
    PROBE_TAIL_TARGET = 1 << 2, /* Another probed function ends with a jump to this one. */
    PROBE_RETURN = 1 << 3,
    PROBE_JUMP_BACK = 1 << 4, /* To the entry, which is then no call. */
};

union probe_cookie {
    __u64 number;
    struct {
        __u32 process;   /* The id of its row. */
        __u32 site : 24; /* Of an entry. */
        __u32 roles : 8;
    };
};

struct probe_thread_key {
    __u32 process;
    __u32 kernel_tid; /* In the first PID namespace. */
};

struct probe_frame {
    __u64 stack_pointer; /* At the entry, and so at the return. */
    __u64 return_address;
    __u64 start_ns;
    __u64 path;
    __u32 site;
    __u32 is_counted;
};

struct probe_stack {
    __u64 jumping_back; /* The stack pointer at such a jump, or 0. */
    __u64 depth;
    struct probe_frame frames[PROBE_DEPTH_MAX];
};

struct probe_total_key {
    struct probe_thread_key thread;
    __u64 path;
};

struct probe_total {
    __u64 parent;
    __u32 site;
    __u32 tid; /* In the daemon's PID namespace; 0 if that is not the thread's own. */
    __u64 calls;
    __u64 timed_calls;
    __u64 total_ns;
    __u64 min_ns;
    __u64 max_ns;
};
