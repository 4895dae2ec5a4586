/* Joins one file's rows to the profile. */
#include "cli/profile/link.h"

#include <inttypes.h>
#include <string.h>

#include "shared/util/text.h"

/* Until then, a thread that polls in vain may well be working in between. */
#define POLLING_MIN_NS (500 * NS_PER_MS)

#define INLINED_MAX 64

/* file->ids maps a kind and an id to an index plus 1, and a second number above it. */
enum id_kind {
    ID_MODULE,
    ID_SITE,
    ID_HIDDEN, /* A site whose samples are its caller's. */
    ID_PATH,
    ID_CALLER, /* From a path to its caller's location. */
    ID_STACK,
    ID_INNER, /* From a stack to the one with its inlined functions. */
    ID_PROCESS,
    ID_THREAD,
};

struct target {
    uint32_t index; /* PROFILE_NONE if the id is not defined. */
    uint32_t extra;
};

static void define(struct file *file, enum id_kind kind, uint32_t id, size_t index, uint32_t extra)
{
    const uint32_t key[] = {kind, id};

    map_put(&file->ids, key, sizeof(key))->number = extra * (UINT64_C(1) << 32) | (index + 1);
}

static struct target look_up(const struct file *file, enum id_kind kind, uint32_t id)
{
    const uint32_t key[] = {kind, id};
    uint64_t number = map_get(&file->ids, key, sizeof(key)).number;

    return (struct target){(uint32_t)number - 1, (uint32_t)(number >> 32)};
}

static uint32_t add_name(struct profile *profile, Perfd__V1__Site__Kind kind, const char *text,
                         const char *module, const char *unit)
{
    struct text_pool *pool = &profile->texts;
    struct name name = {text_pool_keep(pool, text), text_pool_keep(pool, module),
                        text_pool_keep(pool, unit), kind, false};
    /* A measured function is one row of a view, whichever binaries have a copy of it. */
    const char *owner = kind == PERFD__V1__SITE__KIND__CODE ? name.module : name.unit;
    const uintptr_t key[] = {(uintptr_t)name.text, (uintptr_t)owner, kind};
    union map_value *index = map_put(&profile->name_indexes, key, sizeof(key));

    if (!index->number) {
        array_append(&profile->names, name);
        index->number = profile->names.count;
    }
    return (uint32_t)index->number - 1;
}

static uint32_t add_location(struct profile *profile, struct location location)
{
    union map_value *index = map_put(&profile->location_indexes, &location, sizeof(location));

    if (!index->number) {
        array_append(&profile->locations, location);
        index->number = profile->locations.count;
    }
    return (uint32_t)index->number - 1;
}

void link_init(struct profile *profile)
{
    static const char *const names[] = {
        [NAME_UNKNOWN] = "(unknown)",
        [NAME_OTHER] = "(other)",
        [NAME_CUT] = "(cut)",
        [NAME_NO_PATH] = "(no path)",
        [NAME_SWITCHED_STACK] = "(switched stack)",
        [NAME_NOT_RUNNING] = "(not running)",
    };

    for (size_t i = 0; i < LENGTH(names); i++)
        add_name(profile, PERFD__V1__SITE__KIND__SPECIAL, names[i], "", "");
    /* Location 0 is the unknown one. */
    add_location(profile, (struct location){.file = text_pool_keep(&profile->texts, ""),
                                            .name = NAME_UNKNOWN});
    tree_init(&profile->paths);
    tree_init(&profile->stacks);
}

static uint32_t name_site(struct profile *profile, const Perfd__V1__Site *site, const char *module)
{
    if (*site->name)
        return add_name(profile, site->kind, site->name, module, site->unit);
    if (!*module)
        return NAME_UNKNOWN;

    char *text = text_format("%s+0x%" PRIx64, module,
                             site->function_offset ? site->function_offset : site->offset);
    uint32_t name = add_name(profile, site->kind, text, module, "");
    profile->names.items[name].unnamed = true;
    free(text);
    return name;
}

