/* Counts each channel's messages, and keeps its posted receives in their order. */
#include "agent/mpi/wrappers/order.h"

#include <stdlib.h>

#include "agent/module.h"
#include "agent/mpi/wrappers/world.h"

#define CHANNELS_MAX (1U << 17)
#define ENDED_POSTINGS_MAX 1024

enum side {
    SENDING,
    RECEIVING,
};

static struct posting *spares;
static uint32_t channel_count;
static uint32_t last_ticket;

static void recycle(struct posting *posting)
{
    posting->next = spares;
    spares = posting;
}

/* Requests hold their communicator, so whatever is still in a queue has ended. */
void order_finish(struct order *order)
{
    for (struct posting *posting; (posting = order->first_ended);) {
        order->first_ended = posting->next_ended;
        recycle(posting);
    }
    channel_count -= (uint32_t)order->counts.count;
    free(order->counts.entries);
    free(order->queues.entries);
}

static uint32_t successor(uint32_t number)
{
    return number == UINT32_MAX ? 1 : number + 1;
}

uint32_t order_new_ticket(void)
{
    return last_ticket = successor(last_ticket);
}

static uint64_t channel_key(enum side side, int peer, int tag)
{
    return (uint64_t)(uint32_t)peer << 32 | (uint32_t)tag << 1 | side;
}

static uint64_t queue_key(int peer, int tag)
{
    return (uint64_t)(uint32_t)peer << 32 | (uint32_t)tag;
}

/* A channel that has once gone uncounted must never start again from 1. */
static uint32_t add_channel(struct order *order, uint64_t key)
{
    static atomic_flag noted = ATOMIC_FLAG_INIT;

    order->is_full = order->is_full || channel_count >= CHANNELS_MAX ||
                     handles_put(&order->counts, key, (void *)1);
    if (order->is_full) {
        world_note_once(&noted, "a rank used more than 131,072 pairs of peer and tag, so the waits "
                                "for its later messages are not known");
        return 0;
    }
    channel_count++;
    return 1;
}

static uint32_t count_message(struct order *order, uint64_t key)
{
    struct handle_entry *entry = order->counts.count ? handles_probe(&order->counts, key) : NULL;

    if (!entry || !entry->value)
        return add_channel(order, key);

    uint32_t number = successor((uint32_t)(uintptr_t)entry->value);
    entry->value = (void *)(uintptr_t)number;
    return number;
}

uint32_t order_number_send(struct order *order, int peer, int tag)
{
    return count_message(order, channel_key(SENDING, peer, tag));
}

static struct posting *first_in_queue(const struct order *order, int peer, int tag)
{
    return handles_get(&order->queues, queue_key(peer, tag));
}

static bool has_wildcard(const struct posting *posting)
{
    return posting->peer == MPI_ANY_SOURCE || posting->tag == MPI_ANY_TAG;
}

static bool is_uncertain(const struct posting *posting)
{
    return posting->cancelling || has_wildcard(posting);
}

/* Puts it in its place in the queue of its peer and tag. With no memory, it gets no number. */
static void link_posting(struct order *order, struct posting *posting)
{
    struct posting *first = first_in_queue(order, posting->peer, posting->tag);
    struct posting *next = first ? first : posting;

    posting->is_unlinked =
        (!first || posting->serial < first->serial) &&
        handles_put(&order->queues, queue_key(posting->peer, posting->tag), posting) == posting;
    order->is_lost |= posting->is_unlinked;
    if (posting->is_unlinked)
        return;
    if (first && posting->serial < first->previous->serial) {
        while (next->serial < posting->serial)
            next = next->next;
    }
    posting->previous = first ? next->previous : posting;
    posting->next = next;
    posting->previous->next = next->previous = posting;
    order->wildcard_count += has_wildcard(posting);
}

static void unlink_posting(struct order *order, struct posting *posting)
{
    uint64_t key = queue_key(posting->peer, posting->tag);

    if (posting->next == posting)
        handles_remove(&order->queues, key);
    else if (posting->previous->serial > posting->serial)
        handles_put(&order->queues, key, posting->next);
    posting->previous->next = posting->next;
    posting->next->previous = posting->previous;
    order->wildcard_count -= has_wildcard(posting);
    posting->is_unlinked = true;
}

struct posting *order_post(struct order *order, int peer, int tag)
{
    struct posting *posting = spares ? spares : world_allocate(1, sizeof(*posting));

    order->is_lost |= !posting;
    if (!posting)
        return NULL;
    spares = posting->next;
    *posting = (struct posting){
        .serial = ++order->last_serial, .peer = peer, .tag = tag, .ticket = order_new_ticket()};
    link_posting(order, posting);
    return posting;
}

