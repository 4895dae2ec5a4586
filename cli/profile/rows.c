/* The latest version of every row of one file. */
#include "cli/profile/rows.h"

#include <string.h>

/* Makes a copied row independent of the message that it came from. */
static void detach(ProtobufCMessage *row, struct text_pool *pool)
{
    const ProtobufCMessageDescriptor *descriptor = row->descriptor;

    row->n_unknown_fields = 0;
    row->unknown_fields = NULL;
    for (unsigned i = 0; i < descriptor->n_fields; i++) {
        if (descriptor->fields[i].type == PROTOBUF_C_TYPE_STRING) {
            const char **text = (const char **)((char *)row + descriptor->fields[i].offset);

            *text = text_pool_keep(pool, *text);
        }
    }
}

/* Packs the kind and the row's first fields. Every key of the schema fits into 16 bytes. */
static size_t make_key(uint8_t *key, size_t kind, const ProtobufCMessage *row, size_t field_count)
{
    size_t size = 0;

    key[size++] = (uint8_t)kind;
    for (size_t i = 0; i < field_count; i++) {
        const ProtobufCFieldDescriptor *field = &row->descriptor->fields[i];
        const char *value = (const char *)row + field->offset;

        if (field->type == PROTOBUF_C_TYPE_STRING || field->type == PROTOBUF_C_TYPE_UINT64) {
            memcpy(key + size, value, sizeof(uint64_t));
            size += sizeof(uint64_t);
        } else if (field->type == PROTOBUF_C_TYPE_ENUM || field->type == PROTOBUF_C_TYPE_BOOL) {
            uint32_t small;

            memcpy(&small, value, sizeof(small));
            key[size++] = (uint8_t)MIN(small, UINT8_MAX);
        } else {
            memcpy(key + size, value, sizeof(uint32_t));
            size += sizeof(uint32_t);
        }
    }
    return size;
}

/* Returns where a row belongs among `count` of its kind, or SIZE_MAX if there are too many. */
static size_t place_row(struct rows *rows, size_t kind, const ProtobufCMessage *row,
                        size_t key_fields, size_t count)
{
    uint8_t key[16];
    size_t size = make_key(key, kind, row, key_fields);

    if (count >= ROWS_MAX && !map_get(&rows->places, key, size).number) {
        rows->overflowed = true;
        return SIZE_MAX;
    }

    union map_value *place = map_put(&rows->places, key, size);
    if (!place->number)
        place->number = count + 1;
    return place->number - 1;
}

size_t rows_find(const struct rows *rows, size_t kind, uint32_t id)
{
    uint8_t key[1 + sizeof(id)] = {(uint8_t)kind};

    memcpy(key + 1, &id, sizeof(id));
    return map_get(&rows->places, key, sizeof(key)).number - 1;
}

/* A row's key is its first `key_fields` fields. */
#define MERGE(list, key_fields)                                                        \
    for (size_t i = 0; i < message->n_##list; i++) {                                   \
        __typeof__(*rows->list.items) row = *message->list[i];                         \
        size_t kind = ROWS_KIND(list);                                                 \
                                                                                       \
        detach(&row.base, pool);                                                       \
        size_t index = place_row(rows, kind, &row.base, key_fields, rows->list.count); \
        if (index != SIZE_MAX && rows->watch)                                          \
            rows->watch(rows, &row.base, index,                                        \
                        index < rows->list.count ? &rows->list.items[index] : NULL);   \
        if (index != SIZE_MAX)                                                         \
            *array_at(&rows->list, index) = row;                                       \
    }

/* NOLINTNEXTLINE(readability-function-cognitive-complexity,readability-function-size): a list. */
void rows_merge(struct rows *rows, const Perfd__V1__Recording *message, struct text_pool *pool)
{
    MERGE(nodes, 0)
    MERGE(facts, 1)
    MERGE(clocks, 1)
    MERGE(sources, 1)
    MERGE(notes, 1)
    MERGE(modules, 1)
    MERGE(sites, 1)
    MERGE(paths, 1)
    MERGE(stacks, 1)
    MERGE(processes, 1)
    MERGE(threads, 1)
    MERGE(call_totals, 2)
    MERGE(sample_totals, 3)
    MERGE(traffic_totals, 4)
    MERGE(counter_totals, 5)
    MERGE(misuses, 3)
    MERGE(marks, 1)
    MERGE(pauses, 1)
    MERGE(positions, 1)
    MERGE(series, 1)
    MERGE(series_totals, 1)
    MERGE(thieves, 1)
    MERGE(sched_totals, 4)
    MERGE(devices, 1)
    MERGE(gpu_shapes, 1)
    MERGE(gpu_totals, 1)
    MERGE(memory_totals, 1)
    MERGE(hang_positions, 1)
    MERGE(timers, 1)
    MERGE(timer_sums, 1)
    MERGE(io_totals, 4)
}

void rows_finish(struct rows *rows)
{
    array_finish(&rows->nodes);
    array_finish(&rows->facts);
    array_finish(&rows->clocks);
    array_finish(&rows->sources);
    array_finish(&rows->notes);
    array_finish(&rows->modules);
    array_finish(&rows->sites);
    array_finish(&rows->paths);
    array_finish(&rows->stacks);
    array_finish(&rows->processes);
    array_finish(&rows->threads);
    array_finish(&rows->call_totals);
    array_finish(&rows->sample_totals);
    array_finish(&rows->traffic_totals);
    array_finish(&rows->counter_totals);
    array_finish(&rows->misuses);
    array_finish(&rows->marks);
    array_finish(&rows->pauses);
    array_finish(&rows->positions);
    array_finish(&rows->series);
    array_finish(&rows->series_totals);
    array_finish(&rows->thieves);
    array_finish(&rows->sched_totals);
    array_finish(&rows->devices);
    array_finish(&rows->gpu_shapes);
    array_finish(&rows->gpu_totals);
    array_finish(&rows->memory_totals);
    array_finish(&rows->hang_positions);
    array_finish(&rows->timers);
    array_finish(&rows->timer_sums);
    array_finish(&rows->io_totals);
    map_finish(&rows->places);
}
