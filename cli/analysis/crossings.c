/*
 * Pairs messages and collectives by their numbers alone, in whatever order the chunks come. Any
 * subset of them gives true bounds, so when too many are open, it goes on with every second one by
 * a hash that both sides share.
 */
#include "cli/analysis/crossings.h"

#include "cli/analysis/feed.h"
#include "cli/analysis/matching.h"
#include "cli/analysis/places.h"
#include "cli/profile/link.h"
#include "shared/util/hash.h"
#include "shared/util/memory.h"

#define OPEN_MAX ((size_t)1 << 18)
#define CALL_RECEIVES_MAX 256
#define RECEIVED (UINT64_C(1) << 63)

struct receipt {
    struct meeting_key key;
    uint32_t sender_clock;
};

/* A thread's open MPI call. Times are local. */
struct caller_state {
    uint64_t sequence; /* Of its last chunk. */
    uint32_t clock;
    int32_t rank;
    enum hold hold;
    ARRAY(struct receipt) receipts;
    uint64_t collective; /* A hash, or 0. */
    uint64_t members;
    uint64_t enter_ns;
};

/* The last of a host's members to come to a collective, and the first to leave. */
struct visit {
    uint32_t clock;
    double enter_ns;
    double leave_ns;
};

struct gathering {
    uint64_t members; /* So far. */
    ARRAY(struct visit) visits;
};

struct scan {
    struct profile *profile;
    struct links *links;
    struct places places;
    size_t thread_count;
    struct caller_state *callers;
    struct map messages;   /* The time of the side that was seen, with RECEIVED. */
    struct map gatherings; /* By hash. */
    size_t visit_count;
    uint64_t message_mask; /* A hash with any of these bits is passed over. */
    uint64_t collective_mask;
};

static void thin_messages(struct scan *scan)
{
    struct map kept = {0};

    scan->message_mask = scan->message_mask << 1 | 1;
    map_for_each(entry, &scan->messages) {
        const struct meeting_key *key = map_entry_key(entry);

        if (!(key->hash & scan->message_mask) && kept.count < OPEN_MAX / 4 * 3)
            *map_put(&kept, key, sizeof(*key)) = entry->value;
    }
    map_finish(&scan->messages);
    scan->messages = kept;
}

static void take_side(struct scan *scan, const struct meeting_key *key, uint32_t sender_clock,
                      uint32_t receiver_clock, uint64_t own)
{
    struct link *link = links_get(scan->links, sender_clock, receiver_clock, LINK_FOR_MESSAGES);

    if (!link)
        return;

    /* With 1 added, no time is taken for a missing entry. */
    union map_value *value = map_put(&scan->messages, key, sizeof(*key));
    uint64_t other = value->number - 1;
    if (!value->number || !((own ^ other) & RECEIVED)) {
        value->number = own + 1;
        if (scan->messages.count >= OPEN_MAX)
            thin_messages(scan);
        return;
    }
    map_remove(&scan->messages, key, sizeof(*key));
    links_add_crossing(
        scan->links, link, sender_clock,
        (struct crossing){(double)MIN(own, other), (double)(MAX(own, other) - RECEIVED)});
}

static uint32_t find_rank_clock(const struct profile *profile, uint64_t number)
{
    const struct rank *rank =
        number <= INT32_MAX ? profile_find_rank(profile, (int32_t)number) : NULL;

    return rank ? profile->files.items[profile->processes.items[rank->process].file].clock
                : PROFILE_NONE;
}

static void take_message(struct scan *scan, struct caller_state *caller, bool sends,
                         const uint64_t *values, uint64_t time_ns)
{
    uint32_t peer_clock = find_rank_clock(scan->profile, values[MESSAGE_PEER] - 1);
    int32_t peer = (int32_t)(values[MESSAGE_PEER] - 1);
    struct meeting_key key = {0, sends ? caller->rank : peer, sends ? peer : caller->rank};

    if (!values[MESSAGE_NUMBER] || peer_clock == PROFILE_NONE || peer_clock == caller->clock)
        return;
    key.hash = hash_mix((uint32_t)key.sender, (uint32_t)key.receiver);
    for (int i = MESSAGE_TAG; i <= MESSAGE_NUMBER; i++)
        key.hash = hash_mix(hash_mix(key.hash, 0), values[i]);
    if (key.hash & scan->message_mask)
        return;
    if (sends)
        take_side(scan, &key, caller->clock, peer_clock, time_ns);
    else if (caller->receipts.count < CALL_RECEIVES_MAX)
        array_append(&caller->receipts, ((struct receipt){key, peer_clock}));
}

