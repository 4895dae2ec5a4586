/* Messages, collectives and their requests. */
#include "cli/export/otf2/mpi.h"

#include "shared/util/memory.h"

#define TICKETS_PER_WORD 64

/* Their addresses tell the metrics apart. */
static const char sent_suffix[] = "sent";
static const char received_suffix[] = "received";
static const char polls_suffix[] = "polls";

void mpi_follow_tickets(struct map *open_tickets, const struct timeline_record *record)
{
    uint32_t ticket = (uint32_t)record->values[event_ticket_index(record->kind)];
    uint32_t key = ticket / TICKETS_PER_WORD;
    uint64_t bit = UINT64_C(1) << ticket % TICKETS_PER_WORD;

    if (!ticket || record->kind == RECORD(NUMBER) || record->kind == RECORD(PROBE))
        return;

    union map_value *word = map_put(open_tickets, &key, sizeof(key));
    if (record->kind == RECORD(DONE) || record->kind == RECORD(RECEIVE))
        word->number &= ~bit;
    else
        word->number |= bit;
    if (!word->number)
        map_remove(open_tickets, &key, sizeof(key));
}

static bool has_end(const struct mpi_thread *thread, uint32_t ticket)
{
    uint32_t key = ticket / TICKETS_PER_WORD;
    uint64_t word = map_get(&thread->writer->location->open_tickets, &key, sizeof(key)).number;

    return ticket && !(word >> ticket % TICKETS_PER_WORD & 1);
}

struct hole_channel mpi_channel(uint32_t rank, bool is_receive, const uint64_t *values)
{
    uint32_t peer = (uint32_t)values[MESSAGE_PEER];

    return (struct hole_channel){values[MESSAGE_COMMUNICATOR], is_receive ? peer : rank + 1,
                                 is_receive ? rank + 1 : peer, values[MESSAGE_TAG]};
}

void mpi_thread_init(struct mpi_thread *thread, struct writer *writer)
{
    uint32_t group = writer->location->key.group;

    *thread = (struct mpi_thread){.writer = writer,
                                  .rank = group < writer->trace->world_size ? group : PROFILE_NONE,
                                  .aim.window = COMMUNICATORS_NONE};
}

void mpi_thread_finish(struct mpi_thread *thread)
{
    map_for_each(entry, &thread->requests)
        free(entry->value.pointer);
    map_finish(&thread->requests);
    array_finish(&thread->endings);
    array_finish(&thread->rma_open);
}

static void count(struct mpi_thread *thread, uint32_t name, const char *suffix, uint64_t amount)
{
    struct trace_metric metric = {name, suffix, suffix == polls_suffix ? "calls" : "bytes",
                                  OTF2_METRIC_ACCUMULATED_START, .type = OTF2_METRIC_TYPE_OTHER};

    if (amount)
        writer_put_metric(thread->writer, trace_metric_class(thread->writer->trace, metric),
                          (double)amount);
}

/* What can have no event of its own still shows its bytes. */
static void count_bytes(struct mpi_thread *thread, uint64_t sent_bytes, uint64_t received_bytes)
{
    count(thread, thread->call.name, sent_suffix, sent_bytes);
    count(thread, thread->call.name, received_suffix, received_bytes);
}

/* An operation whose end is not on this thread's timeline ends with the call that starts it. */
static void await_end(struct mpi_thread *thread, const struct ending *ending)
{
    if (has_end(thread, ending->request)) {
        union map_value *request =
            map_put(&thread->requests, &ending->request, sizeof(ending->request));

        free(request->pointer);
        request->pointer = memory_copy(ending, sizeof(*ending));
    } else {
        array_append(&thread->endings, *ending);
    }
}

/* Returns false if the trace lacks the start of the request. */
static bool take_request(struct mpi_thread *thread, uint32_t ticket, struct ending *ending)
{
    struct ending *kept = map_get(&thread->requests, &ticket, sizeof(ticket)).pointer;

    if (!kept)
        return false;
    *ending = *kept;
    map_remove(&thread->requests, &ticket, sizeof(ticket));
    free(kept);
    return true;
}

/* Fills in where a message goes or comes from, or else counts it and returns false. */
static bool place_message(struct mpi_thread *thread, bool is_receive, const uint64_t *values,
                          struct ending *message)
{
    struct trace *trace = thread->writer->trace;
    struct hole_channel channel = mpi_channel(thread->rank, is_receive, values);
    uint64_t bytes = values[MESSAGE_BYTES];

