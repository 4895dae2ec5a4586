/* Follows a thread through its events. */
#include "cli/analysis/walker.h"

#include "shared/util/memory.h"

/* Polls that come this often leave no time for work, so the thread is waiting. */
#define TIGHT_POLL_NS (10 * NS_PER_US)
/* Changing threads is slow, so one may take this many of its calls' events out of turn. */
#define EARLY_EVENTS_MAX 12
/* A send this short has not waited, even if its receiver happened to come meanwhile. */
#define SHORT_SEND_NS (2 * NS_PER_US)

struct walker *walker_create(const struct profile *profile, uint32_t thread)
{
    struct walker *walker = memory_new(1, sizeof(*walker));

    walker->process = profile_process_of(profile, thread);
    walker->file = &profile->files.items[walker->process->file];
    walker->file_index = walker->process->file;
    walker->has_pauses = walker->process->pauses.count > 0;
    walker->next_ns = UINT64_MAX;
    walker->burst.thread = thread;
    walker->caller = (struct caller){
        .arrival.thread = thread,
        .process = profile->threads.items[thread].process,
        .rank = walker->process->rank,
    };
    /* Until its first event, a thread is outside every measured call. */
    walker->is_known = true;
    walker->time_ns = walker->burst.start_ns = profile->threads.items[thread].life.start_ns;
    return walker;
}

static void note_next(struct walker *walker)
{
    walker->next_ns = UINT64_MAX;
    if (walker->is_open || walker->chunks) {
        uint64_t clock_ns = walker->is_open ? walker->clock_ns : walker->chunks->start_ns;

        walker->next_ns = MIN(file_time_ns(walker->file, clock_ns), UINT64_MAX - 1);
    }
}

void walker_add_chunk(struct walker *walker, struct chunk *chunk)
{
    struct chunk **link = walker->is_open ? &walker->chunks->next : &walker->chunks;

    while (*link && (*link)->sequence < chunk->sequence)
        link = &(*link)->next;
    chunk->next = *link;
    *link = chunk;
    note_next(walker);
}

static void spend(struct walker *walker, uint64_t time_ns)
{
    struct span span = {walker->time_ns, time_ns};

    if (time_ns <= walker->time_ns)
        return;
    if (walker->is_known && walker->state == CALL_NONE)
        burst_add_time(&walker->burst, walker->place,
                       walker->has_pauses ? process_recorded_ns(walker->process, span)
                                          : span_length_ns(span));
    walker->time_ns = time_ns;
}

/* A burst does not say when its parts ran, so none may straddle an edge of the window. */
static void spend_until(struct walker *walker, const struct walk *walk, uint64_t time_ns)
{
    const uint64_t edges_ns[] = {walk->window.since_ns, walk->window.until_ns};

    for (size_t i = 0; i < LENGTH(edges_ns); i++) {
        if (UNLIKELY(edges_ns[i] < time_ns && edges_ns[i] >= walker->time_ns) &&
            edges_ns[i] > walker->burst.start_ns && walker->is_known &&
            walker->state == CALL_NONE) {
            spend(walker, edges_ns[i]);
            burst_report(&walker->burst, &walk->bursts, 0, NULL, edges_ns[i]);
        }
    }
    spend(walker, time_ns);
}

static void drop_call(struct walker *walker, const struct walk *walk)
{
    array_for_each(need, &walker->needs)
        matching_release(walk->matching, *need);
    walker->needs.count = walker->neighbours.count = 0;
    walker->polls.count = 0;
    walker->state = CALL_NONE;
}

static void lose_track(struct walker *walker, const struct walk *walk)
{
    drop_call(walker, walk);
    walker->outer_places.count = 0;
    walker->is_known = false;
}

static void find_track(struct walker *walker, const struct walk *walk)
{
    walker->is_known = true;
    walker->caller.idle_since_ns = walker->time_ns;
    burst_restart(&walker->burst, walker->time_ns);
    blame_add(walk->bursts.blame,
              &(struct step){STEP_LOST, walker->burst.thread, .span.end_ns = walker->time_ns});
}

