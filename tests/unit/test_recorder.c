/* The recorder over runs that are too long to wait for: days of samples, hours of suspension. */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "daemon/job/merge.h"
#include "daemon/sources/agent/segment.h"
#include "daemon/sources/sched/states.h"
#include "tests/unit/recorder_rig.h"

#define HOUR_NS (3600 * NS_PER_S)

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

static uint32_t stack_of(uint64_t caller, uint64_t function)
{
    static struct unwind_result unwound = {.count = 2};

    unwound.frames[0].offset = function;
    unwound.frames[1].offset = caller;
    return dictionary_stack(&recorder->dictionary, &unwound);
}

static void add_sample(struct thread *thread, uint32_t stack)
{
    merge_add_sample(thread, (struct pending_sample){options.start_ns, 1, stack});
    merge_until(thread, UINT64_MAX);
}

UNIT_TEST(test_totals_of_samples_stop_growing_and_keep_their_sum)
{
    enum {
        THREADS = 12,
        CALLERS = 1000,
        FUNCTIONS = 100
    };
    uint64_t samples[FUNCTIONS + 1] = {0};

    start_recorder(false, GIB);
    for (pid_t tid = 1; tid <= THREADS; tid++) {
        struct thread *thread = tasks_add_thread(process, getpid() + tid, options.start_ns);

        for (int i = 0; i < CALLERS * FUNCTIONS; i++)
            add_sample(thread, stack_of(FUNCTIONS + 1 + i / FUNCTIONS, 1 + i % FUNCTIONS));
    }

    struct ledger *ledger = &recorder->ledger;
    assert_in_range(ledger_count(ledger, LEDGER_SAMPLE_TOTALS), 1, 524288 + THREADS * 12288);
    for (uint32_t id = 1; id <= ledger_count(ledger, LEDGER_SAMPLE_TOTALS); id++) {
        const Perfd__V1__SampleTotal *total = ledger_row(ledger, LEDGER_SAMPLE_TOTALS, id);
        const Perfd__V1__Stack *stack = ledger_row(ledger, LEDGER_STACKS, total->stack);
        const Perfd__V1__Site *site = ledger_row(ledger, LEDGER_SITES, stack->site);

        assert_in_range(site->offset, 1, FUNCTIONS);
        samples[site->offset] += total->samples;
    }
    for (int function = 1; function <= FUNCTIONS; function++)
        assert_int_equal(samples[function], THREADS * CALLERS);

    size_t count = ledger_count(ledger, LEDGER_SAMPLE_TOTALS);
    for (uint64_t function = 0; function < 20000; function++)
        add_sample(process->main_thread, stack_of(1, 10000 + function));
    assert_int_equal(ledger_count(ledger, LEDGER_SAMPLE_TOTALS), count + 12288 + 1);

    const Perfd__V1__SampleTotal *rest =
        ledger_row(ledger, LEDGER_SAMPLE_TOTALS, count + 12288 + 1);
    assert_int_equal(rest->samples, 20000 - 12288);
}

static struct series make_series(enum series_kind kind, struct process *owner)
{
    struct series series;

    series_init(&series, recorder,
                &(struct series_options){"it", NULL, kind, recorder->source_rows[SOURCE_NODE],
                                         .process = owner});
    return series;
}

static uint64_t second(uint64_t number)
{
    return options.start_ns + number * NS_PER_S;
}

UNIT_TEST(test_series_leave_out_a_pause_between_two_readings)
{
    start_recorder(true, GIB);

    struct series level = make_series(SERIES_LEVEL, process);
    struct series amounts[] = {make_series(SERIES_AMOUNT, process),
                               make_series(SERIES_AMOUNT, NULL)};
    series_set(&level, second(0), 10);
    pauses_set(process, true, second(1));
    series_set(&level, second(2), 1000);
    series_set(&level, second(3), 20);
    pauses_set(process, false, second(4));
    drain_after(5 * NS_PER_S);
    series_hold(&level, second(6));
    assert_true(level.total->count == 1 && level.total->max == 20 && level.total->sum == 50);
    assert_int_equal(level.total->covered_ns, 3 * NS_PER_S);
    for (size_t i = 0; i < LENGTH(amounts); i++) {
        series_add(&amounts[i], second(6), 600);
        assert_true(amounts[i].total->sum == 300 && amounts[i].total->estimated);
    }
}

UNIT_TEST(test_running_total_that_falls_sets_a_new_base)
{
    static const double totals[] = {100, 130, 5, 7};

    start_recorder(false, GIB);

    struct series series = make_series(SERIES_AMOUNT, process);
    for (size_t i = 0; i < LENGTH(totals); i++)
        series_advance(&series, second(i + 1), totals[i]);
    assert_true(series.total->sum == 32 && !series.total->estimated);
    assert_int_equal(series.total->covered_ns, 2 * NS_PER_S);
}

UNIT_TEST(test_migration_counts_although_its_switch_was_not_told)
{
    start_recorder(false, GIB);

    struct states *states = states_create(recorder);
    const struct sched_task task = {process->pid, process->pid};
    const struct sched_event switches[] = {
        {second(1), .cpu = 0, SCHED_OTHER_IS_IDLE, .entering = task},
        {second(2), .cpu = 0, SCHED_OTHER_IS_IDLE | SCHED_SLEEPS, .leaving = task},
        {second(3), .cpu = 1, SCHED_WAKE, .entering = task},
        {second(4), .cpu = 1, SCHED_OTHER_IS_IDLE | SCHED_SLEEPS, .leaving = task},
    };
    for (size_t i = 0; i < LENGTH(switches); i++)
        states_take(states, &switches[i]);

    /* Reports place only the counts of spells off a CPU in regions. */
    int migrations = 0;
    array_for_each(spell, &process->main_thread->spells->pending)
        migrations += spell->migrates && spell->state != PERFD__V1__SCHED_TOTAL__STATE__RUNNING;
    assert_int_equal(migrations, 1);
    states_release(states, process->main_thread, 0);
    states_destroy(states);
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
        cmocka_unit_test_teardown(test_totals_of_samples_stop_growing_and_keep_their_sum,
                                  end_recorder),
        cmocka_unit_test_teardown(test_series_leave_out_a_pause_between_two_readings, end_recorder),
        cmocka_unit_test_teardown(test_running_total_that_falls_sets_a_new_base, end_recorder),
        cmocka_unit_test_teardown(test_migration_counts_although_its_switch_was_not_told,
                                  end_recorder),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
