/* Writes updates and checkpoints. */
#include "daemon/snapshots.h"

#include <sys/resource.h>

#include "daemon/symbols/symbol_files.h"
#include "shared/util/kernel.h"

/* A young job is written more often, so that a short one that is killed whole leaves something. */
#define INTERVAL_MIN_NS (50 * NS_PER_MS)
#define INTERVAL_MAX_NS NS_PER_S
#define WANTED_INTERVAL_NS (20 * NS_PER_MS)
#define STANDING_INTERVAL_NS (3 * NS_PER_S)
#define SHORT_DRAIN_NS (8 * NS_PER_MS)
#define POSTPONEMENTS_MAX 3
#define FIRST_CHECKPOINT_NS (8 * NS_PER_S)
#define CLOCK_INTERVAL_NS (60 * NS_PER_S)
#define CLOCK_STEP_NS (100 * NS_PER_US)
#define CLOCK_TRIES 3
#define LAST_NAMES_TIMEOUT_NS (20 * NS_PER_S)
#define URGENT_NAMES_TIMEOUT_NS (20 * NS_PER_MS)

/* The wall clock less the monotonic one, from the quickest of a few tries. */
static uint64_t read_wall_lead_ns(void)
{
    uint64_t quickest_ns = UINT64_MAX;
    uint64_t lead_ns = 0;

    for (int i = 0; i < CLOCK_TRIES; i++) {
        uint64_t before_ns = clock_now_ns();
        uint64_t realtime_ns = clock_read_ns(CLOCK_REALTIME);
        uint64_t taken_ns = clock_now_ns() - before_ns;

        if (taken_ns < quickest_ns) {
            quickest_ns = taken_ns;
            lead_ns = realtime_ns - before_ns - taken_ns / 2;
        }
    }
    return lead_ns;
}

static void add_clock(struct snapshots *snapshots, const Perfd__V1__Clock *reading)
{
    if (snapshots->clock && snapshots->clock->monotonic_ns == reading->monotonic_ns)
        return;
    snapshots->clock = ledger_add(&snapshots->recorder->ledger, LEDGER_CLOCKS);
    snapshots->clock->monotonic_ns = reading->monotonic_ns;
    snapshots->clock->realtime_ns = reading->realtime_ns;
    snapshots->clock->ticks = reading->ticks;
}

static void note_clocks(struct snapshots *snapshots, bool always)
{
    const struct timebase *timebase = &snapshots->recorder->counter_time;
    Perfd__V1__Clock *last = &snapshots->last_reading;
    uint64_t lead_ns = read_wall_lead_ns();
    uint64_t age_ns = timebase->ns - snapshots->recorder->options->start_ns;
    int64_t step_ns = (int64_t)(lead_ns - (last->realtime_ns - last->monotonic_ns));
    bool has_stepped = snapshots->clock && llabs(step_ns) >= (int64_t)CLOCK_STEP_NS;

    /* Spread over a whole interval, a small step would look like drift. */
    if (has_stepped)
        add_clock(snapshots, last);
    last->monotonic_ns = timebase->ns;
    last->realtime_ns = timebase->ns + lead_ns;
    last->ticks = timebase->ticks;
    if (always || has_stepped || !snapshots->clock ||
        timebase->ns - snapshots->clock->monotonic_ns >= MIN(age_ns / 2, CLOCK_INTERVAL_NS))
        add_clock(snapshots, last);
}

static void read_outbox(struct snapshots *snapshots, struct outbox_status *status)
{
    struct recorder *recorder = snapshots->recorder;

    outbox_read_status(recorder->outbox, status);
    recorder->node->timeline_cut_ns = status->cut_ns;
    recorder->node->timeline_resumed_ns = status->resumed_ns;
    if (status->troubles != snapshots->troubles) {
        recorder_note(recorder, "storage", "%s", status->trouble.text);
        recorder_warn(recorder, status->trouble.text);
    }
    snapshots->troubles = status->troubles;
}

/* Ends every chunk, so that the timeline on disk reaches as far as the totals. */
static void gather(struct snapshots *snapshots)
{
    struct recorder *recorder = snapshots->recorder;

    SOURCES_EACH(recorder, snapshot);
    array_for_each(process, &recorder->processes) {
        array_for_each(thread, &(*process)->threads)
            timeline_end_chunk(&recorder->timeline, &(*thread)->track);
    }
    timeline_flush(&recorder->timeline);
    snapshots->last_ns = recorder->counter_time.ns;
    recorder->snapshot_is_wanted = false;
}

static void write_rows(struct snapshots *snapshots, enum ledger_selection selection)
{
    struct recorder *recorder = snapshots->recorder;
    Perfd__V1__Node *node = recorder->node;
    struct outbox_status status;
    struct rusage usage = {0};

    timeline_settle(&recorder->timeline);
    read_outbox(snapshots, &status);
    if (status.lacks_rows)
        selection = LEDGER_ALL;
    note_clocks(snapshots, node->finished);
    getrusage(RUSAGE_SELF, &usage);
    node->now_ns = recorder->counter_time.ns;
    node->daemon_cpu_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID);
    node->daemon_max_rss_bytes = (uint64_t)usage.ru_maxrss * KIB;
    ledger_touch(node);

    ledger_write(&recorder->ledger, selection, node->now_ns, recorder->outbox);
    if (selection != LEDGER_STANDING)
        snapshots->totals_ns = node->now_ns;
    if (selection == LEDGER_ALL)
        snapshots->checkpoint_ns = node->now_ns;
}

