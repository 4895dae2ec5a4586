/* Frames packets, and interns what they name. */
#include "cli/export/perfetto/packets.h"

#include <errno.h>

#define SEQUENCE_ID 1
#define BUFFER_BYTES (256 * KIB)

static void flush(struct packets *packets)
{
    struct wire *wire = &packets->wire;

    if (!packets->failure && fwrite(wire->bytes, 1, wire->size, packets->stream) < wire->size)
        packets->failure = errno;
    packets->written_bytes += wire->size;
    wire->size = 0;
}

void packets_init(struct packets *packets, FILE *stream)
{
    struct wire *wire = &packets->wire;

    *packets = (struct packets){.stream = stream};

    size_t packet = wire_open(wire, TRACE_PACKET);
    wire_number(wire, PACKET_SEQUENCE_ID, SEQUENCE_ID);
    wire_number(wire, PACKET_SEQUENCE_FLAGS, SEQUENCE_STATE_CLEARED);
    wire_number(wire, PACKET_FIRST_ON_SEQUENCE, true);
    wire_close(wire, packet);
}

void packets_finish(struct packets *packets)
{
    flush(packets);
    wire_finish(&packets->wire);
    wire_finish(&packets->interned);
    map_finish(&packets->iids);
}

struct wire *packet_open(struct packets *packets, uint64_t time_ns, uint32_t content_field)
{
    struct wire *wire = &packets->wire;

    packets->packet = wire_open(wire, TRACE_PACKET);
    wire_number(wire, PACKET_TIMESTAMP, time_ns);
    wire_number(wire, PACKET_SEQUENCE_ID, SEQUENCE_ID);
    wire_number(wire, PACKET_SEQUENCE_FLAGS, SEQUENCE_NEEDS_STATE);
    packets->content = wire_open(wire, content_field);
    return wire;
}

void packet_close(struct packets *packets)
{
    struct wire *wire = &packets->wire;

    wire_close(wire, packets->content);
    if (packets->interned.size) {
        wire_bytes(wire, PACKET_INTERNED_DATA, packets->interned.bytes, packets->interned.size);
        packets->interned.size = 0;
    }
    wire_close(wire, packets->packet);
    if (wire->size >= BUFFER_BYTES)
        flush(packets);
}

struct wire *packet_open_event(struct packets *packets, uint64_t time_ns, uint64_t track,
                               enum track_event_type type)
{
    struct wire *wire = packet_open(packets, time_ns, PACKET_TRACK_EVENT);

    wire_number(wire, TRACK_EVENT_TYPE, type);
    wire_number(wire, TRACK_EVENT_TRACK_UUID, track);
    return wire;
}

/* Returns whether the subject is new to the table. */
static bool find_iid(struct packets *packets, enum interned_table table, uint64_t subject,
                     uint32_t *iid)
{
    const uint64_t key[] = {table, subject};
    union map_value *value = map_put(&packets->iids, key, sizeof(key));
    bool is_new = !value->number;

    if (is_new)
        value->number = ++packets->iid_counts[table];
    *iid = (uint32_t)value->number;
    return is_new;
}

static size_t open_entry(struct packets *packets, enum interned_table table, uint32_t iid)
{
    size_t entry = wire_open(&packets->interned, table);

    wire_number(&packets->interned, ENTRY_IID, iid);
    return entry;
}

/* A text is known by its address. */
static uint32_t intern_text(struct packets *packets, enum interned_table table, const char *text)
{
    struct recent_text *recent = &packets->recent_texts[(uintptr_t)text % (RECENT_TEXT_COUNT - 1)];

    if (LIKELY(recent->text == text && recent->table == table))
        return recent->iid;
    *recent = (struct recent_text){text, table, 0};
    if (find_iid(packets, table, (uintptr_t)text, &recent->iid)) {
        size_t entry = open_entry(packets, table, recent->iid);

        wire_text(&packets->interned, ENTRY_TEXT, text);
        wire_close(&packets->interned, entry);
    }
    return recent->iid;
}

static uint32_t intern_mapping(struct packets *packets, const char *module)
{
    uint32_t iid;

    if (find_iid(packets, INTERNED_MAPPINGS, (uintptr_t)module, &iid)) {
        uint32_t path = intern_text(packets, INTERNED_MAPPING_PATHS, module);
        size_t entry = open_entry(packets, INTERNED_MAPPINGS, iid);

        wire_number(&packets->interned, MAPPING_PATH_STRING_IDS, path);
        wire_close(&packets->interned, entry);
    }
    return iid;
}

static uint32_t intern_frame(struct packets *packets, const struct profile *profile, uint32_t index)
{
    const struct name *name = &profile->names.items[index];
    uint32_t iid;

    if (find_iid(packets, INTERNED_FRAMES, index, &iid)) {
        uint32_t function = intern_text(packets, INTERNED_FUNCTION_NAMES, name->text);
        uint32_t mapping = intern_mapping(packets, name->module);
        size_t entry = open_entry(packets, INTERNED_FRAMES, iid);

        wire_number(&packets->interned, FRAME_FUNCTION_NAME_ID, function);
        wire_number(&packets->interned, FRAME_MAPPING_ID, mapping);
        wire_close(&packets->interned, entry);
    }
    return iid;
}

uint32_t packet_intern_stack(struct packets *packets, const struct profile *profile, uint32_t stack)
{
    const struct tree_node *nodes = profile->stacks.nodes.items;
    ARRAY(uint32_t) frames = {0};
    uint32_t iid;

    if (!find_iid(packets, INTERNED_CALLSTACKS, stack, &iid))
        return iid;
    for (uint32_t node = stack; node; node = nodes[node].parent)
        array_append(&frames, intern_frame(packets, profile, nodes[node].name));

    size_t entry = open_entry(packets, INTERNED_CALLSTACKS, iid);
    for (size_t i = frames.count; i-- > 0;)
        wire_number(&packets->interned, CALLSTACK_FRAME_IDS, frames.items[i]);
    wire_close(&packets->interned, entry);
    array_finish(&frames);
    return iid;
}

void packet_name(struct packets *packets, const char *category, const char *name)
{
    wire_number(&packets->wire, TRACK_EVENT_CATEGORY_IIDS,
                intern_text(packets, INTERNED_CATEGORIES, category));
    wire_number(&packets->wire, TRACK_EVENT_NAME_IID,
                intern_text(packets, INTERNED_EVENT_NAMES, name));
}

static size_t open_annotation(struct packets *packets, const char *key)
{
    size_t annotation = wire_open(&packets->wire, TRACK_EVENT_ANNOTATIONS);

    wire_number(&packets->wire, ANNOTATION_NAME_IID,
                intern_text(packets, INTERNED_ANNOTATION_NAMES, key));
    return annotation;
}

void packet_add_number(struct packets *packets, const char *key, uint64_t number)
{
    size_t annotation = open_annotation(packets, key);

    wire_number(&packets->wire, ANNOTATION_UINT, number);
    wire_close(&packets->wire, annotation);
}

void packet_add_text(struct packets *packets, const char *key, const char *text)
{
    size_t annotation = open_annotation(packets, key);

    wire_text(&packets->wire, ANNOTATION_STRING, text);
    wire_close(&packets->wire, annotation);
}

void packets_write_counter(struct packets *packets, uint64_t time_ns, uint64_t track, double value)
{
    wire_double(packet_open_event(packets, time_ns, track, TYPE_COUNTER),
                TRACK_EVENT_DOUBLE_COUNTER_VALUE, value);
    packet_close(packets);
}
