/* Keeps the operations whose other side has not been seen. */
#include "cli/analysis/matching.h"

#include <string.h>

#include "cli/analysis/places.h"
#include "shared/util/hash.h"
#include "shared/util/memory.h"

/* Past this many, the older ones are given up: their other side was probably lost in a gap. */
#define OPEN_MAX ((size_t)1 << 19)

/* In place of a key's ranks. */
#define KEY_TICKET (-1)
#define KEY_COLLECTIVE (-2)

void matching_init(struct matching *matching, const struct profile *profile,
                   const bool *has_timeline, struct pairing *pairing)
{
    *matching = (struct matching){profile, pairing, has_timeline, .spares = NULL};
    matching->posts = memory_new(profile->processes.count, sizeof(*matching->posts));
    for (size_t i = 0; i < profile->ranks.count; i++)
        matching->timeline_ranks += has_timeline[i];
}

void matching_release(struct matching *matching, struct meeting *meeting)
{
    if (!meeting || --meeting->references > 0)
        return;
    if (meeting->kind == MEETING_COLLECTIVE)
        free(meeting->arrivals);
    if (meeting->kind == MEETING_MEMBER) {
        matching_release(matching, meeting->collective);
        free(meeting->neighbours);
    }
    meeting->next_spare = matching->spares;
    matching->spares = meeting;
}

void matching_finish(struct matching *matching)
{
    map_for_each(entry, &matching->open)
        matching_release(matching, entry->value.pointer);
    map_finish(&matching->open);
    free(matching->posts);
    for (struct meeting *spare; (spare = matching->spares);) {
        matching->spares = spare->next_spare;
        free(spare);
    }
}

static struct meeting *create(struct matching *matching, enum meeting_kind kind,
                              const struct caller *caller)
{
    struct meeting *meeting = matching->spares;

    if (meeting)
        matching->spares = meeting->next_spare;
    else
        meeting = memory_resize(NULL, 1, sizeof(*meeting));
    prefetch_object(matching->spares, sizeof(*meeting));
    memset(meeting, 0, sizeof(*meeting));
    meeting->kind = kind;
    meeting->references = 1;
    meeting->created_ns = caller->arrival.time_ns;
    return meeting;
}

static void give_up_older_half(struct matching *matching, uint64_t now_ns)
{
    struct map kept = {0};
    uint64_t oldest_ns = now_ns;

    map_for_each(entry, &matching->open)
        oldest_ns = MIN(oldest_ns, ((struct meeting *)entry->value.pointer)->created_ns);
    map_for_each(entry, &matching->open) {
        struct meeting *meeting = entry->value.pointer;

        if (meeting->created_ns > oldest_ns + (now_ns - oldest_ns) / 2 &&
            kept.count < OPEN_MAX / 4 * 3) {
            *map_put(&kept, map_entry_key(entry), entry->key_size) = entry->value;
        } else {
            meeting->is_settled = true;
            matching_release(matching, meeting);
        }
    }
    map_finish(&matching->open);
    matching->open = kept;
}

static void keep(struct matching *matching, struct meeting_key key, struct meeting *meeting)
{
    meeting->references++;
    if (matching->open.count >= OPEN_MAX)
        give_up_older_half(matching, meeting->created_ns);

    union map_value *value = map_put(&matching->open, &key, sizeof(key));
    matching_release(matching, value->pointer);
    value->pointer = meeting;
}

/* Returns the map's reference, or null. */
static struct meeting *take(struct matching *matching, struct meeting_key key)
{
    struct meeting *meeting = map_get(&matching->open, &key, sizeof(key)).pointer;

    if (meeting)
        map_remove(&matching->open, &key, sizeof(key));
    return meeting;
}

static struct meeting_key ticket_key(const struct caller *caller, uint64_t ticket)
{
    return (struct meeting_key){(uint64_t)caller->process << 32 | ticket, KEY_TICKET, KEY_TICKET};
}

