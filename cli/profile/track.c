/* Keeps a thread's open calls, whatever is missing from its events. */
#include "cli/profile/track.h"

static void tell_entry(const struct tracking *tracking, const struct timeline_call *call)
{
    if (tracking->visitor->enter)
        tracking->visitor->enter(tracking->visitor->context, call);
}

static void open_call(struct track *track, const struct tracking *tracking, uint32_t path,
                      enum edge edge)
{
    struct timeline_call call = {track->thread, path, (uint32_t)track->calls.count, edge,
                                 .span.start_ns = track->time_ns};

    if (!profile_path_is_call(tracking->profile, path))
        return;
    array_append(&track->calls, call);
    if (track->is_inside)
        tell_entry(tracking, &call);
}

static void close_call(struct track *track, const struct tracking *tracking, enum edge edge)
{
    struct timeline_call *call = &track->calls.items[--track->calls.count];

    call->exit = edge;
    call->span.end_ns = track->time_ns;
    if (track->is_inside && tracking->visitor->leave)
        tracking->visitor->leave(tracking->visitor->context, call);
}

static void close_all(struct track *track, const struct tracking *tracking, enum edge edge)
{
    while (track->calls.count)
        close_call(track, tracking, edge);
}

static void spend(struct track *track, const struct tracking *tracking, uint64_t until_ns)
{
    const struct timeline_visitor *visitor = tracking->visitor;
    struct span span = {track->time_ns, until_ns};

    if (until_ns <= track->time_ns)
        return;
    if (visitor->spend && track->is_inside && track->calls.count)
        visitor->spend(visitor->context, track->thread, track_path(track), span);
    else if (UNLIKELY(track->is_in_gap) && visitor->miss && track->is_inside)
        visitor->miss(visitor->context, track->thread, span);
    track->time_ns = until_ns;
}

static void cross_window(struct track *track, const struct tracking *tracking, uint64_t time_ns)
{
    const struct window *window = &tracking->window;

    if (!track->is_inside && time_ns >= window->since_ns && track->time_ns < window->until_ns) {
        track->is_inside = true;
        track->time_ns = MAX(track->time_ns, window->since_ns);
        array_for_each(call, &track->calls) {
            call->entry = EDGE_UNSEEN;
            call->span.start_ns = track->time_ns;
            tell_entry(tracking, call);
        }
    }
    if (track->is_inside && time_ns >= window->until_ns) {
        spend(track, tracking, window->until_ns);
        close_all(track, tracking, EDGE_UNSEEN);
        track->is_inside = false;
    }
    spend(track, tracking, time_ns);
}

void track_advance(struct track *track, const struct tracking *tracking, uint64_t time_ns)
{
    /* The size limit leaves no record of its gap. */
    if (UNLIKELY(track->time_ns < tracking->cut.end_ns && time_ns > tracking->cut.start_ns)) {
        cross_window(track, tracking, tracking->cut.start_ns);
        close_all(track, tracking, EDGE_UNSEEN);
        track->is_in_gap = true;
    }
    cross_window(track, tracking, time_ns);
}

/* Opens what lies between the innermost call and `path`, which is below it, and `path` itself. */
static void descend(struct track *track, const struct tracking *tracking, uint32_t path)
{
    if (path == track_path(track) || path == 0)
        return;
    descend(track, tracking, tracking->profile->paths.nodes.items[path].parent);
    open_call(track, tracking, path, EDGE_UNSEEN);
}

static void restate(struct track *track, const struct tracking *tracking, uint32_t path)
{
    const struct tree_node *nodes = tracking->profile->paths.nodes.items;

    for (uint32_t above = path; above != track_path(track);) {
        if (nodes[above].depth > nodes[track_path(track)].depth)
            above = nodes[above].parent;
        else
            close_call(track, tracking, EDGE_UNSEEN);
    }
    descend(track, tracking, path);
    track->is_known = true;
}

void track_move(struct track *track, const struct tracking *tracking, enum event_type type,
                uint32_t path)
{
    const struct tree_node *nodes = tracking->profile->paths.nodes.items;

    track->is_in_gap = false;
    if (type == EVENT_RESTATE) {
        restate(track, tracking, path);
        return;
    }
    if (!track->is_known)
        restate(track, tracking, nodes[path].parent);
    while (track->calls.count && nodes[track_path(track)].depth >= nodes[path].depth)
        close_call(track, tracking,
                   type == EVENT_LEAVE && track_path(track) == path ? EDGE_SEEN : EDGE_UNSEEN);
    if (type == EVENT_ENTER)
        open_call(track, tracking, path, EDGE_SEEN);
}

void track_lose(struct track *track, const struct tracking *tracking)
{
    close_all(track, tracking, EDGE_UNSEEN);
    track->is_known = false;
    track->is_in_gap = true;
}

void track_finish(struct track *track, const struct tracking *tracking)
{
    track_advance(track, tracking, tracking->profile->threads.items[track->thread].life.end_ns);
    close_all(track, tracking, EDGE_OPEN);
    array_finish(&track->calls);
}
