/*
 * Reads the timeline of all files, with every id linked and every time on the job's axis.
 *
 * It goes file by file, and holds one frame and each thread's open calls. A thread's calls and
 * records come in order of time. The other entries come in the order in which they were stored,
 * which is only roughly that. Call alignment_refine() first, if hosts are to be compared.
 */
#pragma once

#include "cli/profile/profile.h"
#include "shared/store/events.h"
#include "shared/util/quantity.h"

struct window {
    uint64_t since_ns;
    uint64_t until_ns;    /* Not included. */
    uint64_t interval_ns; /* Intervals count from since_ns. 0 makes the window one interval. */
};

#define WINDOW_WHOLE ((struct window){.until_ns = UINT64_MAX})

static inline bool window_contains(const struct window *window, uint64_t time_ns)
{
    return time_ns >= window->since_ns && time_ns < window->until_ns;
}

/* The result ends before it starts if they have nothing in common. */
static inline struct span window_clip(const struct window *window, struct span span)
{
    return (struct span){MAX(span.start_ns, window->since_ns), MIN(span.end_ns, window->until_ns)};
}

/* Returns as much of a span in the window as lies in its first interval, and says which that is. */
static inline struct span window_first_part(const struct window *window, struct span span,
                                            uint32_t *interval)
{
    *interval = 0;
    if (window->interval_ns) {
        *interval = (uint32_t)((span.start_ns - window->since_ns) / window->interval_ns);

        uint64_t began_ns = window->since_ns + *interval * window->interval_ns;
        span.end_ns = MIN(span.end_ns, add_capped(began_ns, window->interval_ns));
    }
    return span;
}

/* How the start or the end of a call is known. */
enum edge {
    EDGE_SEEN,
    EDGE_UNSEEN, /* It lies beyond a gap, a switch of stacks or the edge of the window. */
    EDGE_OPEN,   /* The call was never left, and its thread ends here. */
};

struct timeline_call {
    uint32_t thread;
    uint32_t path;
    uint32_t depth; /* How many calls around it have been entered. */
    enum edge entry;
    enum edge exit;   /* Once it is left, like the span's end. */
    struct span span; /* Pauses included. */
};

struct timeline_record {
    uint32_t thread;
    uint32_t path; /* The call that it lies in. It is "(unknown)" after a gap. */
    uint64_t time_ns;
    Perfd__V1__EventChunk__Record kind;
    uint32_t count;
    /* As in the schema, but with numbers and tickets decoded, and sites and paths linked. */
    uint64_t values[EVENT_VALUES_MAX + 1];
};

struct timeline_sample {
    struct sample sample;
    uint64_t time_ns;
};

/* See perfd.v1.SeriesChunk. */
struct timeline_reading {
    uint32_t series;
    struct span span;
    double value;
};

/* See perfd.v1.SchedChunk. */
struct timeline_spell {
    struct spell spell;
    struct span span;
};

/* See perfd.v1.GpuChunk. */
struct timeline_gpu_work {
    uint32_t row; /* Of the profile's gpu_rows. */
    struct span span;
    uint64_t time_ns; /* By its host's clock. */
    bool is_taken_back;
    uint64_t bytes;
    uint32_t stream;
    uint32_t shape; /* Or PROFILE_NONE. */
    bool has_launch;
    uint64_t launched_ns;
};

/* Any function may be null. */
struct timeline_visitor {
    /* Each call that is entered is left, the innermost first. Thinned calls are not among them. */
    void (*enter)(void *context, const struct timeline_call *call);
    void (*leave)(void *context, const struct timeline_call *call);
    /* The time between two of a thread's events, if it was in a call: the innermost one. */
    void (*spend)(void *context, uint32_t thread, uint32_t path, struct span span);
    /* The same, while its events are missing: in a gap, a lost frame, or past the size limit. */
    void (*miss)(void *context, uint32_t thread, struct span span);
    void (*take_record)(void *context, const struct timeline_record *record);
    void (*take_sample)(void *context, const struct timeline_sample *sample);
    /* These three get whatever reaches into the window, uncut. */
    void (*take_reading)(void *context, const struct timeline_reading *reading);
    void (*take_spell)(void *context, const struct timeline_spell *spell);
    void (*take_gpu_work)(void *context, const struct timeline_gpu_work *work);
    /* Nothing more will come of this file's threads and series. */
    void (*end_file)(void *context, uint32_t file);
    /* Comes after each frame, with the share that has been read. False ends the reading. */
    bool (*go_on)(void *context, double done);
    void *context;
};

struct timeline_selection {
    struct window window;
    /* Null or empty for all processes. A node's series go with its ranks. */
    const rank_list *ranks;
};

static inline bool timeline_selects(const struct timeline_selection *selection,
                                    const struct process *process)
{
    return !selection->ranks || rank_list_contains(selection->ranks, process->rank);
}

/* What is lost, and so unknown until now, may add threads, paths and stacks to the profile. */
void timeline_read(struct profile *profile, const struct timeline_selection *selection,
                   const struct timeline_visitor *visitor);
