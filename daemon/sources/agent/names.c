/* Reads a segment's table of names. */
#include "daemon/sources/agent/names.h"

#include <string.h>

#include "daemon/sources/agent/io.h"
#include "daemon/symbols/demangle.h"

/* A name, copied out of the segment. Both texts end with a null byte. */
struct name {
    enum name_kind kind;
    uint32_t module;
    uint64_t value;
    const char *second_text;
    char text[2 * SEGMENT_NAME_SIZE_MAX + 2];
};

static bool copy_name(const struct segment_reader *segment, uint64_t id, struct name *name)
{
    const struct segment_geometry *geometry = &segment->geometry;

    if (id >= geometry->names)
        return false;

    const volatile struct segment_name *shared = &segment_names(segment->header)[id];
    uint32_t kind = shared->kind;
    uint64_t offset = shared->text_offset;
    uint64_t size = shared->text_size;
    if (kind == NAME_UNWRITTEN || kind >= NAME_KIND_COUNT || size > sizeof(name->text) - 2 ||
        offset + size > geometry->text_bytes)
        return false;

    name->kind = (enum name_kind)kind;
    name->module = shared->module;
    name->value = shared->value;
    memcpy(name->text, (const char *)segment->header + segment_text_offset(geometry) + offset,
           size);
    name->text[size] = name->text[size + 1] = '\0';
    name->second_text = name->text + strlen(name->text) + 1;
    return true;
}

static struct binary *open_module(struct segment_reader *segment, uint32_t id)
{
    struct process *process = segment->process;
    struct name name;

    if (id < segment->names.count && segment->names.items[id].binary)
        return segment->names.items[id].binary;
    if (!copy_name(segment, id, &name) || name.kind != NAME_MODULE)
        return NULL;

    struct binary *binary =
        binary_set_open(segment->recorder->binaries, process->pid,
                        &(struct mapped_file){.path = name.text, .inode = name.value});
    /* It may have been opened while it was still there. */
    array_for_each(mapping, &process->space.mappings) {
        if (binary_class(binary) == BINARY_UNREADABLE &&
            strcmp(binary_path(mapping->binary), binary_path(binary)) == 0)
            binary = mapping->binary;
    }
    array_at(&segment->names, id)->binary = binary;
    return binary;
}

static struct code_location locate_function(struct segment_reader *segment, const struct name *name)
{
    if (name->module)
        return (struct code_location){open_module(segment, name->module), name->value};
    return address_space_locate(&segment->process->space, name->value);
}

bool names_locate(struct segment_reader *segment, uint64_t id, struct code_location *location)
{
    struct name name;

    if (!copy_name(segment, id, &name) || name.kind != NAME_FUNCTION)
        return false;
    *location = locate_function(segment, &name);
    return true;
}

static uint32_t make_symbol_site(struct dictionary *dictionary, Perfd__V1__Site__Kind kind,
                                 const char *text)
{
    char *name = kind != PERFD__V1__SITE__KIND__GPU || text_after(text, "_Z")
                     ? demangle_on_own_stack(text)
                     : text_copy(text);
    uint32_t site = dictionary_named_site(dictionary, kind, name, NULL);

    free(name);
    return site;
}

static uint32_t make_openmp_site(struct segment_reader *segment, const struct name *name)
{
    struct name place;

    if (name->module >= OPENMP_CONSTRUCT_COUNT || !copy_name(segment, name->value, &place))
        return 0;
    if (place.kind != NAME_FUNCTION)
        return SITE_OTHER;
    return dictionary_construct_site(&segment->recorder->dictionary, name->module,
                                     locate_function(segment, &place));
}

static uint32_t make_site(struct segment_reader *segment, const struct name *name)
{
    struct dictionary *dictionary = &segment->recorder->dictionary;

    segment->has_mpi |= name->kind == NAME_MPI;
    segment->has_regions |=
        !name_kind_has_callers(name->kind) && name->kind != NAME_GPU && name->kind != NAME_FILE;
    switch (name->kind) {
    case NAME_FUNCTION:
        if (*name->text)
            return make_symbol_site(dictionary, PERFD__V1__SITE__KIND__FUNCTION, name->text);
        return dictionary_located_site(dictionary, PERFD__V1__SITE__KIND__FUNCTION,
                                       locate_function(segment, name));
    case NAME_REGION:
        return dictionary_named_site(dictionary, PERFD__V1__SITE__KIND__REGION, name->text, NULL);
    case NAME_MPI:
        return dictionary_named_site(dictionary, PERFD__V1__SITE__KIND__MPI, name->text, NULL);
    case NAME_IO:
    case NAME_FILE:
        return dictionary_named_site(dictionary, PERFD__V1__SITE__KIND__IO, name->text, NULL);
    case NAME_COUNTER:
        return dictionary_named_site(dictionary, PERFD__V1__SITE__KIND__COUNTER, name->text,
                                     name->second_text);
    case NAME_OPENMP:
        return make_openmp_site(segment, name);
    case NAME_GPU:
        return make_symbol_site(dictionary, PERFD__V1__SITE__KIND__GPU, name->text);
    default:
        return 0;
    }
}

/* Turns a name that has a caller into the plain one, and returns the caller's site or 0. */
static uint32_t take_caller(struct segment_reader *segment, struct name *name)
{
    enum name_kind kind = name->kind;
    uint32_t plain_id = name->module;
    uint32_t caller = 0;

    if (copy_name(segment, name->value, name) && name->kind == NAME_FUNCTION)
        caller =
            dictionary_located_site(&segment->recorder->dictionary, PERFD__V1__SITE__KIND__CODE,
                                    locate_function(segment, name));
    if (!copy_name(segment, plain_id, name) || name->kind != kind)
        name->kind = NAME_UNWRITTEN;
    return caller;
}

