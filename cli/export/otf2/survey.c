/* Reads the whole timeline for what must be known before the first event is written. */
#include "cli/export/otf2/mpi.h"
#include "shared/util/memory.h"

struct survey {
    struct trace *trace;
    bool seeks_holes;
    struct map unnumbered; /* From a rank and a ticket to a receive's channel, allocated. */
};

/* The numbers of an injected job start anywhere, and so tell nothing. */
static bool may_have_holes(const struct trace *trace)
{
    const struct profile *profile = trace->profile;
    bool may = trace->export->query->options & SELECT_WINDOW || profile_late_start_ns(profile);

    array_for_each(thread, &profile->threads)
        may |= thread->row.events_lost > 0;
    array_for_each(process, &profile->processes)
        may |= process->pauses.count > 0;
    array_for_each(file, &profile->files)
        may |= file->node.timeline_cut_ns || file->node.attached_ns || file->health.lost_frames;
    return may && !profile_is_injected(profile);
}

static void join(struct communicators *communicators, uint64_t id, uint32_t rank,
                 uint64_t stored_peer)
{
    if (!id)
        return;

    uint32_t index = communicators_add(communicators, id);
    communicators_join(communicators, index, rank);
    communicators_join(communicators, index, stored_peer - 1);
}

static void see_birth(struct trace *trace, uint32_t rank, const struct timeline_record *record)
{
    struct communicators *communicators = &trace->communicators;
    const uint64_t *values = record->values;
    uint32_t parent = communicators_add(communicators, values[COMMUNICATOR_PARENT]);
    uint32_t index = communicators_add(communicators, values[COMMUNICATOR_ID]);

    communicators_join(communicators, parent, rank);

    struct member *member = communicators_join(communicators, index, rank);
    if (!member)
        return;
    member->order = (uint32_t)values[COMMUNICATOR_RANK];
    member->side = (uint32_t)values[COMMUNICATOR_SIDE];

    /* The sides of an intercommunicator, and so of its parent, are not one group. */
    struct communicator *child = &communicators->list.items[index];
    if (parent < index && !member->side)
        child->parent = parent;
    child->maker = trace->profile->paths.nodes.items[record->path].name;
}

static void see_members(struct trace *trace, uint32_t rank, const struct timeline_record *record)
{
    const uint64_t *values = record->values;

    if (record->kind == RECORD(SEND) || record->kind == RECORD(RECEIVE))
        join(&trace->communicators, values[MESSAGE_COMMUNICATOR], rank, values[MESSAGE_PEER]);
    else if (record->kind == RECORD(COLLECTIVE))
        join(&trace->communicators, values[COLLECTIVE_COMMUNICATOR], rank, values[COLLECTIVE_ROOT]);
    else if (record->kind == RECORD(WINDOW))
        join(&trace->communicators, values[WINDOW_ID], rank, values[WINDOW_PEER]);
    else if (record->kind == RECORD(COMMUNICATOR))
        see_birth(trace, rank, record);
}

static void see_late_number(struct survey *survey, uint32_t rank, const uint64_t *values)
{
    const uint32_t key[] = {rank, (uint32_t)values[1]};
    struct hole_channel *channel = map_get(&survey->unnumbered, key, sizeof(key)).pointer;

    if (channel) {
        holes_see(&survey->trace->holes, channel, true, (uint32_t)values[0]);
        map_remove(&survey->unnumbered, key, sizeof(key));
        free(channel);
    }
}

static void see_number(struct survey *survey, uint32_t rank, const struct timeline_record *record)
{
    const uint64_t *values = record->values;
    bool is_receive = record->kind == RECORD(RECEIVE);

    if (record->kind == RECORD(COLLECTIVE)) {
        struct hole_channel channel = {.communicator = values[COLLECTIVE_COMMUNICATOR]};

        holes_see(&survey->trace->holes, &channel, rank, (uint32_t)values[COLLECTIVE_NUMBER]);
    } else if (is_receive && !values[MESSAGE_NUMBER]) {
        const uint32_t key[] = {rank, (uint32_t)values[MESSAGE_TICKET]};
        union map_value *waiting = map_put(&survey->unnumbered, key, sizeof(key));
        struct hole_channel channel = mpi_channel(rank, true, values);

        free(waiting->pointer);
        waiting->pointer = memory_copy(&channel, sizeof(channel));
    } else if (is_receive || record->kind == RECORD(SEND)) {
        struct hole_channel channel = mpi_channel(rank, is_receive, values);

        holes_see(&survey->trace->holes, &channel, is_receive, (uint32_t)values[MESSAGE_NUMBER]);
    }
}

static void see_record(void *context, const struct timeline_record *record)
{
    struct survey *survey = context;
    struct trace *trace = survey->trace;
    uint32_t process = trace->profile->threads.items[record->thread].process;
    uint32_t rank = trace_rank(trace, process);

    if (rank == PROFILE_NONE)
        return;
    see_members(trace, rank, record);
    if (!survey->seeks_holes || !query_selects_rank(trace->export->query, (int32_t)rank))
        return;
    if (record->kind == RECORD(NUMBER))
        see_late_number(survey, rank, record->values);
    else if (window_contains(&trace->selection.window, record->time_ns) &&
             profile_path_is_mpi(trace->profile, record->path))
        see_number(survey, rank, record);
}

static bool show_progress(void *context, double done)
{
    const struct survey *survey = context;

    progress_update(&survey->trace->export->progress, TRACE_SURVEY_SHARE * done);
    return trace_goes_on(survey->trace);
}

void trace_survey(struct trace *trace)
{
    struct survey survey = {.trace = trace, .seeks_holes = may_have_holes(trace)};
    struct timeline_visitor visitor = {
        .take_record = see_record, .go_on = show_progress, .context = &survey};

    if (trace->world_size)
        timeline_read(trace->profile, &(struct timeline_selection){.window = WINDOW_WHOLE},
                      &visitor);
    communicators_settle(&trace->communicators);
    holes_settle(&trace->holes);
    map_for_each(entry, &survey.unnumbered)
        free(entry->value.pointer);
    map_finish(&survey.unnumbered);
}
