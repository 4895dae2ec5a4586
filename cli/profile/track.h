/* Follows one thread through its events, and tells a visitor of its calls within a window. */
#pragma once

#include "cli/profile/timeline.h"

/* What the tracks of one file share. */
struct tracking {
    const struct profile *profile;
    const struct timeline_visitor *visitor;
    struct window window;
    struct span cut; /* See file_timeline_cut(). */
};

/* All zeros but the thread is one before its first event. */
struct track {
    uint32_t thread;
    bool is_known;  /* False before its first event, and after a gap. */
    bool is_in_gap; /* Its events are missing, until the next move. */
    bool is_inside; /* Its time is in the window, so the visitor knows of its calls. */
    uint64_t time_ns;
    ARRAY(struct timeline_call) calls; /* Each deeper than the last. */
};

void track_advance(struct track *track, const struct tracking *tracking, uint64_t time_ns);
void track_move(struct track *track, const struct tracking *tracking, enum event_type type,
                uint32_t path);
void track_lose(struct track *track, const struct tracking *tracking);
/* Calls that were never left run to their thread's end. */
void track_finish(struct track *track, const struct tracking *tracking);

static inline uint32_t track_path(const struct track *track)
{
    return track->calls.count ? track->calls.items[track->calls.count - 1].path : 0;
}