/* Returns the index of a rank that has a timeline, or -1. */
static int64_t find_rank(const struct matching *matching, uint64_t stored)
{
    const struct profile *profile = matching->profile;
    uint64_t number = stored - 1;

    if (number > INT32_MAX)
        return -1;

    const struct rank *rank =
        number < profile->ranks.count && profile->ranks.items[number].number == (int32_t)number
            ? &profile->ranks.items[number]
            : profile_find_rank(profile, (int32_t)number);
    return rank && matching->has_timeline[rank - profile->ranks.items] ? rank - profile->ranks.items
                                                                       : -1;
}

static void describe_message(struct meeting *meeting, const struct caller *caller,
                             const uint64_t *values)
{
    int32_t peer = (int32_t)(values[MESSAGE_PEER] - 1);
    bool sends = meeting->kind == MEETING_SEND;

    meeting->key = (struct meeting_key){
        hash_mix(hash_mix(values[MESSAGE_COMMUNICATOR], 0), values[MESSAGE_TAG]),
        sends ? caller->rank : peer, sends ? peer : caller->rank};
    meeting->communicator = values[MESSAGE_COMMUNICATOR];
    meeting->bytes = values[MESSAGE_BYTES];
}

/* Once its receive is being completed, a send has nobody to wait for. */
static void forget_ticket(struct matching *matching, struct meeting *send)
{
    if (send->ticket_key)
        matching_release(matching, take(matching, (struct meeting_key){send->ticket_key, KEY_TICKET,
                                                                       KEY_TICKET}));
}

/* Gives a message the sender's number. */
static uint64_t renumber(struct matching *matching, const struct caller *caller,
                         const struct meeting *meeting, uint64_t number)
{
    const struct meeting_key *key = &meeting->key;

    if (LIKELY(!matching->numbering))
        return number;

    /* A rank may send to itself, so the two sides are the members. */
    const struct operation operation = {
        .series = hash_mix(hash_mix(key->hash, (uint32_t)key->sender), (uint32_t)key->receiver),
        .number = number,
        .thread = caller->arrival.thread,
        .member = meeting->kind != MEETING_SEND,
        .follows_leader = true,
    };
    return numbering_take(matching->numbering, &operation);
}

static void pair(struct matching *matching, const struct caller *caller, struct meeting *meeting,
                 uint64_t number)
{
    meeting->key.hash = hash_mix(meeting->key.hash, renumber(matching, caller, meeting, number));

    struct meeting *other = take(matching, meeting->key);
    if (!other) {
        keep(matching, meeting->key, meeting);
        return;
    }
    meeting->is_settled = other->is_settled = true;
    /* Sizes that differ mean that one side has miscounted. */
    if (other->kind != meeting->kind && other->bytes == meeting->bytes) {
        meeting->is_matched = other->is_matched = true;
        meeting->other = other->own;
        other->other = meeting->own;
        matching->pairing->matched_messages++;
    }
    forget_ticket(matching, other);
    matching_release(matching, other);
}

struct meeting *matching_send(struct matching *matching, const struct caller *caller,
                              const uint64_t *values)
{
    if (!values[MESSAGE_NUMBER] || find_rank(matching, values[MESSAGE_PEER]) < 0)
        return NULL;

    struct meeting *send = create(matching, MEETING_SEND, caller);
    describe_message(send, caller, values);
    send->own.start = caller->arrival;
    pair(matching, caller, send, values[MESSAGE_NUMBER]);
    if (!values[MESSAGE_TICKET])
        return send;
    if (!send->is_settled) {
        send->ticket_key = ticket_key(caller, values[MESSAGE_TICKET]).hash;
        keep(matching, ticket_key(caller, values[MESSAGE_TICKET]), send);
    }
    matching_release(matching, send);
    return NULL;
}

static struct post *post_of(const struct matching *matching, const struct caller *caller,
                            uint64_t ticket)
{
    return &matching->posts[caller->process][ticket % RECENT_POSTS];
}

/* Returns a reference to a receive that takes the post's place. */
static struct meeting *take_post(struct matching *matching, const struct caller *caller,
                                 struct post *post)
{
    struct meeting *receive = create(matching, MEETING_RECEIVE, caller);

    receive->own.start = (struct arrival){post->thread, post->time_ns};
    post->ticket = 0;
    return receive;
}