static void give_number(struct order *order, struct posting *posting)
{
    posting->number = count_message(order, channel_key(RECEIVING, posting->peer, posting->tag));
    unlink_posting(order, posting);
    if (posting->ended)
        perfd_module_number(posting->ticket, order->is_lost ? 0 : posting->number);
}

static bool queue_starts_before(const struct order *order, uint64_t serial, int peer, int tag)
{
    const struct posting *first = first_in_queue(order, peer, tag);

    return first && first->serial < serial;
}

static struct posting *next_in_queue(const struct posting *posting)
{
    return posting->next->serial > posting->serial ? posting->next : NULL;
}

/*
 * A message of this channel got past the receives before `serial`, so those that could take it have
 * had theirs. Numbers them, unless it is not yet known for all of them what they took.
 */
static bool settle_before(struct order *order, uint64_t serial, int peer, int tag)
{
    struct posting *first = first_in_queue(order, peer, tag);

    if (order->wildcard_count && !order->is_lost &&
        (queue_starts_before(order, serial, MPI_ANY_SOURCE, tag) ||
         queue_starts_before(order, serial, peer, MPI_ANY_TAG) ||
         queue_starts_before(order, serial, MPI_ANY_SOURCE, MPI_ANY_TAG)))
        return false;
    for (const struct posting *posting = first; posting && posting->serial < serial;
         posting = next_in_queue(posting)) {
        if (posting->cancelling && !order->is_lost)
            return false;
    }
    for (struct posting *posting = first, *next; posting && posting->serial < serial;
         posting = next) {
        next = next_in_queue(posting);
        if (!posting->cancelling)
            give_number(order, posting);
    }
    return true;
}

static void settle(struct order *order, struct posting *posting)
{
    if (!posting->is_unlinked && settle_before(order, posting->serial, posting->peer, posting->tag))
        give_number(order, posting);
}

static void settle_ended(struct order *order)
{
    for (struct posting **link = &order->first_ended, *posting; (posting = *link);) {
        settle(order, posting);
        if (posting->is_unlinked) {
            *link = posting->next_ended;
            order->ended_count--;
            recycle(posting);
        } else {
            link = &posting->next_ended;
        }
    }
}

static void lose(struct order *order)
{
    static atomic_flag noted = ATOMIC_FLAG_INIT;

    order->is_lost = true;
    world_note_once(&noted,
                    "a receive from any source or with any tag was freed, or left "
                    "incomplete for long, so later waits on its communicator are not known");
}

uint32_t order_receive(struct order *order, struct posting *posting, int peer, int tag)
{
    bool was_uncertain = is_uncertain(posting);
    uint32_t number = 0;

    if (!posting->is_unlinked && (posting->peer != peer || posting->tag != tag)) {
        unlink_posting(order, posting);
        posting->peer = peer;
        posting->tag = tag;
        link_posting(order, posting);
    }
    posting->cancelling = false;
    settle(order, posting);
    if (posting->is_unlinked) {
        number = posting->number;
        recycle(posting);
    } else {
        posting->ended = true;
        posting->next_ended = order->first_ended;
        order->first_ended = posting;
        if (++order->ended_count > ENDED_POSTINGS_MAX)
            lose(order);
    }
    if (was_uncertain || order->is_lost)
        settle_ended(order);
    return order->is_lost ? 0 : number;
}

void order_cancel(struct order *order, struct posting *posting)
{
    if (!posting->is_unlinked)
        unlink_posting(order, posting);
    recycle(posting);
    settle_ended(order);
}

void order_abandon(struct order *order, struct posting *posting)
{
    if (is_uncertain(posting) && !posting->cancelling)
        lose(order);
    if (is_uncertain(posting))
        order_cancel(order, posting);
    else
        order_receive(order, posting, posting->peer, posting->tag);
}

bool order_receive_now(struct order *order, int peer, int tag, uint32_t *number)
{
    if (order->queues.count && !settle_before(order, UINT64_MAX, peer, tag))
        return false;
    *number = order->is_lost ? 0 : count_message(order, channel_key(RECEIVING, peer, tag));
    return true;
}

uint32_t order_peek(struct order *order, int peer, int tag)
{
    if (order->is_lost || !settle_before(order, UINT64_MAX, peer, tag))
        return 0;

    void *count = handles_get(&order->counts, channel_key(RECEIVING, peer, tag));
    return count || !order->is_full ? successor((uint32_t)(uintptr_t)count) : 0;
}
