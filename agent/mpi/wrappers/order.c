/* Counts each channel's messages, and keeps posted receives in their order. */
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

/* Requests hold their communicator, so whatever is still in the list has ended. */
void order_finish(struct order *order)
{
    for (struct posting *posting; (posting = order->first);) {
        order->first = posting->next;
        recycle(posting);
    }
    channel_count -= (uint32_t)order->counts.count;
    free(order->counts.entries);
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

struct posting *order_post(struct order *order, int peer, int tag)
{
    struct posting *posting = spares ? spares : world_allocate(1, sizeof(*posting));

    order->is_lost |= !posting;
    if (!posting)
        return NULL;
    spares = posting->next;
    *posting = (struct posting){order->last, NULL, peer, tag, .ticket = order_new_ticket()};
    *(order->last ? &order->last->next : &order->first) = posting;
    order->last = posting;
    return posting;
}

static void unlink_posting(struct order *order, struct posting *posting)
{
    *(posting->previous ? &posting->previous->next : &order->first) = posting->next;
    *(posting->next ? &posting->next->previous : &order->last) = posting->previous;
    posting->is_unlinked = true;
}

static bool is_uncertain(const struct posting *posting)
{
    return posting->cancelling || posting->peer == MPI_ANY_SOURCE || posting->tag == MPI_ANY_TAG;
}

static bool could_take(const struct posting *posting, int peer, int tag)
{
    return (posting->peer == peer || posting->peer == MPI_ANY_SOURCE) &&
           (posting->tag == tag || posting->tag == MPI_ANY_TAG);
}

static void give_number(struct order *order, struct posting *posting)
{
    posting->number = count_message(order, channel_key(RECEIVING, posting->peer, posting->tag));
    unlink_posting(order, posting);
    if (!posting->ended)
        return;
    perfd_module_number(posting->ticket, order->is_lost ? 0 : posting->number);
    order->ended_count--;
    recycle(posting);
}

/*
 * A message of this channel got past the receives before `stop`, so those that could take it have
 * had theirs. Numbers them, unless it is not yet known for all of them what they took.
 */
static bool settle_before(struct order *order, const struct posting *stop, int peer, int tag)
{
    for (const struct posting *posting = order->first; posting != stop; posting = posting->next) {
        if (could_take(posting, peer, tag) && is_uncertain(posting) && !order->is_lost)
            return false;
    }
    for (struct posting *posting = order->first, *next; posting != stop; posting = next) {
        next = posting->next;
        if (could_take(posting, peer, tag) && !is_uncertain(posting))
            give_number(order, posting);
    }
    return true;
}

static void settle_ended(struct order *order)
{
    for (struct posting *posting = order->first, *next; order->ended_count && posting;
         posting = next) {
        next = posting->next;
        if (posting->ended && settle_before(order, posting, posting->peer, posting->tag))
            give_number(order, posting);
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

    posting->peer = peer;
    posting->tag = tag;
    posting->cancelling = false;
    if (!posting->is_unlinked && settle_before(order, posting, peer, tag))
        give_number(order, posting);
    if (posting->is_unlinked) {
        number = posting->number;
        recycle(posting);
    } else {
        posting->ended = true;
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
    if (order->first && !settle_before(order, NULL, peer, tag))
        return false;
    *number = order->is_lost ? 0 : count_message(order, channel_key(RECEIVING, peer, tag));
    return true;
}

uint32_t order_peek(struct order *order, int peer, int tag)
{
    if (order->is_lost || !settle_before(order, NULL, peer, tag))
        return 0;

    void *count = handles_get(&order->counts, channel_key(RECEIVING, peer, tag));
    return count || !order->is_full ? successor((uint32_t)(uintptr_t)count) : 0;
}