static void link_visits(struct scan *scan, const struct visit *one, const struct visit *other,
                        enum link_use use)
{
    struct link *link =
        one->clock == other->clock ? NULL : links_get(scan->links, one->clock, other->clock, use);

    if (!link)
        return;
    links_add_crossing(scan->links, link, one->clock,
                       (struct crossing){one->enter_ns, other->leave_ns});
    links_add_crossing(scan->links, link, other->clock,
                       (struct crossing){other->enter_ns, one->leave_ns});
    link_add_parting(link, one->clock, one->leave_ns, other->leave_ns);
}

/*
 * All pairs of hosts would be too many. Each is set against one that stays the same from collective
 * to collective, and against the one that came last, which is the one that stayed shortest.
 */
static void close_gathering(struct scan *scan, struct gathering *gathering)
{
    const struct visit *hub = gathering->visits.items;
    const struct visit *latest = hub;

    array_for_each(visit, &gathering->visits) {
        if (visit->clock < hub->clock)
            hub = visit;
        if (visit->leave_ns - visit->enter_ns < latest->leave_ns - latest->enter_ns)
            latest = visit;
    }
    array_for_each(visit, &gathering->visits) {
        link_visits(scan, hub, visit, LINK_TO_HUB);
        if (latest != hub && visit != hub)
            link_visits(scan, latest, visit, LINK_TO_LATEST);
    }
    scan->visit_count -= gathering->visits.count;
    array_finish(&gathering->visits);
    free(gathering);
}

static void thin_gatherings(struct scan *scan)
{
    struct map kept = {0};

    scan->collective_mask = scan->collective_mask << 1 | 1;
    map_for_each(entry, &scan->gatherings) {
        const uint64_t *hash = map_entry_key(entry);

        if (*hash & scan->collective_mask)
            close_gathering(scan, entry->value.pointer);
        else
            *map_put(&kept, hash, sizeof(*hash)) = entry->value;
    }
    map_finish(&scan->gatherings);
    scan->gatherings = kept;
}

static void leave_collective(struct scan *scan, const struct caller_state *caller, uint64_t time_ns)
{
    union map_value *value =
        map_put(&scan->gatherings, &caller->collective, sizeof(caller->collective));
    struct visit own = {caller->clock, (double)caller->enter_ns, (double)time_ns};

    if (!value->pointer)
        value->pointer = memory_new(1, sizeof(struct gathering));

    struct gathering *gathering = value->pointer;
    struct visit *last =
        gathering->visits.count ? &gathering->visits.items[gathering->visits.count - 1] : NULL;
    if (last && last->clock == own.clock) {
        last->enter_ns = MAX(last->enter_ns, own.enter_ns);
        last->leave_ns = MIN(last->leave_ns, own.leave_ns);
    } else {
        array_append(&gathering->visits, own);
        scan->visit_count++;
    }
    if (++gathering->members >= caller->members) {
        close_gathering(scan, gathering);
        map_remove(&scan->gatherings, &caller->collective, sizeof(caller->collective));
    }
    if (scan->visit_count >= OPEN_MAX)
        thin_gatherings(scan);
}

static void forget_call(struct caller_state *caller)
{
    caller->receipts.count = 0;
    caller->collective = 0;
    caller->hold = HOLD_NOT_SURELY;
}

static void leave_call(struct scan *scan, struct caller_state *caller, uint64_t time_ns)
{
    array_for_each(receipt, &caller->receipts)
        take_side(scan, &receipt->key, receipt->sender_clock, caller->clock, time_ns | RECEIVED);
    if (caller->collective && !(caller->collective & scan->collective_mask))
        leave_collective(scan, caller, time_ns);
    forget_call(caller);
}