static void link_sites(struct profile *profile, struct file *file, const struct rows *rows)
{
    for (size_t i = 0; i < rows->modules.count; i++)
        define(file, ID_MODULE, rows->modules.items[i].id, i, false);

    array_for_each(site, &rows->sites) {
        struct target used = look_up(file, ID_MODULE, site->module);
        const char *module_name = "";

        if (site->module && used.index != PROFILE_NONE) {
            const Perfd__V1__Module *module = &rows->modules.items[used.index];

            module_name = basename(module->path);
            if (!used.extra) {
                define(file, ID_MODULE, site->module, used.index, true);
                *array_push(&profile->binaries) =
                    (struct binary){module->path, module->build_id, file->host};
            }
        }

        struct location location = {site->file, site->line, name_site(profile, site, module_name),
                                    .is_of_library = site->of_library != 0};
        /* How perfd's own code was compiled is of no interest. */
        uint32_t inlined = text_after(module_name, "libperfd") ? 0 : site->inlined;
        define(file, ID_SITE, site->id, add_location(profile, location), inlined);
        if (site->hidden)
            define(file, ID_HIDDEN, site->id, 0, true);
    }
}

static uint32_t link_location(const struct file *file, uint32_t site)
{
    uint32_t location = look_up(file, ID_SITE, site).index;

    return location == PROFILE_NONE ? 0 : location;
}

uint32_t link_name(const struct profile *profile, const struct file *file, uint32_t site)
{
    return profile->locations.items[link_location(file, site)].name;
}

struct linked_path link_path(struct profile *profile, const struct file *file, uint32_t id)
{
    if (id == 0)
        return (struct linked_path){0};

    struct target target = look_up(file, ID_PATH, id);
    if (target.index == PROFILE_NONE)
        return (struct linked_path){.node = tree_child(&profile->paths, 0, NAME_UNKNOWN)};
    return (struct linked_path){target.index, target.extra};
}

uint32_t link_caller_name(const struct profile *profile, const struct file *file, uint32_t path)
{
    uint32_t location = look_up(file, ID_CALLER, path).index;

    return location == PROFILE_NONE ? NAME_UNKNOWN : profile->locations.items[location].name;
}

static void mark_frame(struct profile *profile, uint32_t node, bool is_real)
{
    *array_at(&profile->real_frames, node) |= is_real;
}

struct linked_stack link_stack(struct profile *profile, const struct file *file, uint32_t id)
{
    struct target target = look_up(file, ID_STACK, id);

    if (target.index == PROFILE_NONE) {
        uint32_t node = tree_child(&profile->stacks, 0, NAME_UNKNOWN);

        mark_frame(profile, node, true);
        return (struct linked_stack){.node = node, .inner.stack = node};
    }

    struct target inner = look_up(file, ID_INNER, id);
    return (struct linked_stack){target.index, target.extra, {inner.index, inner.extra}};
}

/* For every row whose first field is its id. */
static int compare_ids(const void *left, const void *right)
{
    size_t offset = ((const ProtobufCMessage *)left)->descriptor->fields[0].offset;

    return COMPARE(*(const uint32_t *)((const char *)left + offset),
                   *(const uint32_t *)((const char *)right + offset));
}

/* Whether a frame is perfd's own wrapper around its callee, as wrap_MPI_Send is around MPI_Send. */
static bool wraps(const struct profile *profile, uint32_t node, uint32_t callee)
{
    const char *caller = profile->names.items[profile->stacks.nodes.items[node].name].text;
    const char *called = profile->names.items[callee].text;

    return text_after(caller, "wrap_MPI_") &&
           strcmp(text_after(caller, "wrap_"), called + (*called == 'P')) == 0;
}

/* The OpenMP module lies between the runtime and the job's code, which is no work of perfd's. */
static uint32_t skip_openmp_module(const struct profile *profile, uint32_t node, uint32_t callee)
{
    const struct tree_node *nodes = profile->stacks.nodes.items;

    while (node && !text_after(profile->names.items[callee].module, "libperfd") &&
           strcmp(profile->names.items[nodes[node].name].module, "libperfd-openmp.so") == 0)
        node = nodes[node].parent;
    return node;
}

