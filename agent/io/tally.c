/* Keeps a thread's sums by file. */
#include "agent/io/tally.h"

static const struct module_internals *const core = &perfd_module_internals;

static bool has_segment(void)
{
    return LIKELY(core->process->state == PROCESS_RECORDING) || core->process_start();
}

static struct segment_name *shared_name(uint32_t name)
{
    return &segment_names(core->process->segment.header)[name];
}

static uint64_t read_ticks(void)
{
    return clock_read_ticks(core->process->tick_source);
}

uint32_t tally_name(enum name_kind kind, const char *text)
{
    return has_segment() ? core->names_intern(&(struct name_key){.kind = kind, .text = text})
                         : NAME_NULL;
}

/* Needs no slot and no room among the sums, so that a file's bytes are exact without them. */
static void add_loosely(const struct io_amount *amount)
{
    if (!has_segment() || core->process->segment.header->pause.state & PAUSE_REASONS)
        return;

    uint32_t name = core->names_intern(&(struct name_key){.kind = NAME_FILE, .value = amount->key});
    if (name == NAME_OTHER) {
        core->process->segment.header->lost_records++;
        return;
    }
    shared_name(name)->loose_calls += amount->calls;
    shared_name(name)->loose_bytes += amount->bytes;
}

/* As thread_acquire(). */
static inline struct thread *acquire(uintptr_t stack_pointer)
{
    struct thread *thread = perfd_module_thread;

    if (UNLIKELY(thread->busy))
        return core->thread_acquire_slowly(stack_pointer);
    thread_mark_busy(thread, stack_pointer);
    return thread;
}

struct tally_sum *tally_add(const struct io_amount *amount)
{
    struct thread *thread = acquire((uintptr_t)__builtin_dwarf_cfa());
    struct tally_sum *sum = NULL;

    if (LIKELY(thread) && LIKELY(!(thread_pause_state(thread) & PAUSE_REASONS)))
        sum = core->sums_find_at(thread, SUM_IO, amount->key, thread->top->node);
    if (LIKELY(sum && sum->key == amount->key)) {
        sum->count += amount->calls;
        sum->io.bytes += amount->bytes;
        sum->io.transfers += amount->transfers;
    } else {
        add_loosely(amount);
    }
    if (thread)
        thread_release(thread);
    return sum;
}

static bool is_in_mpi(const struct thread *thread)
{
    return !thread->busy && thread->top->key & KEY_SCOPED &&
           shared_name(thread->nodes[thread->top->node].name)->kind == NAME_MPI;
}

uint64_t tally_enter(uint32_t name, const void *frame, const void *call_site)
{
    if (!name || is_in_mpi(perfd_module_thread))
        return read_ticks();
    perfd_module_enter(name, frame, call_site);
    return 0;
}

/* What the leave adds to the call's total is its time, which saves two readings of the clock. */
static uint64_t leave_for_ticks(uint32_t name)
{
    struct thread *thread = perfd_module_thread;
    const struct tally_node *tally = thread_tally(thread, thread->top->node);
    bool is_timed = thread->top->key == (KEY_SCOPED | name) && thread->top->flags & FRAME_TIMED;
    uint64_t earlier_ticks = (uint64_t)tally->total_ticks + tally->start_ticks;

    perfd_module_leave(name);
    return is_timed ? (uint64_t)tally->total_ticks - earlier_ticks : 0;
}

void tally_leave(uint32_t name, uint64_t start_ticks, const struct io_amount *amount)
{
    struct tally_sum *sum = tally_add(amount);

    if (LIKELY(sum)) {
        uint64_t ticks = start_ticks ? read_ticks() - start_ticks : leave_for_ticks(name);

        if ((int64_t)ticks > 0)
            sum->io.ticks += ticks;
    } else if (!start_ticks) {
        perfd_module_leave(name);
    }
}