static void take_record(struct scan *scan, struct caller_state *caller, uint32_t record,
                        const uint64_t *values, uint64_t time_ns)
{
    if (record == PERFD__V1__EVENT_CHUNK__RECORD__SEND ||
        record == PERFD__V1__EVENT_CHUNK__RECORD__RECEIVE) {
        take_message(scan, caller, record == PERFD__V1__EVENT_CHUNK__RECORD__SEND, values, time_ns);
    } else if (record == PERFD__V1__EVENT_CHUNK__RECORD__GAP) {
        forget_call(caller);
    } else if (record == PERFD__V1__EVENT_CHUNK__RECORD__COLLECTIVE &&
               values[COLLECTIVE_COMMUNICATOR] && values[COLLECTIVE_NUMBER] &&
               hold_is_sure(caller->hold, values[COLLECTIVE_SENT], values[COLLECTIVE_RECEIVED])) {
        caller->collective =
            hash_mix(hash_mix(values[COLLECTIVE_COMMUNICATOR], 0), values[COLLECTIVE_NUMBER]);
        caller->members = values[COLLECTIVE_SIZE];
        caller->enter_ns = time_ns;
    }
}

static void read_chunk(struct scan *scan, struct caller_state *caller, const struct file *file,
                       struct chunk *chunk)
{
    uint32_t file_index = (uint32_t)(file - scan->profile->files.items);
    struct event_serials serials = {0};
    uint64_t clock_ns = chunk->start_ns;

    while (chunk->codes.next < chunk->codes.end) {
        uint32_t code = (uint32_t)packed_take(&chunk->codes);

        clock_ns = add_capped(clock_ns, packed_take(&chunk->deltas));

        uint64_t time_ns = MIN(file_local_ns(file, clock_ns), RECEIVED - 2);
        if (event_code_type(code) == EVENT_RECORD) {
            uint64_t values[EVENT_VALUES_MAX + 1] = {0};

            packed_take_record(&chunk->values, code, &serials, values);
            take_record(scan, caller, event_code_record(code), values, time_ns);
            continue;
        }

        const struct path_place *path =
            places_path(&scan->places, file_index, event_code_path(code));
        if (path->is_mpi && event_code_type(code) == EVENT_LEAVE)
            leave_call(scan, caller, time_ns);
        else if (path->is_mpi)
            caller->hold = path->hold;
    }
}

static void take_events(void *context, struct file *file, struct chunk *chunk)
{
    struct scan *scan = context;
    uint32_t thread = link_find_thread(file, chunk->thread);
    struct caller_state *caller = thread < scan->thread_count ? &scan->callers[thread] : NULL;

    if (caller && caller->rank >= 0) {
        /* To miss a chunk only makes a call seem to end later, but to go back would be wrong. */
        if (chunk->sequence < caller->sequence)
            forget_call(caller);
        caller->sequence = chunk->sequence;
        read_chunk(scan, caller, file, chunk);
    }
    free(chunk);
}

void crossings_gather(struct profile *profile, struct links *links)
{
    struct scan scan = {profile, links, .thread_count = profile->threads.count};
    struct feed_visitor visitor = {take_events, NULL, &scan};
    struct feed *feed = feed_create(profile);
    struct tree tree;

    tree_init(&tree);
    places_init(&scan.places, profile, &tree);
    scan.callers = memory_new(scan.thread_count, sizeof(*scan.callers));
    for (uint32_t thread = 0; thread < scan.thread_count; thread++) {
        struct caller_state *caller = &scan.callers[thread];

        caller->clock = profile_clock_of(profile, thread);
        caller->rank = profile_process_of(profile, thread)->rank;
        /* Its peers would look for it on another host. */
        if (find_rank_clock(profile, (uint64_t)caller->rank) != caller->clock)
            caller->rank = -1;
    }
    while (feed_next_ns(feed) < UINT64_MAX)
        feed_advance(feed, &visitor);

    map_for_each(entry, &scan.gatherings)
        close_gathering(&scan, entry->value.pointer);
    for (size_t thread = 0; thread < scan.thread_count; thread++)
        array_finish(&scan.callers[thread].receipts);
    free(scan.callers);
    map_finish(&scan.messages);
    map_finish(&scan.gatherings);
    places_finish(&scan.places);
    tree_finish(&tree);
    feed_destroy(feed);
}