static uint32_t add_frame(struct profile *profile, uint32_t node, uint32_t name)
{
    node = skip_openmp_module(profile, node, name);
    if (wraps(profile, node, name))
        node = profile->stacks.nodes.items[node].parent;
    if (profile->stacks.nodes.items[node].depth >= TREE_DEPTH_MAX) {
        node = tree_child(&profile->stacks, 0, NAME_CUT);
        mark_frame(profile, node, true);
    }
    return tree_child(&profile->stacks, node, name);
}

/* Adds a site's function under its caller, and under that the functions that are inlined there. */
static struct frame add_inlined_frames(struct profile *profile, const struct file *file,
                                       uint32_t caller, uint32_t site)
{
    uint32_t location = link_location(file, site);
    struct frame frame = {add_frame(profile, caller, profile->locations.items[location].name),
                          location};
    struct target inner = look_up(file, ID_SITE, site);

    mark_frame(profile, frame.stack, true);
    for (unsigned depth = 0; location && inner.extra && depth < INLINED_MAX; depth++) {
        inner = look_up(file, ID_SITE, inner.extra);
        if (inner.index == PROFILE_NONE)
            break;

        struct location place = profile->locations.items[inner.index];
        place.outer = frame.location;
        frame = (struct frame){add_frame(profile, frame.stack, place.name),
                               add_location(profile, place)};
        mark_frame(profile, frame.stack, false);
    }
    return frame;
}

/* In order of ids, a parent that is not smaller than its child is undefined: there is no cycle. */
static void link_trees(struct profile *profile, struct file *file, struct rows *rows)
{
    array_sort(&rows->paths, compare_ids);
    array_for_each(path, &rows->paths) {
        uint32_t node = link_path(profile, file, path->parent).node;

        if (profile->paths.nodes.items[node].depth >= TREE_DEPTH_MAX)
            node = tree_child(&profile->paths, 0, NAME_NO_PATH);
        if (!path->hidden)
            node = tree_child(&profile->paths, node, link_name(profile, file, path->site));
        define(file, ID_PATH, path->id, node, path->hidden != 0);
        if (path->caller)
            define(file, ID_CALLER, path->id, link_location(file, path->caller), 0);
    }

    array_sort(&rows->stacks, compare_ids);
    array_for_each(stack, &rows->stacks) {
        if (look_up(file, ID_HIDDEN, stack->site).extra) {
            struct linked_stack shown = link_stack(profile, file, stack->parent);

            define(file, ID_STACK, stack->id, shown.node, shown.location);
            define(file, ID_INNER, stack->id, shown.inner.stack, shown.inner.location);
            continue;
        }

        struct linked_stack caller =
            stack->parent ? link_stack(profile, file, stack->parent) : (struct linked_stack){0};
        uint32_t location = link_location(file, stack->site);
        uint32_t node = add_frame(profile, caller.node, profile->locations.items[location].name);
        struct frame inner = add_inlined_frames(profile, file, caller.inner.stack, stack->site);

        define(file, ID_STACK, stack->id, node, location);
        define(file, ID_INNER, stack->id, inner.stack, inner.location);
    }
}

static uint32_t add_process(struct profile *profile, struct file *file,
                            const Perfd__V1__Process *row)
{
    uint64_t end_ns = row->end_ns ? row->end_ns : file->node.now_ns;

    *array_push(&profile->processes) = (struct process){
        .row = *row,
        .file = (uint32_t)(file - profile->files.items),
        .parent = row->parent ? look_up(file, ID_PROCESS, row->parent).index : PROFILE_NONE,
        .rank = MAX(row->rank, -1),
        .undefined = row->id == 0,
        .life = {row->start_ns, MAX(end_ns, row->start_ns)},
    };
    define(file, ID_PROCESS, row->id, profile->processes.count - 1, 0);
    return (uint32_t)profile->processes.count - 1;
}

/* The undefined processes of a file share id 0, and so do its undefined threads. */
uint32_t link_process(struct profile *profile, struct file *file, uint32_t id)
{
    uint32_t index = look_up(file, ID_PROCESS, id).index;
    Perfd__V1__Process undefined = PERFD__V1__PROCESS__INIT;

    if (index == PROFILE_NONE)
        index = look_up(file, ID_PROCESS, 0).index;
    undefined.rank = -1;
    undefined.state = PERFD__V1__PROCESS__STATE__UNKNOWN;
    return index == PROFILE_NONE ? add_process(profile, file, &undefined) : index;
}

