/*
 * Runs in the kernel, at each probe: follows a thread's probed calls by their stack addresses, and
 * adds them up. It never writes to the job's memory. Each entry of a map has one writer, its
 * thread.
 */
#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_helpers.h>

#include "daemon/sources/probe/layout.h"

/* The daemon's PID namespace, or 0 if that is the first one. */
const volatile __u64 namespace_device = 0;
const volatile __u64 namespace_inode = 0;
/* Of the stack pointer among the saved registers. */
const volatile __u32 stack_pointer_offset = 0;
const volatile __u64 window_start_ns = 0;
const volatile __u64 window_end_ns = 0;
__u64 lost_count = 0;

static const struct probe_stack empty_stack;

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, PROBE_THREADS_MAX);
    __type(key, struct probe_thread_key);
    __type(value, struct probe_stack);
} perfd_stacks SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, PROBE_TOTALS_MAX);
    __type(key, struct probe_total_key);
    __type(value, struct probe_total);
} perfd_totals SEC(".maps");

struct hit {
    union probe_cookie cookie;
    struct probe_thread_key thread;
    __u64 stack_pointer;
    __u64 return_address;
};

static __always_inline __u64 read_word(__u64 address)
{
    __u64 word = 0;

    /* NOLINTNEXTLINE(performance-no-int-to-ptr): it is an address of the job's. */
    bpf_probe_read_user(&word, sizeof(word), (const void *)address);
    return word;
}

static __always_inline __u32 visible_tid(const struct hit *hit)
{
    struct bpf_pidns_info numbers = {0};

    if (!namespace_inode)
        return hit->thread.kernel_tid;
    bpf_get_ns_current_pid_tgid(namespace_device, namespace_inode, &numbers, sizeof(numbers));
    return numbers.pid;
}

/* The verifier must see a bound, which the compiler would drop as needless. */
static __always_inline struct probe_frame *frame_at(struct probe_stack *stack, __u64 index)
{
    __asm__ volatile("" : "+r"(index));
    return &stack->frames[index % PROBE_DEPTH_MAX];
}

static __always_inline struct probe_frame *top_frame(struct probe_stack *stack)
{
    return stack->depth ? frame_at(stack, stack->depth - 1) : NULL;
}

/* A call that an exception or longjmp has left lies below the stack's end, or is overwritten. */
static __always_inline bool encloses(const struct probe_frame *frame, const struct hit *hit)
{
    if (frame->stack_pointer == hit->stack_pointer)
        return hit->cookie.roles & PROBE_TAIL_TARGET && frame->site != hit->cookie.site &&
               frame->return_address == hit->return_address;
    return frame->stack_pointer > hit->stack_pointer &&
           read_word(frame->stack_pointer) == frame->return_address;
}

static __always_inline __u64 find_parent(struct probe_stack *stack, const struct hit *hit)
{
    for (int round = 0; round < PROBE_DEPTH_MAX; round++) {
        const struct probe_frame *frame = top_frame(stack);

        if (!frame)
            break;
        if (encloses(frame, hit))
            return stack->depth < PROBE_DEPTH_MAX ? frame->path : PROBE_PATH_NONE;
        stack->depth--;
    }
    return PROBE_PATH_ROOT;
}

static __always_inline __u64 extend_path(__u64 parent, __u32 site)
{
    __u64 hash = (parent ^ (__u64)site << 8) * 0x9e3779b97f4a7c15;

    return (hash ^ hash >> 29) | (__u64)1 << 63;
}

static __always_inline void enter(struct probe_stack *stack, const struct hit *hit)
{
    __u64 parent = stack ? find_parent(stack, hit) : PROBE_PATH_NONE;
    struct probe_total_key key = {hit->thread, extend_path(parent, hit->cookie.site)};
    struct probe_total *total = bpf_map_lookup_elem(&perfd_totals, &key);

    if (!total) {
        struct probe_total first = {parent, hit->cookie.site, .tid = visible_tid(hit)};

        bpf_map_update_elem(&perfd_totals, &key, &first, BPF_NOEXIST);
        total = bpf_map_lookup_elem(&perfd_totals, &key);
    }

    __u64 now_ns = bpf_ktime_get_ns();
    bool is_counted = now_ns >= window_start_ns && now_ns < window_end_ns;
    if (!total) {
        __sync_fetch_and_add(&lost_count, is_counted);
        return;
    }
    total->calls += is_counted;
    if (!stack || !(hit->cookie.roles & PROBE_TIMED) || stack->depth >= PROBE_DEPTH_MAX)
        return;
    *frame_at(stack, stack->depth) = (struct probe_frame){
        hit->stack_pointer, hit->return_address, now_ns, key.path, hit->cookie.site, is_counted};
    stack->depth++;
}

static __always_inline void credit(const struct probe_frame *frame, const struct hit *hit,
                                   __u64 now_ns)
{
    struct probe_total_key key = {hit->thread, frame->path};
    struct probe_total *total = bpf_map_lookup_elem(&perfd_totals, &key);
    __u64 start_ns = frame->start_ns > window_start_ns ? frame->start_ns : window_start_ns;
    __u64 end_ns = now_ns < window_end_ns ? now_ns : window_end_ns;

    if (!total || end_ns < start_ns)
        return;

    __u64 time_ns = end_ns - start_ns;
    total->total_ns += time_ns;
    total->timed_calls += frame->is_counted;
    if (!total->max_ns || time_ns < total->min_ns)
        total->min_ns = time_ns;
    if (time_ns > total->max_ns)
        total->max_ns = time_ns;
}

/* One return ends a function and all that reached it by tail calls. */
static __always_inline void leave(struct probe_stack *stack, const struct hit *hit)
{
    __u64 now_ns = bpf_ktime_get_ns();

    for (int round = 0; round < PROBE_DEPTH_MAX; round++) {
        const struct probe_frame *frame = top_frame(stack);

        if (!frame || frame->stack_pointer > hit->stack_pointer)
            break;
        stack->depth--;
        if (frame->stack_pointer == hit->stack_pointer &&
            frame->return_address == hit->return_address)
            credit(frame, hit, now_ns);
    }
}

SEC("uprobe")
int perfd_probe(void *registers)
{
    struct hit hit = {.cookie.number = bpf_get_attach_cookie(registers)};

    hit.thread = (struct probe_thread_key){hit.cookie.process, (__u32)bpf_get_current_pid_tgid()};
    bpf_probe_read_kernel(&hit.stack_pointer, sizeof(hit.stack_pointer),
                          (char *)registers + stack_pointer_offset);
    hit.return_address = read_word(hit.stack_pointer);

    struct probe_stack *stack = bpf_map_lookup_elem(&perfd_stacks, &hit.thread);
    if (!stack && hit.cookie.roles & PROBE_ENTRY) {
        bpf_map_update_elem(&perfd_stacks, &hit.thread, &empty_stack, BPF_NOEXIST);
        stack = bpf_map_lookup_elem(&perfd_stacks, &hit.thread);
    }
    if (hit.cookie.roles & PROBE_ENTRY && !(stack && stack->jumping_back == hit.stack_pointer))
        enter(stack, &hit);
    if (!stack)
        return 0;
    if (hit.cookie.roles & PROBE_RETURN)
        leave(stack, &hit);
    /* A signal handler may come between the jump and its target. */
    if (hit.stack_pointer >= stack->jumping_back)
        stack->jumping_back = hit.cookie.roles & PROBE_JUMP_BACK ? hit.stack_pointer : 0;
    return 0;
}

/* The kernel lets only a program under a licence that fits the GPL read memory. */
char LICENSE[] SEC("license") = "Dual BSD/GPL";
