/* The process's names. */
#include "agent/names.h"

#include <string.h>

#include "agent/process.h"
#include "agent/system.h"
#include "shared/util/hash.h"

/* What a lookup relies on is private, so that damage to the segment cannot misdirect it. */
struct name {
    uint64_t hash;
    uint32_t text_offset;
    uint16_t text_length;
    uint8_t kind;
    bool captured;
};

static struct {
    struct name *names;
    _Atomic uint32_t *index; /* Ids by hash, 0 if unused; at most half full. */
    uint32_t capacity;
    uint32_t text_capacity;
    _Atomic uint32_t count;
    _Atomic uint32_t text_used;
    struct segment_header *header;
    char *text;
} table;

static void publish_count(uint32_t count)
{
    uint32_t published = table.header->name_count;

    while (published < count &&
           !atomic_compare_exchange_weak(&table.header->name_count, &published, count))
        continue;
}

static uint32_t text_length(const char *text)
{
    return text ? (uint32_t)strnlen(text, SEGMENT_NAME_SIZE_MAX - 1) : 0;
}

/* Writes a name that no lookup finds yet. */
AGENT_RARE static uint32_t add(const struct name_key *key, uint32_t length, uint64_t hash)
{
    uint32_t second_length = text_length(key->second_text);
    uint32_t size = (key->text ? length + 1 : 0) + (key->second_text ? second_length + 1 : 0);
    uint32_t offset;
    uint32_t id;

    if (table.count == table.capacity ||
        !segment_claim(&table.text_used, size, table.text_capacity, &offset) ||
        !segment_claim(&table.count, 1, table.capacity, &id))
        return NAME_OTHER;
    if (key->text)
        memcpy(table.text + offset, key->text, length);
    if (key->second_text)
        memcpy(table.text + offset + length + 1, key->second_text, second_length);
    table.names[id] = (struct name){
        .hash = hash,
        .text_offset = offset,
        .text_length = (uint16_t)length,
        .kind = (uint8_t)key->kind,
        .captured = key->kind == NAME_REGION && process.settings.capture_first &&
                    strcmp(table.text + offset, process.settings.capture_region) == 0,
    };

    struct segment_name *shared = names_shared(id);
    shared->module = key->module;
    shared->text_offset = offset;
    shared->text_size = size;
    shared->value = key->value;
    shared->kind = key->kind;
    publish_count(id + 1);
    return id;
}

static uint64_t hash_key(const struct name_key *key, uint32_t length)
{
    uint64_t hash = hash_mix(hash_bytes(key->text, length), key->value);

    if (key->second_text && key->kind != NAME_COUNTER)
        hash = hash_mix(hash, hash_bytes(key->second_text, text_length(key->second_text)));
    return hash_mix(hash, (uint64_t)key->module << 8 | key->kind);
}

static bool matches(uint32_t id, const struct name_key *key, uint32_t length, uint64_t hash)
{
    const struct name *name = &table.names[id];

    return name->hash == hash && name->kind == key->kind && name->text_length == length &&
           (!length || memcmp(table.text + name->text_offset, key->text, length) == 0);
}

uint32_t names_intern(const struct name_key *key)
{
    uint32_t length = key->text_length ? key->text_length : text_length(key->text);
    uint64_t hash = hash_key(key, length);
    uint32_t added = 0;

    for (uint64_t probe = hash;; probe++) {
        _Atomic uint32_t *entry = &table.index[probe & (2 * table.capacity - 1)];
        uint32_t id = atomic_load_explicit(entry, memory_order_acquire);

        if (!id) {
            added = added ? added : add(key, length, hash);
            /* If another thread adds the same name first, ours stays unused. */
            if (added == NAME_OTHER || atomic_compare_exchange_strong(entry, &id, added))
                return added;
        }
        if (matches(id, key, length, hash))
            return id;
    }
}

static void copy_from_parent(struct segment_header *parent, const char *parent_text)
{
    memcpy(table.text, parent_text, table.text_used);
    for (uint32_t id = 0; id < table.count; id++) {
        struct segment_name *from = &segment_names(parent)[id];

        *names_shared(id) = (struct segment_name){
            .kind = table.names[id].kind,
            .module = from->module,
            .text_offset = from->text_offset,
            .text_size = from->text_size,
            .value = from->value,
        };
    }
    publish_count(table.count);
}

AGENT_RARE bool names_start(struct segment *segment, struct segment_header *parent)
{
    static const char *const specials[NAME_FIRST_FREE] = {"(null)", "(other)", "(no path)",
                                                          "(switched stack)"};
    const char *parent_text = table.text;

    table.header = segment->header;
    table.text = (char *)segment->header + segment_text_offset(&segment->geometry);
    if (parent) {
        copy_from_parent(parent, parent_text);
        return true;
    }

    table.count = 0;
    table.text_used = 0;
    table.capacity = segment->geometry.names;
    table.text_capacity = segment->geometry.text_bytes;
    table.names = system_map(table.capacity * (sizeof(struct name) + 2 * sizeof(uint32_t)), -1, 0);
    if (!table.names)
        return false;
    table.index = (_Atomic uint32_t *)(table.names + table.capacity);
    for (size_t i = 0; i < LENGTH(specials); i++)
        add(&(struct name_key){.kind = NAME_SPECIAL, .text = specials[i]}, text_length(specials[i]),
            0);
    return true;
}

enum name_kind names_kind(uint32_t name)
{
    return name < table.count ? (enum name_kind)table.names[name].kind : NAME_UNWRITTEN;
}

const char *names_text(uint32_t name)
{
    return table.text + table.names[name].text_offset;
}

bool names_is_captured(uint32_t name)
{
    return table.names[name].captured;
}

struct segment_name *names_shared(uint32_t name)
{
    return &segment_names(table.header)[name];
}
