/* Credits the difference between each total and what was last read of it. */
#include "daemon/sources/probe/harvest.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/uio.h>

#include "shared/util/kernel.h"
#include "shared/util/memory.h"
#include "shared/util/number.h"

#define BATCH_SIZE 256
#define UNTIMED_NOTES_MAX 6

/* What a row has been given for one total. */
struct credit {
    uint64_t calls;
    uint64_t untimed_calls;
    uint64_t total_ns;
    uint32_t open;

    /* The last call that was seen to be open, and for how long it had been. */
    uint64_t open_start_ns;
    uint64_t open_ns;
};

struct sum {
    const char *name;
    uint64_t calls;
    uint64_t untimed_calls;
};

struct item {
    struct probe_total_key key;
    struct probe_total total;
};

typedef ARRAY(struct item) item_list;

static void *find_or_add(struct map *map, const void *key, size_t key_size, size_t size)
{
    union map_value *value = map_put(map, key, key_size);

    return value->pointer = value->pointer ?: memory_new(1, size);
}

void harvest_finish(struct harvest *harvest)
{
    map_for_each(entry, &harvest->credits)
        free(entry->value.pointer);
    map_for_each(entry, &harvest->sums)
        free(entry->value.pointer);
    map_finish(&harvest->processes);
    map_finish(&harvest->ended_threads);
    map_finish(&harvest->paths);
    map_finish(&harvest->credits);
    map_finish(&harvest->sums);
}

void harvest_add_process(struct harvest *harvest, struct process *process)
{
    map_put(&harvest->processes, &process->row->id, sizeof(uint32_t))->pointer = process;
}

void harvest_end_thread(struct harvest *harvest, const struct thread *thread)
{
    const uint32_t key[] = {thread->process->row->id, (uint32_t)thread->tid};

    if (map_get(&harvest->processes, key, sizeof(key[0])).pointer)
        map_put(&harvest->ended_threads, key, sizeof(key))->pointer = thread->row;
}

static void read_items(int fd, item_list *items)
{
    struct probe_total_key keys[BATCH_SIZE];
    struct probe_total totals[BATCH_SIZE];
    uint32_t position = 0;

    for (int result = 0, round = 0; result == 0; round++) {
        uint32_t count = BATCH_SIZE;

        result = bpf_map_lookup_batch(fd, round ? &position : NULL, &position, keys, totals, &count,
                                      NULL);
        for (uint32_t i = 0; (result == 0 || result == -ENOENT) && i < count; i++)
            *array_push(items) = (struct item){keys[i], totals[i]};
    }
}

static uint32_t known_path(struct harvest *harvest, uint64_t hash)
{
    return (uint32_t)map_get(&harvest->paths, &hash, sizeof(hash)).number;
}

/* They come in no order, and a path needs its parent. */
static void define_paths(struct harvest *harvest, const item_list *items)
{
    struct dictionary *dictionary = &harvest->recorder->dictionary;

    for (size_t count = SIZE_MAX; count != harvest->paths.count;) {
        count = harvest->paths.count;
        array_for_each(item, items) {
            uint64_t hash = item->total.parent;
            uint32_t parent = hash == PROBE_PATH_NONE ? dictionary_path(dictionary, 0, SITE_NO_PATH)
                                                      : known_path(harvest, hash);

            if ((parent || hash == PROBE_PATH_ROOT) && !known_path(harvest, item->key.path))
                map_put(&harvest->paths, &item->key.path, sizeof(item->key.path))->number =
                    dictionary_path(dictionary, parent, item->total.site);
        }
    }
}

/* A call is timed only as far as its return address was seen on the stack. */
static const struct probe_frame *follow_open_call(const struct process *process,
                                                  const struct probe_stack *stack, uint64_t path,
                                                  struct credit *credit)
{
    const struct agent_settings *agent = &process->recorder->options->agent;
    const struct probe_frame *frame = stack->frames;
    const struct probe_frame *end = frame + MIN(stack->depth, PROBE_DEPTH_MAX);
    uint64_t word = 0;

    while (frame < end && frame->path != path)
        frame++;
    if (frame == end)
        return NULL;

    /* NOLINTNEXTLINE(performance-no-int-to-ptr): it is an address of the job's. */
    const struct iovec remote = {(void *)(uintptr_t)frame->stack_pointer, sizeof(word)};
    if (process->end_noticed_ns ||
        process_vm_readv(process->pid, &(struct iovec){&word, sizeof(word)}, 1, &remote, 1, 0) < 0)
        return credit->open && credit->open_start_ns == frame->start_ns ? frame : NULL;
    credit->open_start_ns = frame->start_ns;
    credit->open_ns = subtract_capped(
        MIN(clock_now_ns(), agent->window_end_ns ?: UINT64_MAX),
        MAX(frame->start_ns + (uint64_t)kernel_clock_offset_ns(), agent->window_start_ns));
    return word == frame->return_address ? frame : NULL;
}

