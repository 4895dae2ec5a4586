/* One file of a recording, which one daemon wrote, and the conversion of its times. */
#pragma once

#include "cli/profile/clock.h"
#include "cli/profile/span.h"
#include "shared/store/reader.h"
#include "shared/util/macros.h"
#include "shared/util/map.h"

enum file_state {
    FILE_FINISHED,
    FILE_GROWING,
    FILE_ENDED_EARLY,
    FILE_EMPTY, /* Not one frame of totals is whole. */
    FILE_UNREADABLE,
};

struct wall_reading {
    uint64_t time_ns;
    uint64_t realtime_ns;
};

typedef ARRAY(struct wall_reading) wall_reading_list;

struct file {
    char *path;
    const char *name;
    const char *failure; /* Why it is FILE_UNREADABLE. */
    enum file_state state;
    struct store_health health;
    bool overflowed; /* It has more rows than a reader keeps. */
    uint32_t host;
    Perfd__V1__Node node;
    uint64_t delay_ns;              /* From the job's start to node.start_ns. */
    const struct clock *bent_clock; /* Its clock, unless that delay holds throughout. */
    uint32_t clock;
    uint64_t lag_ns;            /* The clock's local time at node.start_ns. */
    wall_reading_list readings; /* Until the clocks are aligned. */
    ARRAY(Perfd__V1__Fact) facts;
    ARRAY(Perfd__V1__Source) sources;
    ARRAY(Perfd__V1__Note) notes;
    struct map ids;     /* See ids.h. */
    struct map gpu_ids; /* Empty unless it has data of GPUs. */
};

/* Converts a point on a file's monotonic clock to its host's local time: see clock.h. */
static inline uint64_t file_local_ns(const struct file *file, uint64_t monotonic_ns)
{
    return add_capped(subtract_capped(monotonic_ns, file->node.start_ns), file->lag_ns);
}

/* Converts it to the job's time. */
static inline uint64_t file_time_ns(const struct file *file, uint64_t monotonic_ns)
{
    if (UNLIKELY(file->bent_clock))
        return clock_job_ns(file->bent_clock, file_local_ns(file, monotonic_ns));
    return add_capped(subtract_capped(monotonic_ns, file->node.start_ns), file->delay_ns);
}

/* Returns the time whose timeline was not stored because of the size limit; it may be empty. */
struct span file_timeline_cut(const struct file *file);
