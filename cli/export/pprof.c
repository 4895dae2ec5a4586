/*
 * pprof's perftools.profiles.Profile, compressed with gzip. Its tables are repeated fields, whose
 * entries may be interleaved, so each entry is written when a sample first needs it.
 */
#include <errno.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "cli/export/samples.h"
#include "cli/export/wire.h"
#include "shared/util/memory.h"

/* The fields of profile.proto. */
enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE = 2,
    PROFILE_MAPPING = 3,
    PROFILE_LOCATION = 4,
    PROFILE_FUNCTION = 5,
    PROFILE_STRING_TABLE = 6,
    PROFILE_TIME_NANOS = 9,
    PROFILE_DURATION_NANOS = 10,
    PROFILE_PERIOD_TYPE = 11,
    PROFILE_PERIOD = 12,
};
enum {
    VALUE_TYPE_TYPE = 1,
    VALUE_TYPE_UNIT = 2
};
enum {
    SAMPLE_LOCATION_ID = 1,
    SAMPLE_VALUE = 2,
    SAMPLE_LABEL = 3
};
enum {
    LABEL_KEY = 1,
    LABEL_STR = 2,
    LABEL_NUM = 3,
    LABEL_NUM_UNIT = 4
};
enum {
    MAPPING_ID = 1,
    MAPPING_FILENAME = 5,
    MAPPING_HAS_FUNCTIONS = 7
};
enum {
    LOCATION_ID = 1,
    LOCATION_MAPPING_ID = 2,
    LOCATION_LINE = 4
};
enum {
    LINE_FUNCTION_ID = 1,
    LINE_LINE = 2
};
enum {
    FUNCTION_ID = 1,
    FUNCTION_NAME = 2,
    FUNCTION_FILENAME = 4
};

struct line {
    uint32_t function;
    uint32_t number;
};

struct pprof {
    const struct profile *profile;
    struct wire tables;
    struct wire message; /* One that refers to the tables, which may grow while it is open. */
    struct map strings;  /* These four give an entry's number, from 1. */
    struct map mappings;
    struct map functions;
    struct map locations;
    const char **files;       /* By name: a file of it, since a caller's frame has none. */
    ARRAY(struct line) lines; /* Of one location: the inlined functions, and then the real one. */
};

/* Returns whether the key is new. */
static bool find_entry(struct map *table, const void *key, size_t key_size, uint64_t *id)
{
    union map_value *value = map_put(table, key, key_size);
    bool is_new = !value->number;

    *id = value->number = value->number ?: table->count;
    return is_new;
}

static uint64_t find_string(struct pprof *pprof, const char *text)
{
    uint64_t id;

    if (find_entry(&pprof->strings, text, strlen(text) + 1, &id))
        wire_text(&pprof->tables, PROFILE_STRING_TABLE, text);
    return id - 1;
}

static uint64_t find_mapping(struct pprof *pprof, const char *module)
{
    struct wire *wire = &pprof->tables;
    uint64_t name = find_string(pprof, module);
    uint64_t id;

    if (find_entry(&pprof->mappings, &name, sizeof(name), &id)) {
        size_t mapping = wire_open(wire, PROFILE_MAPPING);

        wire_number(wire, MAPPING_ID, id);
        wire_number(wire, MAPPING_FILENAME, name);
        /* Or else pprof looks for the binary, to name its addresses. */
        wire_number(wire, MAPPING_HAS_FUNCTIONS, true);
        wire_close(wire, mapping);
    }
    return id;
}

/* It has no system name, which pprof would demangle and shorten in place of this one. */
static uint32_t find_function(struct pprof *pprof, uint32_t name, const char *file)
{
    struct wire *wire = &pprof->tables;
    const uintptr_t key[] = {name, (uintptr_t)file};
    uint64_t id;

    if (find_entry(&pprof->functions, key, sizeof(key), &id)) {
        uint64_t text = find_string(pprof, pprof->profile->names.items[name].text);
        uint64_t filename = find_string(pprof, file ?: "");
        size_t function = wire_open(wire, PROFILE_FUNCTION);

        wire_number(wire, FUNCTION_ID, id);
        wire_number(wire, FUNCTION_NAME, text);
        wire_number(wire, FUNCTION_FILENAME, filename);
        wire_close(wire, function);
    }
    return (uint32_t)id;
}

