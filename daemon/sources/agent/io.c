/* Credits what a segment tells of files. */
#include "daemon/sources/agent/io.h"

#include "daemon/sources/agent/names.h"
#include "daemon/sources/agent/totals.h"
#include "shared/segment/io.h"
#include "shared/util/number.h"

/* Past this many, a row gives up its path. Past twice as many, it also gives up its file. */
#define TOTALS_MAX ((size_t)1 << 17)

struct row_key {
    uint32_t thread;
    uint32_t path;
    uint32_t file;
    uint32_t operation;
};

static bool has_site(const struct segment_reader *segment, uint32_t id)
{
    return id < segment->names.count && segment->names.items[id].site;
}

/* Returns null if the sum's key makes no sense. */
static Perfd__V1__IoTotal *find_row(struct segment_reader *segment, const struct thread *thread,
                                    uint32_t path, uint64_t sum_key)
{
    struct recorder *recorder = segment->recorder;
    struct ledger *ledger = &recorder->ledger;
    size_t count = ledger_count(ledger, LEDGER_IO_TOTALS);
    struct row_key key = {thread->row->id, path, SITE_OTHER, (uint32_t)(sum_key >> 32)};

    /* Sites also name the code, so files must not use them up. */
    if (count < 2 * TOTALS_MAX || has_site(segment, (uint32_t)sum_key))
        key.file = names_site(segment, (uint32_t)sum_key);
    if (!key.file || key.operation >= IO_OPERATION_COUNT) {
        segment_reader_condemn(segment);
        return NULL;
    }
    if (count >= TOTALS_MAX && !ledger_find(ledger, LEDGER_IO_TOTALS, &key, sizeof(key))) {
        key.path = 0;
        recorder_note(recorder, source_name(SOURCE_IO),
                      "Past %zu totals on a host, I/O has no region; past twice as many, its file "
                      "is '(other)'",
                      TOTALS_MAX);
    }
    if (count >= 2 * TOTALS_MAX && !ledger_find(ledger, LEDGER_IO_TOTALS, &key, sizeof(key)))
        key.file = SITE_OTHER;

    Perfd__V1__IoTotal *row = ledger_put(ledger, LEDGER_IO_TOTALS, &key, sizeof(key));
    row->thread = key.thread;
    row->path = key.path;
    row->file = key.file;
    row->operation = (Perfd__V1__IoTotal__Operation)key.operation;
    return row;
}

static void add_calls(struct segment_reader *segment, Perfd__V1__IoTotal *row, uint64_t calls,
                      uint64_t bytes)
{
    Perfd__V1__Source *source = segment->recorder->source_rows[SOURCE_IO];

    row->calls += calls;
    row->bytes = add_capped(row->bytes, bytes);
    source->kept += calls;
    ledger_touch(source);
}

void io_credit_sum(struct slot_reader *slot, const struct tally_sum *sum, struct sum_state *old)
{
    struct segment_reader *segment = slot->segment;
    const struct sum_state now = {.count = sum->count,
                                  .bytes = sum->io.bytes,
                                  .transfers = sum->io.transfers,
                                  .ticks = sum->io.ticks};

    /* A guest finds a sum smaller when the other daemon has emptied it for the next thread. */
    if (now.bytes < old->bytes || now.ticks < old->ticks ||
        !segment_count_is_sane(segment, now.transfers, old->transfers)) {
        if (!segment->is_guest)
            segment_reader_condemn(segment);
        return;
    }

    Perfd__V1__IoTotal *row =
        find_row(segment, slot->thread, slot->nodes.items[sum->node].path,
                 sum->key == SUM_OTHER_KEY ? io_key(NAME_OTHER, IO_OTHER) : sum->key);
    if (!row)
        return;
    add_calls(segment, row, now.count - old->count, now.bytes - old->bytes);
    row->transfers += now.transfers - old->transfers;
    row->time_ns = totals_add_difference_ns(segment->timebase, row->time_ns, now.ticks, old->ticks);
    *old = now;
}

void io_credit_name(struct segment_reader *segment, uint32_t id)
{
    const volatile struct segment_name *shared = &segment_names(segment->header)[id];
    const struct name_state old = segment->names.items[id];
    uint64_t calls = shared->loose_calls;
    uint64_t bytes = shared->loose_bytes;

    if (calls == old.loose_calls && bytes == old.loose_bytes)
        return;
    if (bytes < old.loose_bytes || !segment_count_is_sane(segment, calls, old.loose_calls)) {
        segment_reader_condemn(segment);
        return;
    }

    Perfd__V1__IoTotal *row = find_row(segment, names_loose_thread(segment), 0, shared->value);
    if (!row)
        return;
    add_calls(segment, row, calls - old.loose_calls, bytes - old.loose_bytes);
    segment->names.items[id].loose_calls = calls;
    segment->names.items[id].loose_bytes = bytes;
}