    message->communicator = communicators_find(&trace->communicators, channel.communicator);
    message->peer =
        communicators_rank(&trace->communicators, message->communicator, values[MESSAGE_PEER] - 1);
    message->tag = (uint32_t)values[MESSAGE_TAG] - 1;
    if (thread->rank == PROFILE_NONE || message->peer == COMMUNICATORS_NONE)
        trace->unplaced_count++;
    else if (holes_contain(&trace->holes, &channel, (uint32_t)values[MESSAGE_NUMBER]))
        trace->unpaired_count++;
    else
        return true;
    count_bytes(thread, is_receive ? 0 : bytes, is_receive ? bytes : 0);
    return false;
}

static void take_send(struct mpi_thread *thread, const uint64_t *values)
{
    const struct writer *writer = thread->writer;
    struct ending send = {ENDING_SEND, .request = (uint32_t)values[MESSAGE_TICKET]};

    if (!place_message(thread, false, values, &send))
        return;
    if (send.request) {
        OTF2_EvtWriter_MpiIsend(writer->events, NULL, writer->time_ns, send.peer, send.communicator,
                                send.tag, values[MESSAGE_BYTES], send.request);
        await_end(thread, &send);
    } else {
        OTF2_EvtWriter_MpiSend(writer->events, NULL, writer->time_ns, send.peer, send.communicator,
                               send.tag, values[MESSAGE_BYTES]);
    }
}

static void take_post(struct mpi_thread *thread, uint32_t ticket)
{
    const struct writer *writer = thread->writer;

    if (thread->rank == PROFILE_NONE || !has_end(thread, ticket))
        return;
    OTF2_EvtWriter_MpiIrecvRequest(writer->events, NULL, writer->time_ns, ticket);
    await_end(thread, &(struct ending){ENDING_CANCEL, .request = ticket});
}

static void take_receive(struct mpi_thread *thread, const uint64_t *values)
{
    struct ending receive = {0};
    bool is_posted = take_request(thread, (uint32_t)values[MESSAGE_TICKET], &receive);

    if (place_message(thread, true, values, &receive)) {
        receive.kind = ENDING_RECEIVE;
        receive.received_bytes = values[MESSAGE_BYTES];
    } else if (!is_posted) {
        return;
    }
    array_append(&thread->endings, receive);
}

static void take_done(struct mpi_thread *thread, uint32_t ticket)
{
    struct ending ending;

    if (take_request(thread, ticket, &ending))
        array_append(&thread->endings, ending);
}

static uint32_t find_root(const struct mpi_thread *thread, uint32_t index, uint64_t stored_root)
{
    const struct communicators *communicators = &thread->writer->trace->communicators;
    bool has_root = thread->call.role == OTF2_REGION_ROLE_COLL_ONE2ALL ||
                    thread->call.role == OTF2_REGION_ROLE_COLL_ALL2ONE;

    if (has_root && communicator_is_inter(&communicators->list.items[index])) {
        if (!stored_root)
            return OTF2_COLLECTIVE_ROOT_THIS_GROUP;
        if (stored_root - 1 == thread->rank)
            return OTF2_COLLECTIVE_ROOT_SELF;
    }

    uint32_t root = communicators_rank(communicators, index, stored_root - 1);
    return root == COMMUNICATORS_NONE ? OTF2_COLLECTIVE_ROOT_NONE : root;
}

static bool begin_collective(struct mpi_thread *thread, const uint64_t *values)
{
    const struct writer *writer = thread->writer;
    uint32_t index =
        communicators_find(&writer->trace->communicators, values[COLLECTIVE_COMMUNICATOR]);

    if (index == COMMUNICATORS_NONE)
        return false;

    struct ending ending = {
        .kind = ENDING_COLLECTIVE,
        .request = (uint32_t)values[COLLECTIVE_TICKET],
        .communicator = index,
        .peer = find_root(thread, index, values[COLLECTIVE_ROOT]),
        .operation = thread->call.operation,
        .sent_bytes = values[COLLECTIVE_SENT],
        .received_bytes = values[COLLECTIVE_RECEIVED],
    };
    if (ending.request)
        OTF2_EvtWriter_NonBlockingCollectiveRequest(writer->events, NULL, writer->time_ns,
                                                    ending.request);
    else
        OTF2_EvtWriter_MpiCollectiveBegin(writer->events, NULL, writer->time_ns);
    await_end(thread, &ending);
    return true;
}