static uint32_t add_thread(struct profile *profile, struct file *file, const Perfd__V1__Thread *row)
{
    uint32_t process = link_process(profile, file, row->process);
    uint64_t end_ns = row->end_ns ? row->end_ns : profile->processes.items[process].life.end_ns;

    *array_push(&profile->threads) = (struct thread){
        .row = *row,
        .process = process,
        .number = MAX(row->number, -1),
        .life = {row->start_ns, MAX(end_ns, row->start_ns)},
    };
    define(file, ID_THREAD, row->id, profile->threads.count - 1, 0);
    return (uint32_t)profile->threads.count - 1;
}

uint32_t link_find_thread(const struct file *file, uint32_t id)
{
    return look_up(file, ID_THREAD, id).index;
}

uint32_t link_thread(struct profile *profile, struct file *file, uint32_t id)
{
    uint32_t index = look_up(file, ID_THREAD, id).index;

    if (index == PROFILE_NONE)
        index = look_up(file, ID_THREAD, 0).index;
    if (index != PROFILE_NONE)
        return index;

    Perfd__V1__Thread undefined = PERFD__V1__THREAD__INIT;
    undefined.number = -1;
    return add_thread(profile, file, &undefined);
}

static void link_tasks(struct profile *profile, struct file *file, struct rows *rows)
{
    array_sort(&rows->processes, compare_ids);
    array_for_each(process, &rows->processes)
        add_process(profile, file, process);
    array_sort(&rows->threads, compare_ids);
    array_for_each(thread, &rows->threads)
        add_thread(profile, file, thread);

    array_for_each(pause, &rows->pauses) {
        uint32_t index = link_process(profile, file, pause->process);
        struct process *process = &profile->processes.items[index];

        *array_push(&process->pauses) =
            (struct span){pause->start_ns, pause->end_ns ? pause->end_ns : process->life.end_ns};
    }
}

static struct origin link_origin(struct profile *profile, struct file *file, uint32_t thread,
                                 uint32_t path)
{
    return (struct origin){.thread = link_thread(profile, file, thread),
                           .path = link_path(profile, file, path).node};
}

static void link_calls(struct profile *profile, struct file *file, const struct rows *rows)
{
    array_for_each(total, &rows->call_totals) {
        struct linked_path path = link_path(profile, file, total->path);
        bool only_counted = total->untimed_calls >= MAX(total->calls, 1);

        if (path.hidden || !profile_path_is_call(profile, path.node))
            continue;
        *array_push(&profile->measures.calls) = (struct call){
            .origin = {.thread = link_thread(profile, file, total->thread), .path = path.node},
            .timed = total->total_ns > 0 || !only_counted,
            .estimated = total->estimated_calls > 0,
            .calls = total->calls,
            .open = total->open,
            .total_ns = total->total_ns,
            .min_ns = total->min_ns,
            .max_ns = total->max_ns,
        };
    }
}

static void link_sums(struct profile *profile, struct file *file, const struct rows *rows)
{
    array_for_each(total, &rows->sample_totals) {
        struct linked_stack stack = link_stack(profile, file, total->stack);

        *array_push(&profile->measures.samples) = (struct sample){
            .origin = link_origin(profile, file, total->thread, total->path),
            .stack = stack.node,
            .location = stack.location,
            .samples = total->samples,
            .cpu_ns = total->cpu_ns,
            .inner = stack.inner,
        };
    }
    array_for_each(total, &rows->traffic_totals) {
        *array_push(&profile->measures.traffic) = (struct traffic){
            .origin = link_origin(profile, file, total->thread, total->path),
            .kind = total->kind,
            .peer = MAX(total->peer, -1),
            .count = total->count,
            .bytes = total->bytes,
        };
    }
    array_for_each(total, &rows->counter_totals) {
        *array_push(&profile->measures.counters) = (struct counter){
            .origin = link_origin(profile, file, total->thread, total->path),
            .name = link_name(profile, file, total->site),
            .added = total->added,
            .count = total->count,
            .sum = total->sum,
            .min = total->min,
            .max = total->max,
            .read = total->read,
            .estimated = total->estimated,
        };
    }
}