/* Of the lines that have been gathered. */
static uint64_t find_location(struct pprof *pprof, const char *module)
{
    struct wire *wire = &pprof->tables;
    uint64_t id;

    if (!find_entry(&pprof->locations, pprof->lines.items, pprof->lines.count * sizeof(struct line),
                    &id))
        return id;

    uint64_t mapping = find_mapping(pprof, module);
    size_t location = wire_open(wire, PROFILE_LOCATION);
    wire_number(wire, LOCATION_ID, id);
    wire_number(wire, LOCATION_MAPPING_ID, mapping);
    array_for_each(line, &pprof->lines) {
        size_t start = wire_open(wire, LOCATION_LINE);

        wire_number(wire, LINE_FUNCTION_ID, line->function);
        wire_number(wire, LINE_LINE, line->number);
        wire_close(wire, start);
    }
    wire_close(wire, location);
    return id;
}

/* The innermost first. Only the real function that was running, and those inside it, have lines. */
static void write_locations(struct pprof *pprof, struct frame frame)
{
    const struct profile *profile = pprof->profile;
    size_t ids = wire_open(&pprof->message, SAMPLE_LOCATION_ID);

    while (frame.stack) {
        const struct tree_node *node = &profile->stacks.nodes.items[frame.stack];
        const struct location *location = &profile->locations.items[frame.location];
        bool has_line = location->name == node->name && *location->file;
        const char *file = has_line ? location->file : pprof->files[node->name];
        struct line line = {find_function(pprof, node->name, file), has_line ? location->line : 0};

        array_append(&pprof->lines, line);
        if (!node->parent || !(location->outer || profile_frame_is_inlined(profile, frame.stack))) {
            wire_varint(&pprof->message,
                        find_location(pprof, profile->names.items[node->name].module));
            pprof->lines.count = 0;
        }
        frame = (struct frame){node->parent, location->outer};
    }
    wire_close(&pprof->message, ids);
}

static void write_text_label(struct pprof *pprof, const char *key, const char *text)
{
    size_t label = wire_open(&pprof->message, SAMPLE_LABEL);

    wire_number(&pprof->message, LABEL_KEY, find_string(pprof, key));
    wire_number(&pprof->message, LABEL_STR, find_string(pprof, text));
    wire_close(&pprof->message, label);
}

static void write_number_label(struct pprof *pprof, const char *key, int32_t number)
{
    if (number < 0)
        return;

    size_t label = wire_open(&pprof->message, SAMPLE_LABEL);
    wire_number(&pprof->message, LABEL_KEY, find_string(pprof, key));
    wire_number(&pprof->message, LABEL_NUM, (uint64_t)number);
    /* pprof drops a 0 that has no unit, and does not print this one. */
    wire_number(&pprof->message, LABEL_NUM_UNIT, find_string(pprof, "unit"));
    wire_close(&pprof->message, label);
}

static void write_sample(struct pprof *pprof, const struct sample *sample)
{
    const struct profile *profile = pprof->profile;
    const struct origin *origin = &sample->origin;
    const struct process *process = profile_process_of(profile, origin->thread);
    size_t start = wire_open(&pprof->message, PROFILE_SAMPLE);

    write_locations(pprof, sample->inner);
    wire_number(&pprof->message, SAMPLE_VALUE, sample->samples);
    wire_number(&pprof->message, SAMPLE_VALUE, sample->cpu_ns);
    write_number_label(pprof, "rank", process->rank);
    write_number_label(pprof, "thread", profile->threads.items[origin->thread].number);
    write_text_label(pprof, "host", profile->hosts.items[profile->files.items[process->file].host]);
    if (origin->path)
        write_text_label(pprof, "region", profile_path_name(profile, origin->path)->text);
    wire_close(&pprof->message, start);
}

