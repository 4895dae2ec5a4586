/* The latest version of every row of one file, as the schema has them. */
#pragma once

#include <stdbool.h>

#include "cli/profile/text_pool.h"
#include "proto/perfd.pb-c.h"
#include "shared/util/array.h"
#include "shared/util/macros.h"
#include "shared/util/map.h"

/* Per file and kind of row. */
#define ROWS_MAX ((size_t)1 << 24)

struct rows {
    ARRAY(Perfd__V1__Node) nodes;
    ARRAY(Perfd__V1__Fact) facts;
    ARRAY(Perfd__V1__Clock) clocks;
    ARRAY(Perfd__V1__Source) sources;
    ARRAY(Perfd__V1__Note) notes;
    ARRAY(Perfd__V1__Module) modules;
    ARRAY(Perfd__V1__Site) sites;
    ARRAY(Perfd__V1__Path) paths;
    ARRAY(Perfd__V1__Stack) stacks;
    ARRAY(Perfd__V1__Process) processes;
    ARRAY(Perfd__V1__Thread) threads;
    ARRAY(Perfd__V1__CallTotal) call_totals;
    ARRAY(Perfd__V1__SampleTotal) sample_totals;
    ARRAY(Perfd__V1__TrafficTotal) traffic_totals;
    ARRAY(Perfd__V1__CounterTotal) counter_totals;
    ARRAY(Perfd__V1__Misuse) misuses;
    ARRAY(Perfd__V1__Mark) marks;
    ARRAY(Perfd__V1__Pause) pauses;
    ARRAY(Perfd__V1__Position) positions;
    ARRAY(Perfd__V1__Series) series;
    ARRAY(Perfd__V1__SeriesTotal) series_totals;
    ARRAY(Perfd__V1__Thief) thieves;
    ARRAY(Perfd__V1__SchedTotal) sched_totals;
    ARRAY(Perfd__V1__Device) devices;
    ARRAY(Perfd__V1__GpuShape) gpu_shapes;
    ARRAY(Perfd__V1__GpuTotal) gpu_totals;
    ARRAY(Perfd__V1__MemoryTotal) memory_totals;
    ARRAY(Perfd__V1__Position) hang_positions;
    ARRAY(Perfd__V1__Timer) timers;
    ARRAY(Perfd__V1__TimerSum) timer_sums;
    ARRAY(Perfd__V1__IoTotal) io_totals;
    struct map places; /* From a row's kind and key to its index plus 1. */
    bool overflowed;
    /* If set, it is told of each row before it is stored. `old` is null for a new one. */
    void (*watch)(struct rows *rows, const ProtobufCMessage *row, size_t index, const void *old);
};

/* Adds a frame's rows, or replaces the earlier ones. Their strings then belong to the pool. */
void rows_merge(struct rows *rows, const Perfd__V1__Recording *message, struct text_pool *pool);
void rows_finish(struct rows *rows);

/* A list's position in struct rows is its kind. */
#define ROWS_KIND(list) (offsetof(struct rows, list) / sizeof(((struct rows *)NULL)->list))

/* Returns the index of the row with that id, or SIZE_MAX. The list must not have been sorted. */
size_t rows_find(const struct rows *rows, size_t kind, uint32_t id);