static void add_polls(struct walker *walker, uint32_t id, uint64_t start_ns, uint64_t count,
                      uint64_t inside_ns)
{
    struct poll_run *polls = &walker->polls;

    if (!polls->count)
        *polls = (struct poll_run){.start_ns = start_ns};
    polls->start_ns = MAX(MIN(polls->start_ns, start_ns), walker->burst.start_ns);
    polls->count += count;
    polls->inside_ns += inside_ns;
    if (id == polls->main_id) {
        polls->lead_ns += inside_ns;
    } else if (inside_ns <= polls->lead_ns) {
        polls->lead_ns -= inside_ns;
    } else {
        polls->main_id = id;
        polls->lead_ns = inside_ns - polls->lead_ns;
    }
}

/* A poll that finds nothing is part of the burst, so the burst ends only when more is known. */
static void report_burst(struct walker *walker, const struct walk *walk)
{
    const struct poll_run *polls = &walker->polls;
    uint64_t polled_ns = subtract_capped(walker->call_start_ns, polls->start_ns);

    if (walker->state != CALL_ENTERED)
        return;
    if (walker->call.is_poll && polls->count &&
        (polled_ns / polls->count <= TIGHT_POLL_NS || polls->inside_ns >= polled_ns / 2)) {
        burst_shorten(&walker->burst, walker->place, polled_ns);
        walker->call_start_ns -= polled_ns;

        /* Of the things that a loop polls for, the one that ends it may not be the costly one. */
        const struct path_place *most =
            places_path(walk->bursts.places, walker->file_index, polls->main_id);
        if (most->is_poll && polls->lead_ns)
            walker->call = *most;
    }
    walker->polls.count = 0;
    walker->state = CALL_REPORTED;
    burst_report(&walker->burst, &walk->bursts, walker->call_id, &walker->call,
                 walker->call_start_ns);
}

static void enter_call(struct walker *walker, uint32_t id, const struct path_place *path)
{
    walker->state = CALL_ENTERED;
    walker->call_id = id;
    walker->call = *path;
    walker->caller.holds_all = path->holds_all;
    walker->caller.hold = path->hold;
    walker->call_start_ns = walker->caller.arrival.time_ns = walker->time_ns;
}

static bool is_short_send(const struct walker *walker, const struct meeting *need, uint64_t end_ns)
{
    return need->kind == MEETING_SEND && end_ns - walker->call_start_ns < SHORT_SEND_NS;
}

static void leave_call(struct walker *walker, const struct walk *walk)
{
    struct blame *blame = walk->bursts.blame;
    uint32_t thread = walker->burst.thread;

    walker->caller.idle_since_ns = walker->time_ns;
    if (walker->state == CALL_ENTERED && walker->call.is_poll) {
        uint64_t inside_ns = walker->time_ns - walker->call_start_ns;

        add_polls(walker, walker->call_id, walker->call_start_ns, 1, inside_ns);
        burst_add_time(&walker->burst, walker->place, inside_ns);
        walker->state = CALL_NONE;
        return;
    }
    report_burst(walker, walk);

    struct span span = {walker->call_start_ns, walker->time_ns};
    uint32_t place = burst_place_call(&walker->burst, &walk->bursts, &walker->call, span.end_ns);
    array_for_each(need, &walker->needs) {
        if (is_short_send(walker, *need, span.end_ns)) {
            matching_release(walk->matching, *need);
            continue;
        }
        matching_leave(walk->matching, *need, span.start_ns);
        blame_add(blame, &(struct step){STEP_NEED, thread, place, span, .meeting = *need});
    }
    blame_add(blame, &(struct step){STEP_CALL, thread, place, span, .work_ns = 0});
    walker->needs.count = 0;
    walker->state = CALL_NONE;
    burst_restart(&walker->burst, span.end_ns);
    blame_advance(blame);
    if (UNLIKELY(walk->matching->numbering))
        numbering_leave(walk->matching->numbering, thread);
}