static void write_value_type(struct pprof *pprof, uint32_t field, const char *type,
                             const char *unit)
{
    size_t start = wire_open(&pprof->message, field);

    wire_number(&pprof->message, VALUE_TYPE_TYPE, find_string(pprof, type));
    wire_number(&pprof->message, VALUE_TYPE_UNIT, find_string(pprof, unit));
    wire_close(&pprof->message, start);
}

static uint64_t find_period_ns(const sample_list *samples)
{
    uint64_t count = 0;
    uint64_t cpu_ns = 0;

    array_for_each(sample, samples) {
        count += sample->samples;
        cpu_ns += sample->samples ? sample->cpu_ns : 0;
    }
    return count ? cpu_ns / count : 0;
}

static void write_header(struct pprof *pprof, const struct window *window,
                         const sample_list *samples)
{
    const struct profile *profile = pprof->profile;
    struct span span = window_clip(window, (struct span){0, profile->wall_ns});
    uint32_t process =
        profile->ranks.count ? profile->ranks.items[0].process : profile->main_process;

    /* The first string must be empty, and the first mapping is the program's. */
    find_string(pprof, "");
    if (process != PROFILE_NONE) {
        char *program = process_program(&profile->processes.items[process]);

        find_mapping(pprof, program);
        free(program);
    }
    write_value_type(pprof, PROFILE_SAMPLE_TYPE, "samples", "count");
    write_value_type(pprof, PROFILE_SAMPLE_TYPE, "cpu", "nanoseconds");
    write_value_type(pprof, PROFILE_PERIOD_TYPE, "cpu", "nanoseconds");
    wire_number(&pprof->message, PROFILE_PERIOD, find_period_ns(samples));
    wire_number(&pprof->message, PROFILE_DURATION_NANOS, span_length_ns(span));
    if (profile->realtime_ns)
        wire_number(&pprof->message, PROFILE_TIME_NANOS, profile->realtime_ns + span.start_ns);
}

static bool flush(struct wire *wire, gzFile file)
{
    size_t size = wire->size;

    wire->size = 0;
    return !size || gzfwrite(wire->bytes, size, 1, file) == 1;
}

static bool write_profile(struct export *export, const sample_list *samples, gzFile file)
{
    const struct profile *profile = export->profile;
    struct pprof pprof = {profile, .files = memory_new(profile->names.count, sizeof(char *))};

    array_for_each(location, &profile->locations) {
        if (*location->file && !pprof.files[location->name])
            pprof.files[location->name] = location->file;
    }
    write_header(&pprof, &export->query->window, samples);

    bool is_written = flush(&pprof.tables, file) && flush(&pprof.message, file);
    for (size_t i = 0; i < samples->count && is_written; i++) {
        write_sample(&pprof, &samples->items[i]);
        is_written = flush(&pprof.tables, file) && flush(&pprof.message, file);
        progress_update(&export->progress, (double)i / (double)samples->count);
    }
    wire_finish(&pprof.tables);
    wire_finish(&pprof.message);
    map_finish(&pprof.strings);
    map_finish(&pprof.mappings);
    map_finish(&pprof.functions);
    map_finish(&pprof.locations);
    array_finish(&pprof.lines);
    free((void *)pprof.files);
    return is_written;
}

static int write_pprof(struct export *export, struct error *error)
{
    gzFile file = export->path ? gzopen(export->path, "wbe") : gzdopen(dup(STDOUT_FILENO), "wb");
    sample_list samples = {0};

    if (!file)
        return export_fail(export->path, strerror(errno), error);
    export_select_samples(export, &samples);

    int result = write_profile(export, &samples, file)
                     ? 0
                     : export_fail(export->path, strerror(errno), error);
    if (gzclose(file) != Z_OK && result == 0)
        result = export_fail(export->path, strerror(errno), error);
    if (result == 0)
        export_note_samples(export, &samples);
    array_finish(&samples);
    return result;
}

const struct exporter pprof_exporter = {
    .name = "pprof",
    .description = "sampled stacks by rank, thread and region, for `go tool pprof`",
    .shape = EXPORT_BINARY_FILE,
    .options = SELECT_RANK | SELECT_WINDOW,
    .source = "sample",
    .write = write_pprof,
};
