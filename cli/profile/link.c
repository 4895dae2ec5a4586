/* Links what one file measured, once its code and tasks are known. */
#include "cli/profile/link.h"

#include "cli/profile/ids.h"

/* Until then, a thread that polls in vain may well be working in between. */
#define POLLING_MIN_NS (500 * NS_PER_MS)

struct origin link_origin(struct profile *profile, struct file *file, uint32_t thread,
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
    uint32_t call_site = ids_find(file, ID_CALLER, is_polling ? row->poll_path : row->path).index;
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
    link_code(profile, file, rows);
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
