/* The recorder over runs that are too long to wait for: days of samples, hours of suspension. */
#include <event2/event.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "daemon/job/merge.h"
#include "daemon/snapshots.h"
#include "daemon/sources/agent/segment.h"
#include "tests/unit/unit.h"

#define HOUR_NS (3600 * NS_PER_S)

static struct daemon_options options;
static struct event_base *events;
static struct recorder *recorder;
static struct process *process;
static struct snapshots snapshots;
static uint64_t skipped_s;

/* The linker sends every reading of a clock here, so that a test can skip ahead. */
int read_real_clock(clockid_t clock, struct timespec *now) __asm__("__real_clock_gettime");
int read_skipping_clock(clockid_t clock, struct timespec *now) __asm__("__wrap_clock_gettime");

int read_skipping_clock(clockid_t clock, struct timespec *now)
{
    int result = read_real_clock(clock, now);

    now->tv_sec += (time_t)skipped_s;
    return result;
}

static int discard_frame(UNUSED struct sink *sink, UNUSED const struct sink_frame *frame,
                         UNUSED struct error *trouble)
{
    return 0;
}

static void keep_sink(UNUSED struct sink *sink)
{
}

static void start_recorder(bool timeline, uint64_t max_bytes)
{
    static const struct sink_type discarder = {discard_frame, keep_sink};
    static struct sink sink = {&discarder};

    skipped_s = 0;
    options = (struct daemon_options){
        .job_key = "test",
        .start_ns = clock_now_ns(),
        .sources = 1U << SOURCE_REGIONS,
        .timeline = timeline,
        .max_bytes = max_bytes,
    };
    events = event_base_new();
    recorder = recorder_create(&options, events, &sink);
    process = tasks_add_process(recorder, getpid(), NULL, options.start_ns);
    process->followed = true;
    snapshots_init(&snapshots, recorder);
}

static int end_recorder(UNUSED void **state)
{
    recorder_destroy(recorder);
    event_base_free(events);
    return 0;
}

static void drain_after(uint64_t time_ns)
{
    skipped_s += time_ns / NS_PER_S;
    recorder_take_horizon(recorder);
    recorder_drain(recorder);
}

static const struct segment_geometry *small_geometry(void)
{
    static struct segment_geometry geometry = {
        .names = NAME_FIRST_FREE,
        .slots = 1,
        .nodes = TALLY_FIRST_FREE,
        .ring_words = AGENT_RING_BYTES_MIN / sizeof(uint64_t),
    };

    geometry.page_bytes = (uint32_t)getpagesize();
    return &geometry;
}

static struct segment_slot *hand_over_segment(void)
{
    const struct segment_geometry *geometry = small_geometry();
    size_t bytes = segment_slot_offset(geometry, 1);
    int fd = memfd_create("test", MFD_ALLOW_SEALING);

    assert_int_equal(ftruncate(fd, (off_t)bytes), 0);
    assert_int_equal(fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK), 0);

    struct segment_header *header = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    struct segment_slot *slot = (void *)((char *)header + segment_slot_offset(geometry, 0));
    *header = (struct segment_header){
        .magic = SEGMENT_MAGIC,
        .version = SEGMENT_VERSION,
        .tick_source = TICKS_FROM_MONOTONIC,
        .geometry = *geometry,
        .pid = getpid(),
        .start_ticks = clock_now_ns(),
        .slot_count = 1,
    };
    *slot = (struct segment_slot){SLOT_ACTIVE, getpid(), .node_count = TALLY_FIRST_FREE};
    array_append(&recorder->handovers, ((struct handover){getpid(), fd, 0, options.start_ns}));
    drain_after(0);
    return slot;
}

static void add_call(struct segment_slot *slot)
{
    uint64_t *words = slot_ring_words(slot, small_geometry());

    words[slot->ring.head++] = ring_word(RING_ENTER, TALLY_OTHER, clock_now_ns());
    words[slot->ring.head++] = ring_word(RING_LEAVE, TALLY_OTHER, clock_now_ns());
    slot_nodes(slot)[TALLY_OTHER].calls++;
}

/* A record's 46 bits of nanoseconds last for 19.5 hours, so these seem to lie in the future. */
UNIT_TEST(test_events_from_before_a_long_suspension_are_no_damage)
{
    start_recorder(true, GIB);

    struct segment_slot *slot = hand_over_segment();
    add_call(slot);
    drain_after(12 * HOUR_NS);
    assert_false(process->segment->damaged);
    assert_in_range(process->main_thread->track.cursor.time_ns, options.start_ns,
                    options.start_ns + HOUR_NS);

    add_call(slot);
    drain_after(NS_PER_S);
    snapshots_write_now(&snapshots, false);

    const Perfd__V1__CallTotal *total = ledger_row(&recorder->ledger, LEDGER_CALL_TOTALS, 1);
    assert_int_equal(total->calls, 2);
    assert_int_equal(slot->ring.tail, 4);
}

UNIT_TEST(test_event_from_the_future_of_a_young_job_is_damage)
{
    start_recorder(true, GIB);

    struct segment_slot *slot = hand_over_segment();
    slot_ring_words(slot, small_geometry())[slot->ring.head++] =
        ring_word(RING_ENTER, TALLY_OTHER, clock_now_ns() + HOUR_NS);
    drain_after(0);
    assert_true(process->segment->damaged);
}

static int count_totals_written(int seconds)
{
    int count = 0;

    for (int second = 0; second < seconds; second++) {
        uint64_t totals_ns = snapshots.totals_ns;

        drain_after(NS_PER_S);
        snapshots_write_if_due(&snapshots);
        outbox_wait(recorder->outbox, 0);
        count += snapshots.totals_ns != totals_ns;
    }
    return count;
}

UNIT_TEST(test_size_limit_slows_the_totals_of_a_run_with_no_timeline)
{
    start_recorder(false, 16 * KIB);
    drain_after(HOUR_NS);
    assert_int_equal(count_totals_written(10), 10);
    count_totals_written(200);
    /* A hundredth of the run is some 39 s. */
    assert_in_range(count_totals_written(100), 2, 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(test_events_from_before_a_long_suspension_are_no_damage,
                                  end_recorder),
        cmocka_unit_test_teardown(test_event_from_the_future_of_a_young_job_is_damage,
                                  end_recorder),
        cmocka_unit_test_teardown(test_size_limit_slows_the_totals_of_a_run_with_no_timeline,
                                  end_recorder),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
