/* Makes places, and gives their sites names from the maps. */
#include "daemon/jit/places.h"

#include <string.h>

#define PLACES_MAX (1U << 18)
/* A large map is read over several drains. */
#define BYTES_PER_DRAIN (4 * MIB)
#define UNNAMED "[jit]"

static const char *module_of(enum runtime runtime)
{
    return runtime == RUNTIME_JAVA ? "[java]" : runtime == RUNTIME_NODE ? "[node]" : "[jit]";
}

/* Returns its index plus 1, as all numbers of places are. */
static uint32_t add_place(struct jit_places *places, const char *module)
{
    struct recorder *recorder = places->recorder;
    struct code_location location = {
        binary_set_open(recorder->binaries, 0, &(struct mapped_file){.path = module}),
        places->all.count};
    Perfd__V1__Site *site = dictionary_bare_site(&recorder->dictionary, location);

    if (site)
        ledger_set_text(site, &site->name, UNNAMED);
    *array_push(&places->all) = (struct jit_place){.location = location, .site = site};
    return (uint32_t)places->all.count;
}

static bool has_room(const struct jit_places *places)
{
    return places->all.count < PLACES_MAX;
}

static void name_place(struct jit_places *places, uint32_t number, const struct label *label)
{
    struct jit_place *place = &places->all.items[number - 1];
    Perfd__V1__Site *site = place->site;

    place->is_named = true;
    place->is_python = label->is_python;
    if (!site)
        return;
    ledger_set_text(site, &site->name, label->name);
    ledger_set_text(site, &site->file, label->file ?: "");
    site->line = label->line;
    site->hidden = dictionary_filters_out(&places->recorder->dictionary, site->name);
    ledger_touch(site);
}

/* Returns 0 if the entry's label is gone, or if there is no room. */
static uint32_t place_of_entry(struct jit_places *places, const struct jit_program *program,
                               struct map_file_entry *entry)
{
    char *text = entry->value ? NULL : map_file_label(program->map, entry);
    struct label label;

    if (!text)
        return entry->value;
    entry->value = (uint32_t)map_get(&places->by_label, text, strlen(text)).number;
    if (!entry->value && has_room(places)) {
        label_init(&label, text, program->runtime);
        entry->value = add_place(places, label.file ?: module_of(program->runtime));
        name_place(places, entry->value, &label);
        map_put(&places->by_label, text, strlen(text))->number = entry->value;
        label_finish(&label);
    }
    free(text);
    return entry->value;
}

static bool name_waiting(struct jit_places *places, struct jit_program *program, uint64_t address,
                         uint32_t number)
{
    const struct map_file_entry *entry = program->map ? map_file_find(program->map, address) : NULL;
    char *text = entry ? map_file_label(program->map, entry) : NULL;
    struct label label;

    if (!text)
        return false;
    label_init(&label, text, program->runtime);
    name_place(places, number, &label);
    program->unnamed_samples -= places->all.items[number - 1].samples;
    places->all.items[number - 1].samples = 0;
    label_finish(&label);
    free(text);
    return true;
}

void jit_places_settle(struct jit_places *places, struct jit_program *program)
{
    struct map left = {0};

    if (!program->has_news || !program->map || !map_file_is_read(program->map))
        return;
    program->has_news = false;
    map_for_each(entry, &program->waiting) {
        uint64_t address;

        memcpy(&address, map_entry_key(entry), sizeof(address));
        if (!name_waiting(places, program, address, (uint32_t)entry->value.number))
            *map_put(&left, &address, sizeof(address)) = entry->value;
    }
    map_finish(&program->waiting);
    program->waiting = left;
}

static uint32_t waiting_place(struct jit_places *places, struct jit_program *program,
                              uint64_t address)
{
    uint32_t number = (uint32_t)map_get(&program->waiting, &address, sizeof(address)).number;

    if (number)
        return number;
    if (!has_room(places))
        return places->overflow ?: (places->overflow = add_place(places, UNNAMED));
    number = add_place(places, module_of(program->runtime));
    map_put(&program->waiting, &address, sizeof(address))->number = number;
    name_waiting(places, program, address, number);
    return number;
}

/* A drain's samples were all taken before it began, so one reading serves them. */
static void read_once_per_drain(struct jit_places *places, struct jit_program *program)
{
    uint64_t now_ns = places->recorder->counter_time.ns;

    if (program->read_ns == now_ns)
        return;
    program->read_ns = now_ns;
    jit_program_read_map(program, BYTES_PER_DRAIN);
}

struct jit_place *jit_places_find(struct jit_places *places, struct jit_program *program,
                                  uint64_t address)
{
    bool is_java = program->runtime == RUNTIME_JAVA;
    uint32_t number = 0;

    for (struct jit_program *owner = program; owner; owner = owner->origin) {
        read_once_per_drain(places, owner);

        /* Java's map shows one moment, so it names samples for good only if it came after them. */
        if (is_java || (owner->map && !map_file_is_read(owner->map)))
            break;

        struct map_file_entry *entry = owner->map ? map_file_find(owner->map, address) : NULL;
        if (entry) {
            number = place_of_entry(places, owner, entry);
            break;
        }
    }
    if (!number)
        number = waiting_place(places, program, address);
    return &places->all.items[number - 1];
}

struct jit_place *jit_places_at(struct jit_places *places, struct code_location location)
{
    struct jit_place *place =
        location.offset < places->all.count ? &places->all.items[location.offset] : NULL;

    return place && place->location.binary == location.binary ? place : NULL;
}

void jit_places_finish(struct jit_places *places)
{
    array_finish(&places->all);
    map_finish(&places->by_label);
}
