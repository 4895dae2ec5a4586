/*
 * Finds when a device had nothing to do, and credits that to where the thread was that ended it.
 * Operations come late and from several processes, so one may take back what was credited.
 */
#include <string.h>

#include "daemon/sources/gpu/state.h"
#include "shared/util/number.h"

/* An operation that comes later than this many pieces no longer shortens the idle time. */
#define PIECES_MAX (1U << 18)
/* In a longer gap, the host was doing more than launching. */
#define LAUNCH_GAP_NS (100 * NS_PER_US)

struct settling {
    struct gpu_node *node;
    struct device *device;
};

static void credit(const struct process *process, struct idle_piece piece, int sign)
{
    int64_t time_ns = sign * (int64_t)(piece.end_ns - piece.start_ns);

    piece.total->time_ns += (uint64_t)time_ns;
    ledger_touch(piece.total);
    gpu_add_entry(process,
                  (struct gpu_entry){piece.total->id, .end_ns = piece.end_ns, .time_ns = time_ns});
}

static struct total_key key_of(const struct settling *settling, uint32_t thread, uint32_t path)
{
    return (struct total_key){PERFD__V1__GPU_TOTAL__KIND__IDLE, thread, path,
                              .site = settling->node->idle_site, .device = settling->device->id};
}

static void add_pieces(const struct settling *settling, const struct process *process,
                       struct total_key key, struct pause_span rest)
{
    for (struct pause_span part; pauses_take_recorded(process, &rest, &part);) {
        struct idle_piece piece = {part.start_ns, part.end_ns, gpu_find_total(settling->node, key)};

        credit(process, piece, 1);
        array_append(&settling->device->pieces, piece);
    }
}

static void add_samples(const struct settling *settling, const struct process *process,
                        const struct history *history, struct pause_span gap)
{
    for (size_t i = history_sighting_from(history, gap.start_ns);
         i < history->sightings.count && history->sightings.items[i].time_ns < gap.end_ns; i++) {
        const struct history_sighting *sample = &history->sightings.items[i];
        struct total_key key =
            key_of(settling, history->thread, history_move_at(history, sample->time_ns)->path);

        if (!sample->cpu_ns)
            continue;
        key.kind = PERFD__V1__GPU_TOTAL__KIND__IDLE_SAMPLE;
        key.stack = sample->stack;
        credit(process,
               (struct idle_piece){sample->time_ns - sample->cpu_ns, sample->time_ns,
                                   gpu_find_total(settling->node, key)},
               1);
    }
}

static void add_gap(const struct settling *settling, uint64_t start_ns,
                    const struct busy_span *next)
{
    const struct process *process = next->process;
    const struct history *history = history_find(process, next->tid);
    struct pause_span gap = {start_ns, next->start_ns};

    if (next->tiny && gap.end_ns - gap.start_ns <= LAUNCH_GAP_NS)
        next->tiny->starved_ns += gap.end_ns - gap.start_ns;
    if (!history) {
        add_pieces(settling, process,
                   key_of(settling, process->main_thread->row->id, TRACK_PATH_UNKNOWN), gap);
        return;
    }

    const struct history_move *end = history->moves.items + history->moves.count;
    for (const struct history_move *move = history_move_at(history, start_ns);
         move < end && move->time_ns < gap.end_ns; move++) {
        struct pause_span part = {MAX(move->time_ns, gap.start_ns),
                                  move + 1 < end ? MIN(move[1].time_ns, gap.end_ns) : gap.end_ns};

        add_pieces(settling, process, key_of(settling, history->thread, move->path), part);
    }
    add_samples(settling, process, history, gap);
}

/* Cuts the operations, which are in order, out of the pieces. */
static void take_back(const struct settling *settling)
{
    struct device *device = settling->device;
    const struct busy_span *busy = device->busy.items;
    const struct busy_span *end = busy + device->busy.count;
    size_t first = device->pieces.count;
    ARRAY(struct idle_piece) kept = {0};

    while (first > 0 && device->pieces.items[first - 1].end_ns > busy->start_ns)
        first--;
    for (size_t i = first; i < device->pieces.count; i++) {
        struct idle_piece rest = device->pieces.items[i];

        for (; busy < end && busy->start_ns < rest.end_ns; busy++) {
            struct idle_piece cut = {MAX(busy->start_ns, rest.start_ns),
                                     MIN(busy->end_ns, rest.end_ns), rest.total};

            if (cut.start_ns >= cut.end_ns)
                continue;
            credit(busy->process, cut, -1);
            if (cut.start_ns > rest.start_ns)
                array_append(&kept, ((struct idle_piece){rest.start_ns, cut.start_ns, rest.total}));
            rest.start_ns = cut.end_ns;
            /* It may reach into the next piece. */
            if (rest.start_ns == rest.end_ns)
                break;
        }
        if (rest.start_ns < rest.end_ns)
            array_append(&kept, rest);
    }
    device->pieces.count = first;
    array_for_each(piece, &kept)
        array_append(&device->pieces, *piece);
    array_finish(&kept);
}

/* For operations and pieces alike, which start with their start. */
static int compare_starts(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* Adds the gaps before what used to be the first operation. */
static void extend_backward(const struct settling *settling)
{
    struct device *device = settling->device;
    struct busy_span old_first = device->busy.items[0];
    uint64_t reached_ns = old_first.start_ns;

    array_for_each(busy, &device->busy) {
        if (busy->start_ns >= device->first_ns)
            break;
        if (busy->start_ns > reached_ns)
            add_gap(settling, reached_ns, busy);
        reached_ns = MAX(reached_ns, busy->end_ns);
    }
    old_first.start_ns = device->first_ns;
    old_first.tiny = NULL;
    if (old_first.start_ns > reached_ns)
        add_gap(settling, reached_ns, &old_first);
    device->first_ns = device->busy.items[0].start_ns;
    array_sort(&device->pieces, compare_starts);
}

void gpu_settle_idle(struct gpu_node *node, struct device *device)
{
    const struct settling settling = {node, device};

    if (!device->busy.count)
        return;
    array_sort(&device->busy, compare_starts);
    if (!device->first_ns)
        device->first_ns = device->last_ns = device->busy.items[0].start_ns;
    take_back(&settling);
    if (device->busy.items[0].start_ns < device->first_ns)
        extend_backward(&settling);
    array_for_each(busy, &device->busy) {
        if (busy->start_ns > device->last_ns)
            add_gap(&settling, device->last_ns, busy);
        device->last_ns = MAX(device->last_ns, busy->end_ns);
    }
    device->busy.count = 0;

    if (device->pieces.count > PIECES_MAX) {
        memmove(device->pieces.items, device->pieces.items + device->pieces.count - PIECES_MAX / 2,
                PIECES_MAX / 2 * sizeof(struct idle_piece));
        device->pieces.count = PIECES_MAX / 2;
    }
}