static void restate(struct walker *walker, const struct walk *walk, const struct path_place *path)
{
    if (walker->state != CALL_NONE && path->is_in_mpi)
        return;
    if (walker->state != CALL_NONE || path->is_in_mpi)
        lose_track(walker, walk);
    if (path->is_in_mpi) {
        walker->state = CALL_UNTIMED;
        return;
    }
    if (!walker->is_known)
        find_track(walker, walk);
    if (walker->place != path->place)
        walker->outer_places.count = 0;
    walker->place = path->place;
}

static void move(struct walker *walker, const struct walk *walk, enum event_type type, uint32_t id,
                 const struct path_place *path)
{
    if (walker->state != CALL_NONE) {
        if (type != EVENT_LEAVE || !path->is_mpi)
            return;
        if (walker->state != CALL_UNTIMED && id == walker->call_id) {
            leave_call(walker, walk);
            return;
        }
        lose_track(walker, walk);
    }
    if (!walker->is_known) {
        find_track(walker, walk);
        walker->place = path->outside;
    }
    if (path->is_mpi) {
        if (type == EVENT_ENTER)
            enter_call(walker, id, path);
    } else if (type == EVENT_ENTER) {
        if (walker->outer_places.count < TREE_DEPTH_MAX)
            array_append(&walker->outer_places, walker->place);
        walker->place = path->place;
    } else {
        walker->place = walker->outer_places.count
                            ? walker->outer_places.items[--walker->outer_places.count]
                            : path->outside;
    }
}

static struct meeting *match(struct walker *walker, const struct walk *walk, uint32_t record,
                             const uint64_t *values)
{
    struct matching *matching = walk->matching;
    const struct caller *caller = &walker->caller;
    struct meeting *need = NULL;

    switch (record) {
    case PERFD__V1__EVENT_CHUNK__RECORD__SEND:
        return matching_send(matching, caller, values);
    case PERFD__V1__EVENT_CHUNK__RECORD__RECEIVE:
        return matching_receive(matching, caller, values);
    case PERFD__V1__EVENT_CHUNK__RECORD__PROBE:
        return matching_probe(matching, caller, values);
    case PERFD__V1__EVENT_CHUNK__RECORD__DONE:
        return matching_done(matching, caller, values);
    case PERFD__V1__EVENT_CHUNK__RECORD__COLLECTIVE:
        need = matching_collective(matching, caller, values, &walker->neighbours);
        walker->neighbours.count = 0;
        return need;
    case PERFD__V1__EVENT_CHUNK__RECORD__NEIGHBOUR:
        array_append(&walker->neighbours, values[0]);
        return NULL;
    case PERFD__V1__EVENT_CHUNK__RECORD__POST:
        matching_post(matching, caller, values);
        return NULL;
    case PERFD__V1__EVENT_CHUNK__RECORD__NUMBER:
        matching_number(matching, caller, values);
        return NULL;
    default:
        return NULL;
    }
}

static void take_record(struct walker *walker, const struct walk *walk, uint32_t code)
{
    uint32_t record = event_code_record(code);
    uint64_t values[EVENT_VALUES_MAX + 1] = {0};

    packed_take_record(&walker->values, code, &walker->serials, values);
    if (record == PERFD__V1__EVENT_CHUNK__RECORD__GAP) {
        lose_track(walker, walk);
    } else if (record == PERFD__V1__EVENT_CHUNK__RECORD__POLLS) {
        add_polls(walker, (uint32_t)values[0], subtract_capped(walker->time_ns, values[2]),
                  (uint32_t)values[1], values[3]);
    } else if (walker->state == CALL_ENTERED || walker->state == CALL_REPORTED) {
        report_burst(walker, walk);

        struct meeting *need = match(walker, walk, record, values);
        if (need && walker->needs.count < walker->needs.capacity)
            walker->needs.items[walker->needs.count++] = need;
        else if (need)
            array_append(&walker->needs, need);
    }
}