static void link_io(struct profile *profile, struct file *file, const struct rows *rows)
{
    array_for_each(total, &rows->io_totals) {
        bool is_tiny_write = total->operation == PERFD__V1__IO_TOTAL__OPERATION__TINY_WRITE;

        *array_push(&profile->measures.io) = (struct io){
            .origin = link_origin(profile, file, total->thread, total->path),
            .file = link_name(profile, file, total->file),
            .caller = link_caller_name(profile, file, total->path),
            .is_write = is_tiny_write || total->operation == PERFD__V1__IO_TOTAL__OPERATION__WRITE,
            .is_tiny =
                is_tiny_write || total->operation == PERFD__V1__IO_TOTAL__OPERATION__TINY_READ,
            .calls = total->calls,
            .transfers = total->transfers,
            .bytes = total->bytes,
            .time_ns = total->time_ns,
        };
    }
}

/* `seen_ns` is 0 for the process's end. */
static struct position link_position(struct profile *profile, struct file *file,
                                     const Perfd__V1__Position *row, uint64_t seen_ns)
{
    struct origin origin = link_origin(profile, file, row->thread, row->path);
    struct linked_stack stack =
        row->stack ? link_stack(profile, file, row->stack) : (struct linked_stack){0};
    uint32_t poll = link_path(profile, file, row->poll_path).node;

    seen_ns = seen_ns ?: profile_process_of(profile, origin.thread)->life.end_ns;

    bool is_polling =
        row->poll_path && subtract_capped(seen_ns, row->polling_ns) >= POLLING_MIN_NS &&
        (origin.path == poll || origin.path == profile->paths.nodes.items[poll].parent ||
         profile_path_is_mpi(profile, origin.path));
    uint64_t entered_ns = is_polling ? row->polling_ns : row->entered_ns;
    uint32_t call_site = look_up(file, ID_CALLER, is_polling ? row->poll_path : row->path).index;
    origin.path = is_polling ? poll : origin.path;

    bool is_in_mpi = profile_path_is_mpi(profile, origin.path);
    return (struct position){
        .origin = origin,
        .stack = stack.node,
        .location = stack.location,
        .call_site = is_in_mpi && call_site != PROFILE_NONE ? call_site : 0,
        .seen_ns = seen_ns,
        .inside_ns = entered_ns ? subtract_capped(seen_ns, entered_ns) : 0,
        .sampled_ns = row->sampled_ns,
        .is_polling = is_polling,
        .wait = is_in_mpi ? row->wait : PERFD__V1__POSITION__WAIT__NONE,
        .peers = is_in_mpi ? row->peers : "",
        .communicator = row->communicator,
        .number = row->number,
    };
}

void link_file(struct profile *profile, struct file *file, struct rows *rows)
{
    link_sites(profile, file, rows);
    link_trees(profile, file, rows);
    link_tasks(profile, file, rows);
    link_calls(profile, file, rows);
    link_sums(profile, file, rows);
    link_io(profile, file, rows);

    array_for_each(position, &rows->positions) {
        if (!position->gone)
            array_append(&profile->positions, link_position(profile, file, position, 0));
    }
    array_for_each(position, &rows->hang_positions)
        array_append(&profile->hang_positions,
                     link_position(profile, file, position, file->node.hang_ns));
    array_for_each(mark, &rows->marks) {
        struct origin origin = link_origin(profile, file, mark->thread, mark->path);

        *array_push(&profile->marks) = (struct mark){origin, mark->time_ns, mark->text};
    }
    array_for_each(misuse, &rows->misuses) {
        *array_push(&profile->misuses) =
            (struct misuse){link_name(profile, file, misuse->site), misuse->kind, misuse->count};
    }
    array_for_each(fact, &rows->facts)
        array_append(&file->facts, *fact);
    array_for_each(source, &rows->sources)
        array_append(&file->sources, *source);
    array_for_each(note, &rows->notes)
        array_append(&file->notes, *note);
}