/* Returns false if it has no event. */
static bool write_collective(struct mpi_thread *thread, const uint64_t *values)
{
    struct trace *trace = thread->writer->trace;
    struct hole_channel channel = {.communicator = values[COLLECTIVE_COMMUNICATOR]};

    if (thread->call.action == ACTION_NONE)
        return false;
    if (holes_contain(&trace->holes, &channel, (uint32_t)values[COLLECTIVE_NUMBER])) {
        trace->unpaired_count++;
        return false;
    }

    bool is_placed = thread->rank != PROFILE_NONE &&
                     (thread->call.action == ACTION_COLLECTIVE ? begin_collective(thread, values)
                                                               : rma_take_transfer(thread, values));
    trace->unplaced_count += !is_placed;
    return is_placed;
}

void mpi_take_record(struct mpi_thread *thread, uint32_t kind, const uint64_t *values)
{
    const struct profile *profile = thread->writer->trace->profile;

    if (kind == RECORD(POLLS))
        count(thread, profile->paths.nodes.items[values[0]].name, polls_suffix, values[1]);
    else if (kind == RECORD(SEND))
        take_send(thread, values);
    else if (kind == RECORD(POST))
        take_post(thread, (uint32_t)values[0]);
    else if (kind == RECORD(RECEIVE))
        take_receive(thread, values);
    else if (kind == RECORD(DONE))
        take_done(thread, (uint32_t)values[0]);
    else if (kind == RECORD(COLLECTIVE) && !write_collective(thread, values))
        count_bytes(thread, values[COLLECTIVE_SENT], values[COLLECTIVE_RECEIVED]);
    else if (kind == RECORD(WINDOW))
        rma_take_aim(thread, values[WINDOW_ID], values[WINDOW_PEER], values[WINDOW_IS_EXCLUSIVE]);
    else if (kind == RECORD(COMMUNICATOR))
        rma_take_aim(thread, values[COMMUNICATOR_ID], 0, false);
}

static void write_ending(const struct writer *writer, const struct ending *end)
{
    OTF2_EvtWriter *events = writer->events;
    uint64_t time_ns = writer->time_ns;

    if (end->kind == ENDING_SEND)
        OTF2_EvtWriter_MpiIsendComplete(events, NULL, time_ns, end->request);
    else if (end->kind == ENDING_CANCEL)
        OTF2_EvtWriter_MpiRequestCancelled(events, NULL, time_ns, end->request);
    else if (end->kind == ENDING_RECEIVE && end->request)
        OTF2_EvtWriter_MpiIrecv(events, NULL, time_ns, end->peer, end->communicator, end->tag,
                                end->received_bytes, end->request);
    else if (end->kind == ENDING_RECEIVE)
        OTF2_EvtWriter_MpiRecv(events, NULL, time_ns, end->peer, end->communicator, end->tag,
                               end->received_bytes);
    else if (end->request)
        OTF2_EvtWriter_NonBlockingCollectiveComplete(events, NULL, time_ns, end->operation,
                                                     end->communicator, end->peer, end->sent_bytes,
                                                     end->received_bytes, end->request);
    else
        OTF2_EvtWriter_MpiCollectiveEnd(events, NULL, time_ns, end->operation, end->communicator,
                                        end->peer, end->sent_bytes, end->received_bytes);
}

static void end_call(struct mpi_thread *thread)
{
    array_for_each(ending, &thread->endings)
        write_ending(thread->writer, ending);
    thread->endings.count = 0;
    rma_leave(thread);
}

void mpi_enter(struct mpi_thread *thread, uint32_t region)
{
    const struct region *entered = &thread->writer->trace->regions.items[region];

    if (entered->paradigm == OTF2_PARADIGM_MPI) {
        end_call(thread);
        thread->call = *entered;
        thread->depth = 1;
    } else if (thread->depth) {
        thread->depth++;
    }
}

void mpi_leave(struct mpi_thread *thread)
{
    if (thread->depth <= 1)
        end_call(thread);
    thread->depth -= thread->depth > 0;
}