uint32_t names_site(struct segment_reader *segment, uint64_t id)
{
    static const uint32_t specials[NAME_FIRST_FREE] = {
        [NAME_NULL] = SITE_NULL,
        [NAME_OTHER] = SITE_OTHER,
        [NAME_NO_PATH] = SITE_NO_PATH,
        [NAME_SWITCHED] = SITE_SWITCHED,
    };
    struct name name;

    if (id < NAME_FIRST_FREE)
        return specials[id];
    if (id < segment->names.count && segment->names.items[id].site)
        return segment->names.items[id].site;

    bool is_valid = copy_name(segment, id, &name);
    if (is_valid && name_kind_has_callers(name.kind) && name.module) {
        uint32_t caller = take_caller(segment, &name);

        array_at(&segment->names, id)->caller = caller;
    }

    uint32_t site = is_valid ? make_site(segment, &name) : 0;
    if (site)
        array_at(&segment->names, id)->site = site;
    else
        segment_reader_condemn(segment);
    return site;
}

char *names_text(const struct segment_reader *segment, uint64_t id)
{
    struct name name;

    return text_copy(id >= NAME_FIRST_FREE && copy_name(segment, id, &name) ? name.text : "");
}

static void name_thread(const struct segment_reader *segment, const struct name *name)
{
    struct thread *thread = segment_reader_find_thread(segment, name->value);

    if (thread && !thread_shares_row(thread)) {
        thread->has_given_name = true;
        ledger_set_text(thread->row, &thread->row->name, name->text);
    }
}

static void read_statement(struct segment_reader *segment, uint32_t id)
{
    struct name name;

    if (!copy_name(segment, id, &name))
        return;
    if (name.kind == NAME_FACT)
        recorder_set_fact(segment->recorder, name.text, name.second_text);
    else if (name.kind == NAME_NOTE)
        recorder_note(segment->recorder, name.text, "%s", name.second_text);
    else if (name.kind == NAME_THREAD)
        name_thread(segment, &name);
}

static void credit_misuse(struct segment_reader *segment, uint32_t site,
                          Perfd__V1__Misuse__Kind kind, uint64_t count)
{
    const uint32_t key[] = {segment->process->row->id, site, kind};

    if (!count)
        return;

    Perfd__V1__Misuse *row =
        ledger_put(&segment->recorder->ledger, LEDGER_MISUSES, key, sizeof(key));
    row->process = key[0];
    row->site = site;
    row->kind = kind;
    row->count += count;
}

const struct thread *names_loose_thread(const struct segment_reader *segment)
{
    struct process *process = segment->process;

    return process->row->thread_count == 1 ? process->main_thread : tasks_shared_thread(process);
}

static void credit_loose_calls(struct segment_reader *segment, uint32_t site, uint64_t count)
{
    struct recorder *recorder = segment->recorder;

    if (!count)
        return;

    const struct thread *thread = names_loose_thread(segment);
    uint32_t group = dictionary_path(&recorder->dictionary, 0, SITE_NO_PATH);
    Perfd__V1__CallTotal *row = ledger_put_call_total(
        &recorder->ledger, thread->row->id, dictionary_path(&recorder->dictionary, group, site));
    row->calls += count;
    row->untimed_calls += count;
}

static void read_counts(struct segment_reader *segment, uint32_t id)
{
    const struct segment_name *shared = &segment_names(segment->header)[id];
    const struct name_state old = segment->names.items[id];
    uint64_t loose_calls = shared->loose_calls;
    uint32_t not_open = shared->not_open;
    uint32_t out_of_order = shared->out_of_order;

    if (loose_calls == old.loose_calls && not_open == old.not_open &&
        out_of_order == old.out_of_order)
        return;
    if (!segment_count_is_sane(segment, loose_calls, old.loose_calls))
        segment_reader_condemn(segment);

    uint32_t site = segment->damaged ? 0 : names_site(segment, id);
    if (!site)
        return;
    if (id == NAME_NULL)
        credit_misuse(segment, site, PERFD__V1__MISUSE__KIND__BAD_NAME,
                      loose_calls - old.loose_calls);
    else
        credit_loose_calls(segment, site, loose_calls - old.loose_calls);
    credit_misuse(segment, site, PERFD__V1__MISUSE__KIND__NOT_OPEN, not_open - old.not_open);
    credit_misuse(segment, site, PERFD__V1__MISUSE__KIND__OUT_OF_ORDER,
                  out_of_order - old.out_of_order);

    struct name_state *state = &segment->names.items[id];
    state->loose_calls = loose_calls;
    state->not_open = not_open;
    state->out_of_order = out_of_order;
}

void names_read_totals(struct segment_reader *segment)
{
    uint32_t count = segment->header->name_count;

    if (count > segment->geometry.names)
        segment_reader_condemn(segment);
    for (uint32_t id = 0; id < count && !segment->damaged; id++) {
        struct name_state *state = array_at(&segment->names, id);

        /* A name may be counted a moment before it is written. */
        if (state->kind == NAME_UNWRITTEN) {
            uint32_t kind = segment_names(segment->header)[id].kind;

            state->kind = (enum name_kind)MIN(kind, NAME_KIND_COUNT);
            if (kind == NAME_FACT || kind == NAME_NOTE || kind == NAME_THREAD)
                read_statement(segment, id);
        }
        if (state->kind == NAME_FILE)
            io_credit_name(segment, id);
        else if (state->kind != NAME_UNWRITTEN)
            read_counts(segment, id);
    }
}
