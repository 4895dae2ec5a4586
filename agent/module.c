/* What the agent's core offers its modules. */
#include "agent/hot.h"
#include "agent/names.h"
#include "agent/records.h"
#include "agent/sums.h"
#include "agent/timeline.h"

#pragma GCC visibility push(default)
#include "agent/module.h"
#pragma GCC visibility pop

static uint32_t intern(enum name_kind kind, const char *text, const char *second_text)
{
    struct name_key key = {.kind = kind, .text = text, .second_text = second_text};

    return process_ready() ? names_intern(&key) : NAME_NULL;
}

uint32_t perfd_module_mpi_name(const char *name)
{
    return intern(NAME_MPI, name, NULL);
}

void perfd_module_enter(uint32_t name, const void *frame, const void *call_site)
{
    hot_enter_scoped(name, CALLER_STACK_POINTER(), frame, call_site, CALLER_ADDRESS());
}

void perfd_module_leave(uint32_t name)
{
    hot_leave(KEY_SCOPED, KEY_SCOPED | name, CALLER_STACK_POINTER(), CALLER_ADDRESS(), 0);
}

/* A record takes the time of the call that it describes, which saves reading the clock. */
static uint64_t open_call_ticks(struct thread *thread)
{
    if (!(thread->top->flags & FRAME_LISTED))
        return process_ticks();
    return thread_tally(thread, thread->top->node)->start_ticks + (thread_pause_state(thread) >> 2);
}

static void add_traffic(struct thread *thread, enum sum_kind kind, int32_t peer, uint64_t bytes)
{
    struct tally_sum *sum = sums_find(thread, kind, (uint32_t)peer);

    sum->count++;
    sum->bytes += bytes;
}

/* Ranks and tags are stored plus 1, so that "none" is small. */
static uint64_t stored(int32_t rank_or_tag)
{
    return rank_or_tag < 0 ? 0 : (uint64_t)rank_or_tag + 1;
}

static void add_message(enum sum_kind kind, int32_t peer, int32_t tag, uint64_t communicator,
                        uint64_t bytes, uintptr_t stack_pointer)
{
    struct thread *thread = records_acquire(stack_pointer);
    uint64_t payload[] = {stored(peer), stored(tag), communicator, bytes};

    if (!thread)
        return;
    add_traffic(thread, kind, peer, bytes);
    timeline_add_long(thread, kind == SUM_SENT ? RING_SEND : RING_RECEIVE, payload, LENGTH(payload),
                      open_call_ticks(thread));
    thread_release(thread);
}

void perfd_module_send(int32_t peer, int32_t tag, uint64_t communicator, uint64_t bytes)
{
    add_message(SUM_SENT, peer, tag, communicator, bytes, CALLER_STACK_POINTER());
}

void perfd_module_receive(int32_t peer, int32_t tag, uint64_t communicator, uint64_t bytes)
{
    add_message(SUM_RECEIVED, peer, tag, communicator, bytes, CALLER_STACK_POINTER());
}

void perfd_module_collective(int32_t root, uint64_t communicator, uint64_t sent_bytes,
                             uint64_t received_bytes)
{
    struct thread *thread = records_acquire(CALLER_STACK_POINTER());
    uint64_t payload[] = {stored(root), communicator, sent_bytes, received_bytes};

    if (!thread)
        return;
    add_traffic(thread, SUM_COLLECTIVE_SENT, MODULE_NO_RANK, sent_bytes);
    add_traffic(thread, SUM_COLLECTIVE_RECEIVED, MODULE_NO_RANK, received_bytes);
    timeline_add_long(thread, RING_COLLECTIVE, payload, LENGTH(payload), open_call_ticks(thread));
    thread_release(thread);
}

void perfd_module_await(int32_t peer, int32_t tag, uint64_t communicator)
{
    struct thread *thread = thread_acquire(CALLER_STACK_POINTER());

    if (!thread)
        return;

    uint32_t node = thread->top->node;
    thread->slot->wait =
        (struct tally_wait){node, peer, tag, communicator, thread_tally(thread, node)->start_ticks};
    thread_release(thread);
}

void perfd_module_set_rank(int32_t rank, int32_t world_size)
{
    if (process_ready()) {
        process.segment.header->rank = rank;
        process.segment.header->world_size = world_size;
    }
}

void perfd_module_fact(const char *key, const char *value)
{
    intern(NAME_FACT, key, value);
}

void perfd_module_note(const char *source, const char *text)
{
    intern(NAME_NOTE, source, text);
}