void matching_post(struct matching *matching, const struct caller *caller, const uint64_t *values)
{
    struct post *post = post_of(matching, caller, values[0]);

    if (post->ticket) {
        struct meeting_key key = ticket_key(caller, post->ticket);
        struct meeting *receive = take_post(matching, caller, post);

        keep(matching, key, receive);
        matching_release(matching, receive);
    }
    *post = (struct post){(uint32_t)values[0], caller->arrival.thread, caller->arrival.time_ns};
}

/* Returns a reference to the receive that has this ticket, or null. */
static struct meeting *take_receive(struct matching *matching, const struct caller *caller,
                                    uint64_t ticket)
{
    struct post *post = post_of(matching, caller, ticket);
    struct meeting *receive = ticket && post->ticket == ticket
                                  ? take_post(matching, caller, post)
                                  : take(matching, ticket_key(caller, ticket));

    if (!receive || receive->kind == MEETING_RECEIVE)
        return receive;
    matching_release(matching, receive);
    return NULL;
}

struct meeting *matching_receive(struct matching *matching, const struct caller *caller,
                                 const uint64_t *values)
{
    uint64_t ticket = values[MESSAGE_TICKET];
    struct meeting *receive = ticket ? take_receive(matching, caller, ticket) : NULL;

    if ((!values[MESSAGE_NUMBER] && !ticket) || find_rank(matching, values[MESSAGE_PEER]) < 0) {
        matching_release(matching, receive);
        return NULL;
    }
    if (!receive) {
        receive = create(matching, MEETING_RECEIVE, caller);
        receive->own.start = ticket ? ARRIVAL_UNKNOWN : caller->arrival;
    }
    describe_message(receive, caller, values);
    receive->own.finish = caller->arrival;
    receive->own.idle_since_ns = caller->idle_since_ns;
    if (values[MESSAGE_NUMBER])
        pair(matching, caller, receive, values[MESSAGE_NUMBER]);
    else
        keep(matching, ticket_key(caller, ticket), receive);
    return receive;
}

void matching_number(struct matching *matching, const struct caller *caller, const uint64_t *values)
{
    struct meeting *receive = take_receive(matching, caller, values[1]);

    /* One that was freed has had no record of its end. */
    if (receive && values[0] && receive->key.hash)
        pair(matching, caller, receive, values[0]);
    else if (receive)
        receive->is_settled = true;
    matching_release(matching, receive);
}

struct meeting *matching_probe(struct matching *matching, const struct caller *caller,
                               const uint64_t *values)
{
    if (!values[MESSAGE_NUMBER] || find_rank(matching, values[MESSAGE_PEER]) < 0)
        return NULL;

    struct meeting *probe = create(matching, MEETING_RECEIVE, caller);
    describe_message(probe, caller, values);
    probe->key.hash =
        hash_mix(probe->key.hash, renumber(matching, caller, probe, values[MESSAGE_NUMBER]));
    probe->is_probe = true;
    return probe;
}

static struct meeting *join_collective(struct matching *matching, const struct caller *caller,
                                       const uint64_t *values)
{
    uint64_t number = values[COLLECTIVE_NUMBER];

    if (UNLIKELY(matching->numbering))
        number = numbering_take(matching->numbering,
                                &(struct operation){values[COLLECTIVE_COMMUNICATOR], number,
                                                    caller->arrival.thread, caller->rank, -1,
                                                    caller->holds_all});

    struct meeting_key key = {hash_mix(hash_mix(values[COLLECTIVE_COMMUNICATOR], 0), number),
                              KEY_COLLECTIVE, KEY_COLLECTIVE};
    struct meeting *collective = map_get(&matching->open, &key, sizeof(key)).pointer;

    if (collective) {
        collective->references++;
    } else {
        collective = create(matching, MEETING_COLLECTIVE, caller);
        collective->communicator = values[COLLECTIVE_COMMUNICATOR];
        collective->size = (uint32_t)values[COLLECTIVE_SIZE];
        collective->root = ARRIVAL_UNKNOWN;
        keep(matching, key, collective);
    }
    collective->latest = caller->arrival;
    if (values[COLLECTIVE_ROOT] == (uint64_t)caller->rank + 1)
        collective->root = caller->arrival;
    if (++collective->arrived == collective->size) {
        collective->is_settled = collective->is_matched = true;
        matching->pairing->matched_collectives += collective->size;
        matching_release(matching, take(matching, key));
    }
    return collective;
}