static void credit_item(struct harvest *harvest, const struct process *process,
                        Perfd__V1__Thread *thread, const struct item *item)
{
    const struct probe_total *total = &item->total;
    struct credit *old =
        find_or_add(&harvest->credits, &item->key, sizeof(item->key), sizeof(*old));
    const struct probe_frame *open = NULL;
    struct probe_stack stack;

    if ((total->calls > total->timed_calls || process->recorder->options->agent.window_start_ns) &&
        bpf_map_lookup_elem(uprobes_stacks_fd(harvest->uprobes), &item->key.thread, &stack) == 0)
        open = follow_open_call(process, &stack, item->key.path, old);

    struct credit now = *old;
    now.calls = total->calls;
    now.untimed_calls =
        subtract_capped(total->calls, total->timed_calls + (open && open->is_counted));
    now.total_ns = total->total_ns + (open ? old->open_ns : 0);
    now.open = open != NULL;
    if (now.calls == old->calls && now.untimed_calls == old->untimed_calls &&
        now.total_ns == old->total_ns && now.open == old->open)
        return;

    Perfd__V1__CallTotal *row = ledger_put_call_total(&harvest->recorder->ledger, thread->id,
                                                      known_path(harvest, item->key.path));
    struct sum *sum = find_or_add(&harvest->sums, &total->site, sizeof(total->site), sizeof(*sum));
    row->calls += now.calls - old->calls;
    row->untimed_calls += now.untimed_calls - old->untimed_calls;
    row->total_ns += now.total_ns - old->total_ns;
    row->open += now.open - old->open;
    if (total->max_ns) {
        row->min_ns = row->max_ns ? MIN(row->min_ns, total->min_ns) : total->min_ns;
        row->max_ns = MAX(row->max_ns, total->max_ns);
    }
    sum->name =
        ((Perfd__V1__Site *)ledger_row(&harvest->recorder->ledger, LEDGER_SITES, total->site))
            ->name;
    sum->calls += now.calls - old->calls;
    sum->untimed_calls += now.untimed_calls - old->untimed_calls;
    harvest->calls += now.calls - old->calls;
    *old = now;
}

/* Returns whether its thread is gone. A thread that is new to the daemon waits for a later read. */
static bool take_item(struct harvest *harvest, const struct item *item, struct process *ending)
{
    const uint32_t key[] = {item->key.thread.process, item->total.tid};
    struct process *process = map_get(&harvest->processes, key, sizeof(key[0])).pointer;

    if (!process)
        return true;

    const struct thread *thread = tasks_find_thread(process, (pid_t)item->total.tid);
    Perfd__V1__Thread *row =
        thread ? thread->row : map_get(&harvest->ended_threads, key, sizeof(key)).pointer;
    bool is_gone = process == ending || (row && !thread);
    if (!row && (is_gone || !item->total.tid))
        row = tasks_shared_thread(process)->row;
    if (row && known_path(harvest, item->key.path))
        credit_item(harvest, process, row, item);
    return is_gone;
}

void harvest_read(struct harvest *harvest, struct process *ending)
{
    int totals_fd = uprobes_totals_fd(harvest->uprobes);
    item_list items = {0};
    size_t gone_count = 0;

    read_items(totals_fd, &items);
    define_paths(harvest, &items);
    array_for_each(item, &items) {
        if (take_item(harvest, item, ending))
            items.items[gone_count++] = *item;
    }
    items.count = gone_count;
    array_for_each(item, &items) {
        bpf_map_delete_elem(totals_fd, &item->key);
        bpf_map_delete_elem(uprobes_stacks_fd(harvest->uprobes), &item->key.thread);
        free(map_get(&harvest->credits, &item->key, sizeof(item->key)).pointer);
        map_remove(&harvest->credits, &item->key, sizeof(item->key));
    }
    array_finish(&items);
    map_finish(&harvest->ended_threads);
    if (ending)
        map_remove(&harvest->processes, &ending->row->id, sizeof(uint32_t));
}

static int most_untimed_first(const void *left_item, const void *right_item)
{
    const struct sum *left = left_item;
    const struct sum *right = right_item;

    if (left->untimed_calls != right->untimed_calls)
        return left->untimed_calls > right->untimed_calls ? -1 : 1;
    return strcmp(left->name, right->name);
}

void harvest_note_untimed(struct harvest *harvest)
{
    const char *source = source_name(SOURCE_PROBE);
    ARRAY(struct sum) sums = {0};

    map_for_each(entry, &harvest->sums) {
        const struct sum *sum = entry->value.pointer;

        if (sum->untimed_calls)
            array_append(&sums, *sum);
    }
    array_sort(&sums, most_untimed_first);
    for (size_t i = 0; i < MIN(sums.count, UNTIMED_NOTES_MAX); i++)
        recorder_note(
            harvest->recorder, source,
            "%" PRIu64 " of %" PRIu64 " calls of '%.200s' are counted and not timed%s",
            sums.items[i].untimed_calls, sums.items[i].calls, sums.items[i].name,
            i ? ""
              : ", as happens at an exception, a longjmp, an exit, a tail call to another "
                "library, or in deep recursion");
    if (sums.count > UNTIMED_NOTES_MAX)
        recorder_note(harvest->recorder, source,
                      "%zu functions in all have calls that are counted and not timed", sums.count);
    array_finish(&sums);
}
