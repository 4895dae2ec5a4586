/* What the agent's core offers its modules. */
#include "agent/hot.h"
#include "agent/internals.h"
#include "agent/names.h"
#include "agent/polls.h"
#include "agent/records.h"
#include "agent/sums.h"
#include "agent/timeline.h"

#pragma GCC visibility push(default)
#include "agent/module.h"
#pragma GCC visibility pop

const struct module_internals perfd_module_internals = {
    &process, process_start, thread_acquire_slowly, names_intern, sums_find_at,
};

AGENT_RARE static uint32_t intern(enum name_kind kind, const char *text, const char *second_text)
{
    struct name_key key = {.kind = kind, .text = text, .second_text = second_text};

    return process_ready() ? names_intern(&key) : NAME_NULL;
}

uint32_t perfd_module_mpi_name(const char *name)
{
    return intern(NAME_MPI, name, NULL);
}

const char *perfd_module_name_text(uint32_t name)
{
    return names_kind(name) == NAME_MPI ? names_text(name) : "MPI";
}

void perfd_module_enter(uint32_t name, const void *frame, const void *call_site)
{
    hot_enter_scoped(name, CALLER_STACK_POINTER(), frame, call_site, CALLER_ADDRESS());
}

void perfd_module_leave(uint32_t name)
{
    hot_leave(KEY_SCOPED, KEY_SCOPED | name, CALLER_STACK_POINTER(), CALLER_ADDRESS(), 0);
}

bool perfd_module_leave_poll(uint32_t name)
{
    struct thread *thread = thread_acquire(CALLER_STACK_POINTER());
    bool has_runs = false;

    if (thread) {
        if (thread->top->key == (KEY_SCOPED | name))
            polls_note_end(thread);
        has_runs = thread->poll_run_count > 0;
        thread_release(thread);
    }
    hot_leave(KEY_SCOPED, KEY_SCOPED | name, CALLER_STACK_POINTER(), CALLER_ADDRESS(), 0);
    return has_runs;
}

void perfd_module_end_polls(void)
{
    struct thread *thread = thread_acquire(CALLER_STACK_POINTER());

    if (thread) {
        polls_flush(thread, process_ticks());
        thread_release(thread);
    }
}

/* Adds a record about the open call, and releases the thread. Readers give it that call's time. */
HOT_INLINE void add_record(struct thread *thread, enum ring_kind kind, const uint64_t *payload,
                           uint32_t words)
{
    if (UNLIKELY(!(thread->top->flags & FRAME_LISTED) || thread->poll_run_count))
        polls_list_open_call(thread);
    if (LIKELY(ring_reserve(&thread->ring, words + 1))) {
        ring_put(&thread->ring, 0, ring_long_word(kind, words, 0));
#pragma GCC unroll 6
        for (uint32_t i = 0; i < words; i++)
            ring_put(&thread->ring, i + 1, payload[i]);
        ring_commit(&thread->ring, words + 1);
        ring_prefetch(&thread->ring);
    } else {
        timeline_add_long(thread, kind, payload, words, process_ticks());
    }
    thread_release(thread);
}

static void add_traffic(struct thread *thread, enum sum_kind kind, int32_t peer, uint64_t bytes)
{
    struct tally_sum *sum = sums_find(thread, kind, (uint32_t)peer);

    sum->count++;
    sum->bytes += bytes;
}

/* Ranks and tags are stored plus 1, so that "none" is small. */
static uint32_t stored(int32_t rank_or_tag)
{
    return rank_or_tag < 0 ? 0 : (uint32_t)rank_or_tag + 1;
}

/* A load that spans two of the caller's fresh stores would wait for all of its stores to retire. */
#define READ_ALONE(field) (*(const volatile __typeof__(field) *)&(field))

HOT_INLINE void add_message(enum ring_kind kind, const struct module_message *message,
                            uintptr_t stack_pointer)
{
    struct thread *thread = records_acquire(stack_pointer);
    uint64_t payload[] = {ring_pair(stored(message->peer), stored(message->tag)),
                          READ_ALONE(message->communicator), READ_ALONE(message->bytes),
                          ring_pair(READ_ALONE(message->number), READ_ALONE(message->ticket))};

    if (!thread)
        return;
    if (kind != RING_PROBE)
        add_traffic(thread, kind == RING_SEND ? SUM_SENT : SUM_RECEIVED, message->peer,
                    message->bytes);
    add_record(thread, kind, payload, LENGTH(payload));
}

