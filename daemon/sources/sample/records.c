/* Decodes perf_event's records. perf_event_open(2) has their layouts. */
#include "daemon/sources/sample/records.h"

#include <string.h>

#include "daemon/job/merge.h"

/* The timer's interrupt and the copy of the stack. docs/performance.md has the measurement. */
#define SAMPLE_COST_NS (25 * NS_PER_US)
/* The copy has left the cache, and the unwinder would wait for its lines one after the other. */
#define PREFETCHED_BYTES (2 * KIB)
#define LINE_BYTES 64

#ifndef PERF_RECORD_MISC_MMAP_BUILD_ID
#define PERF_RECORD_MISC_MMAP_BUILD_ID (1 << 14)
#endif

struct sample_record {
    struct perf_event_header header;
    pid_t pid;
    pid_t tid;
    uint64_t time_ns;
    uint64_t abi;
    uint64_t words[]; /* Registers if there is an ABI, the copy's size, the copy, its used size. */
};

struct task_record {
    struct perf_event_header header;
    pid_t pid;
    pid_t parent_pid;
    pid_t tid;
    pid_t parent_tid;
};

struct name_record {
    struct perf_event_header header;
    pid_t pid;
    pid_t tid;
    char name[];
};

struct mapping_record {
    struct perf_event_header header;
    pid_t pid;
    pid_t tid;
    uint64_t start;
    uint64_t size;
    uint64_t offset;
    union {
        struct {
            uint64_t device;
            uint64_t inode;
            uint64_t generation;
        };
        struct {
            uint8_t build_id_size;
            uint8_t reserved[3];
            uint8_t build_id[20];
        };
    };
    uint32_t protection;
    uint32_t flags;
    char path[];
};

static uint32_t unwind_sample(struct sampler *sampler, struct thread *thread,
                              const struct sample_record *record)
{
    const uint64_t *copy = record->words + __builtin_popcountll(unwind_perf_register_mask());
    struct unwind_input input = {.stack = (const uint8_t *)(copy + 1)};

    unwind_registers_from_perf(&input.registers, record->words);
    /* With no stack to go by, a 32-bit program's sample is cut at its first frame. */
    if (copy[0] && record->abi == PERF_SAMPLE_REGS_ABI_64)
        input.stack_size = MIN(copy[0], copy[1 + copy[0] / sizeof(*copy)]);
    for (size_t offset = 0; offset < MIN(input.stack_size, PREFETCHED_BYTES); offset += LINE_BYTES)
        __builtin_prefetch(input.stack + offset);
    return sampler_unwind(sampler, thread, &input, SAMPLE_COST_NS);
}

static void take_sample(struct sampler *sampler, const struct sample_record *record,
                        uint64_t time_ns)
{
    struct recorder *recorder = sampler->recorder;
    struct process *process = tasks_discover_process(recorder, record->pid, time_ns);
    struct thread *thread = tasks_thread(process, record->tid, time_ns);
    bool in_kernel =
        (record->header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
    uint32_t stack = 0;

    /* During exec, the registers belong to a program that is no longer mapped. */
    if (record->abi != PERF_SAMPLE_REGS_ABI_NONE &&
        !(in_kernel && process->space.mappings.count < 3))
        stack = unwind_sample(sampler, thread, record);
    if (in_kernel || !stack)
        stack = dictionary_special_stack(&recorder->dictionary, stack, SITE_KERNEL);
    merge_add_sample(
        thread, (struct pending_sample){time_ns, NS_PER_S / recorder->options->rate_hz, stack});
}

static void take_fork(struct recorder *recorder, const struct task_record *record, uint64_t time_ns)
{
    struct process *parent = tasks_discover_process(recorder, record->parent_pid, time_ns);
    const struct thread *creator = tasks_find_thread(parent, record->parent_tid);
    struct process *process = tasks_find_process(recorder, record->pid);

    /* The number of one that has ended can be given out again. */
    if (!process || (record->pid == record->tid && process->main_thread->end_ns))
        process = tasks_add_process(recorder, record->pid, parent, time_ns);

    struct thread *thread = tasks_thread(process, record->tid, time_ns);
    if (thread->end_ns && thread->end_ns < time_ns)
        thread = tasks_add_thread(process, record->tid, time_ns);
    if (!thread_shares_row(thread))
        thread->row->start_ns = time_ns;
    if (creator)
        tasks_name_thread(thread, creator->name);
}

static void take_exit(struct recorder *recorder, const struct task_record *record, uint64_t time_ns)
{
    const struct process *process = tasks_find_process(recorder, record->pid);
    struct thread *thread = process ? tasks_find_thread(process, record->tid) : NULL;

    if (thread)
        tasks_end_thread(thread, time_ns);
}

static void take_name(struct recorder *recorder, const struct name_record *record, uint64_t time_ns)
{
    struct process *process = tasks_discover_process(recorder, record->pid, time_ns);

    if (record->header.misc & PERF_RECORD_MISC_COMM_EXEC) {
        tasks_note_exec(process, record->name, time_ns);
        address_space_finish(&process->space);
    } else {
        tasks_name_thread(tasks_thread(process, record->tid, time_ns), record->name);
    }
}

static void take_mapping(struct recorder *recorder, const struct mapping_record *record,
                         uint64_t time_ns)
{
    struct process *process = tasks_discover_process(recorder, record->pid, time_ns);
    struct mapped_file file = {.path = record->path};

    if (record->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
        file.build_id_size = MIN(record->build_id_size, sizeof(file.build_id));
        memcpy(file.build_id, record->build_id, file.build_id_size);
    } else {
        file.inode = record->inode;
    }
    address_space_map(&process->space,
                      &(struct mapping){record->start, record->start + record->size, record->offset,
                                        binary_set_open(recorder->binaries, process->pid, &file)});
}

void records_take(struct sampler *sampler, const struct perf_event_header *header, uint64_t time_ns)
{
    const void *record = header;

    switch (header->type) {
    case PERF_RECORD_SAMPLE:
        /* A task that has been reaped no longer has a number. */
        if (((const struct sample_record *)record)->tid > 0)
            take_sample(sampler, record, time_ns);
        break;
    case PERF_RECORD_FORK:
        take_fork(sampler->recorder, record, time_ns);
        break;
    case PERF_RECORD_EXIT:
        take_exit(sampler->recorder, record, time_ns);
        break;
    case PERF_RECORD_COMM:
        take_name(sampler->recorder, record, time_ns);
        break;
    case PERF_RECORD_MMAP2:
        take_mapping(sampler->recorder, record, time_ns);
        break;
    default:
        break;
    }
}

pid_t records_sampled_pid(const struct perf_event_header *header)
{
    return ((const struct sample_record *)header)->pid;
}
