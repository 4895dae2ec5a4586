/* The recording's rows, kept by protobuf-c's descriptions of them. */
#include "daemon/record/ledger.h"

#include <string.h>

#include "shared/util/memory.h"
#include "shared/util/text.h"

/* Escaped, the three strings of a site together still fit in a frame. */
#define TEXT_SIZE_MAX (8 * KIB)

struct entry {
    struct ledger_table *table;
    bool changed;
    ProtobufCMessage row[];
};

struct run {
    struct outbox *outbox;
    struct frame_header header;
    struct parcel *parcel; /* Null until there is a row to write. */
};

static struct entry *entry_of(void *row)
{
    return (struct entry *)((char *)row - offsetof(struct entry, row));
}

void ledger_init(struct ledger *ledger)
{
    *ledger = (struct ledger){0};
    for (unsigned id = 0; id < LEDGER_TABLE_COUNT; id++) {
        struct ledger_table *table = &ledger->tables[id];

        table->field =
            protobuf_c_message_descriptor_get_field(&perfd__v1__recording__descriptor, id + 1);
        table->id = protobuf_c_message_descriptor_get_field_by_name(table->field->descriptor, "id");
    }
}

static void free_text(char *text)
{
    if (text != protobuf_c_empty_string)
        free(text);
}

static void free_row(ProtobufCMessage *row)
{
    for (unsigned i = 0; i < row->descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &row->descriptor->fields[i];

        if (field->type == PROTOBUF_C_TYPE_STRING)
            free_text(*(char **)((char *)row + field->offset));
    }
    free(entry_of(row));
}

void ledger_finish(struct ledger *ledger)
{
    for (unsigned id = 0; id < LEDGER_TABLE_COUNT; id++) {
        struct ledger_table *table = &ledger->tables[id];

        array_for_each(row, &table->rows)
            free_row(*row);
        array_finish(&table->rows);
        array_finish(&table->changed);
        map_finish(&table->by_key);
    }
}

void ledger_touch(void *row)
{
    struct entry *entry = entry_of(row);

    if (!entry->changed)
        array_append(&entry->table->changed, row);
    entry->changed = true;
}

void *ledger_add(struct ledger *ledger, enum ledger_table_id id)
{
    struct ledger_table *table = &ledger->tables[id];
    const ProtobufCMessageDescriptor *type = table->field->descriptor;
    struct entry *entry = memory_new(1, sizeof(*entry) + type->sizeof_message);

    entry->table = table;
    protobuf_c_message_init(type, entry->row);
    array_append(&table->rows, entry->row);
    if (table->id)
        *(uint32_t *)((char *)entry->row + table->id->offset) = (uint32_t)table->rows.count;
    ledger_touch(entry->row);
    return entry->row;
}

void *ledger_find(struct ledger *ledger, enum ledger_table_id id, const void *key, size_t key_size)
{
    return map_get(&ledger->tables[id].by_key, key, key_size).pointer;
}

void *ledger_put(struct ledger *ledger, enum ledger_table_id id, const void *key, size_t key_size)
{
    union map_value *value = map_put(&ledger->tables[id].by_key, key, key_size);

    if (!value->pointer)
        value->pointer = ledger_add(ledger, id);
    ledger_touch(value->pointer);
    return value->pointer;
}

Perfd__V1__CallTotal *ledger_put_call_total(struct ledger *ledger, uint32_t thread, uint32_t path)
{
    const uint32_t key[] = {thread, path};
    Perfd__V1__CallTotal *row = ledger_put(ledger, LEDGER_CALL_TOTALS, key, sizeof(key));

    row->thread = thread;
    row->path = path;
    return row;
}

void ledger_set_text(void *row, char **field, const char *text)
{
    char *cut = strnlen(text, TEXT_SIZE_MAX) < TEXT_SIZE_MAX
                    ? NULL
                    : text_format("%.*s...", (int)TEXT_SIZE_MAX - 4, text);
    char *valid = text_escape(cut ? cut : text, TEXT_UTF8);

    free(cut);
    if (strcmp(valid, *field) != 0)
        ledger_touch(row);
    free_text(*field);
    *field = valid;
}

static void write_row(struct run *run, const struct ledger_table *table, void *row)
{
    if (run->parcel && parcel_add(run->parcel, table->field->id, row))
        return;
    if (run->parcel) {
        outbox_send(run->outbox, run->parcel);
        run->header.flags = 0;
    }
    run->parcel = parcel_create(run->header);
    parcel_add(run->parcel, table->field->id, row);
}

static bool holds_totals(const struct ledger_table *table)
{
    return strstr(table->field->name, "_totals");
}

static void write_table(struct run *run, struct ledger_table *table,
                        enum ledger_selection selection)
{
    if (selection == LEDGER_NEW_IDS || selection == LEDGER_ALL) {
        size_t first = selection == LEDGER_ALL ? 0 : table->defined_count;

        for (size_t i = first; i < table->rows.count; i++)
            write_row(run, table, table->rows.items[i]);
    }
    table->defined_count = table->rows.count;
    if (selection == LEDGER_NEW_IDS)
        return;

    array_for_each(row, &table->changed) {
        if (selection != LEDGER_ALL)
            write_row(run, table, *row);
        entry_of(*row)->changed = false;
    }
    table->changed.count = 0;
}

void ledger_write(struct ledger *ledger, enum ledger_selection selection, uint64_t now_ns,
                  struct outbox *outbox)
{
    struct run run = {
        .outbox = outbox,
        .header = {.kind = selection == LEDGER_ALL ? FRAME_CHECKPOINT : FRAME_UPDATE,
                   .flags = FRAME_FIRST,
                   .start_ns = now_ns,
                   .end_ns = now_ns},
    };

    for (enum ledger_table_id id = 0; id < LEDGER_TABLE_COUNT; id++) {
        struct ledger_table *table = &ledger->tables[id];
        bool left_out = selection == LEDGER_NEW_IDS
                            ? !table->id
                            : selection == LEDGER_STANDING && holds_totals(table);

        if (!left_out)
            write_table(&run, table, selection);
    }
    if (run.parcel) {
        run.parcel->header.flags |= FRAME_LAST;
        outbox_send(outbox, run.parcel);
    }
}