/* Reads the next event's code and time, or lets go of the chunk. */
static void read_ahead(struct walker *walker)
{
    struct chunk *chunk = walker->chunks;

    walker->is_open = walker->codes.next < walker->codes.end;
    if (walker->is_open) {
        walker->code = (uint32_t)packed_take(&walker->codes);
        walker->clock_ns = add_capped(walker->clock_ns, packed_take(&walker->deltas));
    } else {
        walker->chunks = chunk->next;
        free(chunk);
    }
    note_next(walker);
}

static void open_chunk(struct walker *walker, const struct walk *walk)
{
    struct span cut = file_timeline_cut(walker->file);

    walker->clock_ns = walker->chunks->start_ns;
    walker->codes = walker->chunks->codes;
    walker->deltas = walker->chunks->deltas;
    walker->values = walker->chunks->values;
    walker->serials = (struct event_serials){0};
    /* The size limit leaves no record of its gap. */
    if (walker->time_ns < cut.end_ns && file_time_ns(walker->file, walker->clock_ns) > cut.start_ns)
        lose_track(walker, walk);
    read_ahead(walker);
}

/* Whether the outcome of the next event, which is a call's, depends on what others did before. */
static bool depends_on_others(const struct walker *walker)
{
    uint32_t record = event_code_record(walker->code);

    if (event_code_type(walker->code) == EVENT_RECORD)
        return record != PERFD__V1__EVENT_CHUNK__RECORD__POST &&
               record != PERFD__V1__EVENT_CHUNK__RECORD__SEND;
    array_for_each(need, &walker->needs) {
        const struct meeting *meeting = *need;

        if (meeting->kind == MEETING_MEMBER ||
            !(meeting->is_settled || is_short_send(walker, meeting, walker->next_ns)))
            return true;
    }
    return false;
}

void walker_run(struct walker *walker, const struct walk *walk, uint64_t until_ns,
                uint64_t loaded_ns)
{
    unsigned early_events = walk->matching->numbering ? EARLY_EVENTS_MAX : 0;

    while (walker->chunks) {
        uint64_t time_ns = walker_next_ns(walker);
        enum event_type type = event_code_type(walker->code);

        if (!walker->is_open && time_ns > until_ns)
            return;
        if (!walker->is_open) {
            open_chunk(walker, walk);
            continue;
        }

        uint32_t id = event_code_path(walker->code);
        const struct path_place *path =
            type == EVENT_RECORD ? NULL : places_path(walk->bursts.places, walker->file_index, id);
        /* What a thread does between its MPI calls concerns no other. */
        if (time_ns > until_ns && (!path || path->is_mpi) &&
            (time_ns > loaded_ns || depends_on_others(walker) || ++early_events > EARLY_EVENTS_MAX))
            return;
        spend_until(walker, walk, time_ns);
        if (!path)
            take_record(walker, walk, walker->code);
        else if (type == EVENT_RESTATE)
            restate(walker, walk, path);
        else if (!path->is_hidden)
            move(walker, walk, type, id, path);
        read_ahead(walker);
    }
}

void walker_destroy(struct walker *walker, const struct walk *walk)
{
    const struct profile *profile = walk->matching->profile;
    const struct thread *thread = &profile->threads.items[walker->burst.thread];
    struct span cut = file_timeline_cut(walker->file);

    if (walker->is_known && walker->state == CALL_NONE && walker->time_ns >= cut.end_ns) {
        spend_until(walker, walk, thread->life.end_ns);
        burst_report(&walker->burst, &walk->bursts, 0, NULL, walker->time_ns);
    }
    drop_call(walker, walk);
    burst_finish(&walker->burst);
    array_finish(&walker->outer_places);
    array_finish(&walker->neighbours);
    array_finish(&walker->needs);
    free(walker);
}
