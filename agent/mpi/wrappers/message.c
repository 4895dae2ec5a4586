/* Reports the start and the end of messages, with their numbers. */
#include "agent/mpi/wrappers/message.h"

#include <stdlib.h>

/* What a matching probe found, until its receive claims it. */
struct match {
    struct communicator *communicator; /* A reference. */
    uint32_t number;
    struct posting *posting; /* In place of a number that must wait. */
};

static struct handles matches;

static struct module_message describe(const struct communicator *communicator, int peer, int tag)
{
    return (struct module_message){
        .peer = communicator_world_rank(communicator, peer),
        .tag = tag,
        .communicator = communicator->id,
    };
}

uint32_t message_sent_on(struct communicator *communicator, int peer, int tag, uint64_t bytes,
                         bool goes_on)
{
    struct module_message message = describe(communicator, peer, tag);

    message.bytes = bytes;
    world_lock();
    message.number = order_number_send(&communicator->order, peer, tag);
    message.ticket = goes_on ? order_new_ticket() : 0;
    world_unlock();
    open_call.bytes += message.bytes;
    perfd_module_send(&message);
    return message.ticket;
}

struct posting *message_post(struct communicator *communicator, int peer, int tag)
{
    world_lock();
    struct posting *posting = order_post(&communicator->order, peer, tag);
    world_unlock();

    if (posting)
        perfd_module_post(posting->ticket);
    return posting;
}

static void report_receive(const struct communicator *communicator, const MPI_Status *status,
                           uint32_t number, uint32_t ticket)
{
    struct module_message message = describe(communicator, status->MPI_SOURCE, status->MPI_TAG);

    message.bytes = type_received_bytes(status);
    message.number = number;
    message.ticket = ticket;
    open_call.bytes += message.bytes;
    perfd_module_receive(&message);
}

void message_received_on(struct communicator *communicator, struct posting *posting,
                         uint32_t number, const MPI_Status *status)
{
    uint32_t ticket = posting ? posting->ticket : 0;

    /* MPI_PROC_NULL, and the source in the status of an inactive request, are negative. */
    if (posting) {
        world_lock();
        if (status->MPI_SOURCE >= 0)
            number =
                order_receive(&communicator->order, posting, status->MPI_SOURCE, status->MPI_TAG);
        else
            order_cancel(&communicator->order, posting);
        world_unlock();
    }
    if (status->MPI_SOURCE >= 0)
        report_receive(communicator, status, number, ticket);
}

/* Takes the message that a blocking call got. Returns a posting if its number must wait. */
static struct posting *take_now(struct communicator *communicator, const MPI_Status *status,
                                uint32_t *number)
{
    world_lock();
    bool settled =
        order_receive_now(&communicator->order, status->MPI_SOURCE, status->MPI_TAG, number);
    world_unlock();
    return settled ? NULL : message_post(communicator, status->MPI_SOURCE, status->MPI_TAG);
}

void message_received(struct call *call, const MPI_Status *status)
{
    uint32_t number = 0;

    if (status->MPI_SOURCE < 0 || !call_communicator(call))
        return;

    struct posting *posting = take_now(call->communicator, status, &number);
    message_received_on(call->communicator, posting, number, status);
}

static void report_probe(const struct communicator *communicator, const MPI_Status *status,
                         uint32_t number)
{
    struct module_message message = describe(communicator, status->MPI_SOURCE, status->MPI_TAG);

    message.number = number;
    perfd_module_probe(&message);
}

void message_probed(struct call *call, const MPI_Status *status)
{
    if (status->MPI_SOURCE < 0 || !call_communicator(call))
        return;
    world_lock();
    uint32_t number = order_peek(&call->communicator->order, status->MPI_SOURCE, status->MPI_TAG);
    world_unlock();
    report_probe(call->communicator, status, number);
}

/* Needs the world's lock. */
static void drop_match(struct match *match)
{
    if (match && match->posting)
        order_abandon(&match->communicator->order, match->posting);
    if (match)
        communicator_release(match->communicator);
    free(match);
}

void messages_forget(void)
{
    for (size_t i = 0; i < matches.capacity; i++) {
        drop_match(matches.entries[i].value);
        matches.entries[i].value = NULL;
    }
    handles_finish(&matches);
}

void message_matched(struct call *call, const MPI_Status *status, MPI_Message message)
{
    uint32_t number = 0;

    if (status->MPI_SOURCE < 0 || !call_communicator(call))
        return;

    struct posting *posting = take_now(call->communicator, status, &number);
    struct match *match = world_allocate(1, sizeof(*match));
    world_lock();
    if (match) {
        *match = (struct match){communicator_retain(call->communicator), number, posting};
        drop_match(handles_put(&matches, HANDLE_KEY(message), match));
    } else if (posting) {
        order_abandon(&call->communicator->order, posting);
    }
    world_unlock();
    report_probe(call->communicator, status, number);
}

void message_claim(struct call *call, const MPI_Message *message)
{
    if (!message || world_state() != WORLD_RUNNING)
        return;
    world_lock();
    struct match *match = handles_remove(&matches, HANDLE_KEY(*message));
    if (match) {
        call->communicator = communicator_retain(match->communicator);
        call->number = match->number;
        call->posting = match->posting;
        match->posting = NULL;
    }
    drop_match(match);
    world_unlock();
}