static void note_neighbours(struct matching *matching, const struct caller *caller,
                            struct meeting *member, const neighbour_list *neighbours)
{
    struct meeting *collective = member->collective;
    int64_t own = find_rank(matching, (uint64_t)caller->rank + 1);

    if (!collective->arrivals)
        collective->arrivals = memory_new(matching->profile->ranks.count, sizeof(struct arrival));
    if (own >= 0)
        collective->arrivals[own] = caller->arrival;
    member->neighbours = memory_new(neighbours->count, sizeof(*member->neighbours));
    array_for_each(neighbour, neighbours) {
        int64_t index = find_rank(matching, *neighbour);

        if (index >= 0)
            member->neighbours[member->neighbour_count++] = (uint32_t)index;
    }
}

struct meeting *matching_collective(struct matching *matching, const struct caller *caller,
                                    const uint64_t *values, const neighbour_list *neighbours)
{
    /* The totals count an access to a window or file as a collective. */
    if (!values[COLLECTIVE_COMMUNICATOR])
        matching->pairing->collectives -= matching->pairing->collectives > 0;
    if (!values[COLLECTIVE_COMMUNICATOR] || !values[COLLECTIVE_SIZE] ||
        values[COLLECTIVE_SIZE] > matching->timeline_ranks)
        return NULL;

    struct meeting *member = create(matching, MEETING_MEMBER, caller);
    member->collective = join_collective(matching, caller, values);
    member->communicator = values[COLLECTIVE_COMMUNICATOR];
    member->needs_root = values[COLLECTIVE_ROOT] && !values[COLLECTIVE_SENT];
    member->needs_all =
        !neighbours->count &&
        (!values[COLLECTIVE_ROOT] || (values[COLLECTIVE_ROOT] == (uint64_t)caller->rank + 1 &&
                                      values[COLLECTIVE_RECEIVED] >= values[COLLECTIVE_SENT]));
    member->is_held =
        hold_is_sure(caller->hold, values[COLLECTIVE_SENT], values[COLLECTIVE_RECEIVED]);
    if (neighbours->count)
        note_neighbours(matching, caller, member, neighbours);
    if (!values[COLLECTIVE_TICKET])
        return member;
    keep(matching, ticket_key(caller, values[COLLECTIVE_TICKET]), member);
    matching_release(matching, member);
    return NULL;
}

struct meeting *matching_done(struct matching *matching, const struct caller *caller,
                              const uint64_t *values)
{
    struct meeting *meeting = take(matching, ticket_key(caller, values[0]));

    if (meeting && meeting->kind == MEETING_RECEIVE) {
        matching_release(matching, meeting);
        return NULL;
    }
    if (meeting && meeting->kind == MEETING_SEND)
        meeting->ticket_key = 0;
    return meeting;
}

/* A member can have waited only for those who arrived before it left. */
static void leave_collective(struct meeting *member, uint64_t enter_ns)
{
    const struct meeting *collective = member->collective;

    member->awaited = member->neighbours ? ARRIVAL_UNKNOWN : collective->latest;
    for (uint32_t i = 0; member->neighbours && i < member->neighbour_count; i++) {
        struct arrival arrival = collective->arrivals[member->neighbours[i]];

        if (arrival.time_ns > member->awaited.time_ns)
            member->awaited = arrival;
    }
    if (member->needs_root && collective->root.time_ns > enter_ns)
        member->awaited = collective->root;
    member->met_all = !member->neighbours && collective->is_matched;
}

void matching_leave(struct matching *matching, struct meeting *meeting, uint64_t enter_ns)
{
    if (meeting->kind == MEETING_MEMBER)
        leave_collective(meeting, enter_ns);
    if (!meeting->is_probe)
        return;

    const struct meeting *send =
        map_get(&matching->open, &meeting->key, sizeof(meeting->key)).pointer;
    meeting->is_settled = true;
    meeting->is_matched = send && send->kind == MEETING_SEND;
    if (meeting->is_matched)
        meeting->other = send->own;
}