void snapshots_init(struct snapshots *snapshots, struct recorder *recorder)
{
    *snapshots = (struct snapshots){recorder, .last_ns = recorder->counter_time.ns};
    recorder->node->clock_offset_ns = kernel_clock_offset_ns();
    write_rows(snapshots, LEDGER_ALL);
}

/* On a large node, a long drain and a snapshot in a row can outlast a perf buffer. */
static bool catch_up_first(struct snapshots *snapshots)
{
    struct recorder *recorder = snapshots->recorder;

    if (clock_now_ns() - recorder->counter_time.ns <= SHORT_DRAIN_NS ||
        snapshots->postponements == POSTPONEMENTS_MAX) {
        snapshots->postponements = 0;
        return false;
    }
    snapshots->postponements++;
    recorder_drain_within(recorder, 0);
    return true;
}

void snapshots_write_if_due(struct snapshots *snapshots)
{
    struct recorder *recorder = snapshots->recorder;
    uint64_t now_ns = recorder->counter_time.ns;
    uint64_t age_ns = now_ns - recorder->options->start_ns;
    uint64_t waited_ns = now_ns - snapshots->last_ns;
    bool wanted = recorder->snapshot_is_wanted;
    struct outbox_status status;

    if (waited_ns <
        (wanted ? WANTED_INTERVAL_NS : MIN(MAX(age_ns / 2, INTERVAL_MIN_NS), INTERVAL_MAX_NS))) {
        if (wanted)
            recorder_drain_within(recorder, WANTED_INTERVAL_NS - waited_ns);
        return;
    }
    /* Rows are cumulative, so those that wait lose nothing. */
    if (!outbox_has_room(recorder->outbox, FRAME_UPDATE))
        return;

    outbox_read_status(recorder->outbox, &status);
    bool totals_are_due = !status.holding || now_ns - snapshots->totals_ns >= age_ns / 100;
    if (!totals_are_due && !wanted && waited_ns < STANDING_INTERVAL_NS)
        return;
    if (catch_up_first(snapshots))
        return;

    uint64_t checkpoint_age_ns = snapshots->checkpoint_ns - recorder->options->start_ns;
    gather(snapshots);
    if (age_ns >= MAX(2 * checkpoint_age_ns, FIRST_CHECKPOINT_NS))
        write_rows(snapshots, LEDGER_ALL);
    else
        write_rows(snapshots, totals_are_due ? LEDGER_CHANGED : LEDGER_STANDING);
}

uint64_t snapshots_write_now(struct snapshots *snapshots, bool urgent)
{
    struct recorder *recorder = snapshots->recorder;
    struct outbox_status status;

    gather(snapshots);
    dictionary_collect_names(&recorder->dictionary, urgent ? URGENT_NAMES_TIMEOUT_NS : 0);
    outbox_set_urgent(recorder->outbox, urgent);
    write_rows(snapshots, LEDGER_CHANGED);
    outbox_set_urgent(recorder->outbox, false);
    /* The next one tells what became of the timeline's last frames. */
    recorder->snapshot_is_wanted = urgent;
    outbox_read_status(recorder->outbox, &status);
    return status.sent;
}

/* A launcher may start all of its ranks on other nodes. */
static bool ran_only_launcher(const struct recorder *recorder)
{
    for (uint32_t id = 1; id <= ledger_count(&recorder->ledger, LEDGER_PROCESSES); id++) {
        const Perfd__V1__Process *process = ledger_row(&recorder->ledger, LEDGER_PROCESSES, id);

        if (process->rank >= 0)
            return false;
    }
    return recorder->options->agent_comes_late;
}

static void note_unused_symbols(struct recorder *recorder, const struct symbol_files *files)
{
    array_for_each(file, &files->files) {
        if (!file->is_used && (file->is_sought || !ran_only_launcher(recorder)))
            recorder_note(recorder, NULL, "--symbols %s is not used: %s", file->option,
                          file->is_sought ? file->trouble
                                          : "the job loaded no such binary; give its file's name, "
                                            "as `ldd` shows it, or its path");
    }
}

void snapshots_write_last(struct snapshots *snapshots)
{
    struct recorder *recorder = snapshots->recorder;
    struct outbox_status status;

    recorder->job_has_ended = true;
    /* The totals go first, in case the daemon is killed while it waits for names. */
    snapshots_write_now(snapshots, true);
    SOURCES_EACH(recorder, conclude);
    timeline_flush(&recorder->timeline);
    dictionary_collect_names(&recorder->dictionary, LAST_NAMES_TIMEOUT_NS);
    if (recorder->dictionary.awaited_count)
        recorder_note(recorder, NULL,
                      "%zu addresses have no name, since reading their binaries took too long",
                      recorder->dictionary.awaited_count);
    if (binary_set_lacks_descriptors(recorder->binaries))
        recorder_note(recorder, NULL,
                      "Some binaries have no names or callers, since the daemon had too few "
                      "descriptors to keep them open; raise `ulimit -Hn`");
    if (recorder->options->symbol_files)
        note_unused_symbols(recorder, recorder->options->symbol_files);
    if (recorder->dictionary.inlined.overflowed)
        recorder_note(recorder, NULL,
                      "The names of inlined functions passed %d MiB; code that was first seen "
                      "after that counts as the function that it was inlined into",
                      (int)(INLINED_MEMORY_MAX / MIB));
    outbox_wait(recorder->outbox, 0);

    recorder->node->finished = true;
    outbox_set_urgent(recorder->outbox, true);
    write_rows(snapshots, LEDGER_ALL);
    outbox_wait(recorder->outbox, 0);
    read_outbox(snapshots, &status);
}

bool snapshots_stored(struct snapshots *snapshots, uint64_t count)
{
    struct outbox_status status;

    read_outbox(snapshots, &status);
    return status.done >= count;
}