void perfd_module_send(const struct module_message *message)
{
    add_message(RING_SEND, message, CALLER_STACK_POINTER());
}

void perfd_module_receive(const struct module_message *message)
{
    add_message(RING_RECEIVE, message, CALLER_STACK_POINTER());
}

void perfd_module_probe(const struct module_message *message)
{
    add_message(RING_PROBE, message, CALLER_STACK_POINTER());
}

void perfd_module_collective(const struct module_collective *collective)
{
    struct thread *thread = records_acquire(CALLER_STACK_POINTER());
    uint64_t payload[] = {stored(collective->root),
                          collective->communicator,
                          collective->sent_bytes,
                          collective->received_bytes,
                          ring_pair(collective->number, collective->ticket),
                          (uint64_t)collective->size};

    if (!thread)
        return;
    add_traffic(thread, SUM_COLLECTIVE_SENT, MODULE_NO_RANK, collective->sent_bytes);
    add_traffic(thread, SUM_COLLECTIVE_RECEIVED, MODULE_NO_RANK, collective->received_bytes);
    add_record(thread, RING_COLLECTIVE, payload, LENGTH(payload));
}

AGENT_RARE void perfd_module_communicator(uint64_t id, uint64_t parent, int32_t rank, uint32_t side)
{
    struct thread *thread = records_acquire(CALLER_STACK_POINTER());
    uint64_t payload[] = {id, parent, ring_pair(stored(rank), side)};

    if (!thread)
        return;
    polls_list_open_call(thread);
    timeline_add_long(thread, RING_COMMUNICATOR, payload, LENGTH(payload), process_ticks());
    thread_release(thread);
}

void perfd_module_window(uint64_t id, int32_t peer, bool is_exclusive)
{
    struct thread *thread = records_acquire(CALLER_STACK_POINTER());
    uint64_t payload[] = {ring_pair(stored(peer), is_exclusive), id};

    if (thread)
        add_record(thread, RING_WINDOW, payload, LENGTH(payload));
}

static void add_word(enum ring_kind kind, uint64_t word, uintptr_t stack_pointer)
{
    struct thread *thread = records_acquire(stack_pointer);

    if (thread)
        add_record(thread, kind, &word, 1);
}

void perfd_module_neighbour(int32_t peer)
{
    add_word(RING_NEIGHBOUR, stored(peer), CALLER_STACK_POINTER());
}

void perfd_module_post(uint32_t ticket)
{
    add_word(RING_POST, ticket, CALLER_STACK_POINTER());
}

void perfd_module_done(uint32_t ticket)
{
    add_word(RING_DONE, ticket, CALLER_STACK_POINTER());
}

void perfd_module_number(uint32_t ticket, uint32_t number)
{
    add_word(RING_NUMBER, ring_pair(number, ticket), CALLER_STACK_POINTER());
}

struct tally_wait *perfd_module_await(void)
{
    struct thread *thread = thread_acquire(CALLER_STACK_POINTER());

    if (!thread)
        return NULL;

    struct tally_wait *wait = &thread->slot->wait;
    wait->node = thread->top->node;
    wait->start_ticks = thread_tally(thread, wait->node)->start_ticks;
    thread_release(thread);
    return wait;
}

AGENT_RARE void perfd_module_set_rank(int32_t rank, int32_t world_size)
{
    if (process_ready()) {
        process.segment.header->rank = rank;
        process.segment.header->world_size = world_size;
    }
}

AGENT_RARE const _Atomic uint64_t *perfd_module_inject(bool brought_agent)
{
    if (!process_ready())
        return NULL;
    process.segment.header->injection.kind = brought_agent ? INJECTION_OF_AGENT : INJECTION_OF_MPI;
    return &process.segment.header->injection.state;
}

void perfd_module_fact(const char *key, const char *value)
{
    intern(NAME_FACT, key, value);
}

void perfd_module_note(const char *source, const char *text)
{
    intern(NAME_NOTE, source, text);
}
