/*
 * Every definition and total of the recording, as the rows that are stored, and which of them have
 * changed since they were last written. A row never moves, and lasts as long as the ledger.
 */
#pragma once

#include "daemon/record/outbox.h"
#include "proto/perfd.pb-c.h"
#include "shared/util/map.h"

/* In the order of the fields of perfd.v1.Recording, which defines each id before its use. */
enum ledger_table_id {
    LEDGER_NODES,
    LEDGER_FACTS,
    LEDGER_CLOCKS,
    LEDGER_SOURCES,
    LEDGER_NOTES,
    LEDGER_MODULES,
    LEDGER_SITES,
    LEDGER_PATHS,
    LEDGER_STACKS,
    LEDGER_PROCESSES,
    LEDGER_THREADS,
    LEDGER_CALL_TOTALS,
    LEDGER_SAMPLE_TOTALS,
    LEDGER_TRAFFIC_TOTALS,
    LEDGER_COUNTER_TOTALS,
    LEDGER_MISUSES,
    LEDGER_MARKS,
    LEDGER_PAUSES,
    LEDGER_POSITIONS,
    LEDGER_SERIES,
    LEDGER_SERIES_TOTALS,
    LEDGER_THIEVES,
    LEDGER_SCHED_TOTALS,
    LEDGER_DEVICES,
    LEDGER_GPU_SHAPES,
    LEDGER_GPU_TOTALS,
    LEDGER_MEMORY_TOTALS,
    LEDGER_HANG_POSITIONS,
    LEDGER_TIMERS,
    LEDGER_TIMER_SUMS,
    LEDGER_IO_TOTALS,
    LEDGER_TABLE_COUNT,
};

enum ledger_selection {
    LEDGER_NEW_IDS,  /* Rows with an id that no frame has defined yet. */
    LEDGER_STANDING, /* Rows that changed, but for the totals. */
    LEDGER_CHANGED,
    LEDGER_ALL, /* A checkpoint. */
};

struct ledger_table {
    const ProtobufCFieldDescriptor *field; /* Of perfd.v1.Recording. */
    const ProtobufCFieldDescriptor *id;    /* Null if the rows have none. */
    ARRAY(void *) rows;
    ARRAY(void *) changed;
    size_t defined_count;
    struct map by_key;
};

struct ledger {
    struct ledger_table tables[LEDGER_TABLE_COUNT];
};

void ledger_init(struct ledger *ledger);
void ledger_finish(struct ledger *ledger);

/* Adds an empty row, with the next id if its table has ids. It counts as changed. */
void *ledger_add(struct ledger *ledger, enum ledger_table_id table)
    __attribute__((returns_nonnull));

/* Returns the row that was added under this key, or null. */
void *ledger_find(struct ledger *ledger, enum ledger_table_id table, const void *key,
                  size_t key_size);

/* Like ledger_find(), but adds a row if there is none. Either way it counts as changed. */
void *ledger_put(struct ledger *ledger, enum ledger_table_id table, const void *key,
                 size_t key_size) __attribute__((returns_nonnull));

/* ledger_put() for the total of a thread's calls on a path, which several sources credit. */
Perfd__V1__CallTotal *ledger_put_call_total(struct ledger *ledger, uint32_t thread, uint32_t path);

static inline size_t ledger_count(const struct ledger *ledger, enum ledger_table_id table)
{
    return ledger->tables[table].rows.count;
}

static inline void *ledger_row(const struct ledger *ledger, enum ledger_table_id table, uint32_t id)
{
    return ledger->tables[table].rows.items[id - 1];
}

void ledger_touch(void *row);

/* Sets one of a row's strings to a copy of any bytes, made valid UTF-8 and cut to fit a frame. */
void ledger_set_text(void *row, char **field, const char *text);

/* Sends rows to the outbox as one run of frames, stamped with the time that they describe. */
void ledger_write(struct ledger *ledger, enum ledger_selection selection, uint64_t now_ns,
                  struct outbox *outbox);
