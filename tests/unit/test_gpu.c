/* GPU records in any order and at any pace give the same totals as counting by brute force. */
#include <string.h>

#include "daemon/sources/gpu/state.h"
#include "tests/unit/recorder_rig.h"

#define SPAN_US 20000
#define OPERATIONS 600
#define STRIPE_US 100

static uint64_t base_ns;
static uint32_t name;
static uint32_t paths[2];

static uint64_t at_us(uint64_t time_us)
{
    return base_ns + time_us * NS_PER_US;
}

/* The thread changes between two paths at every stripe. */
static int start_gpu(UNUSED void **state)
{
    start_recorder(true, UINT64_MAX);
    base_ns = options.start_ns + NS_PER_S;
    name = dictionary_named_site(&recorder->dictionary, PERFD__V1__SITE__KIND__GPU, "work", NULL);
    paths[0] = dictionary_path(&recorder->dictionary, 0, name);
    paths[1] = dictionary_path(&recorder->dictionary, paths[0], name);
    history_keep(process, false, base_ns);
    for (uint64_t time_us = 0; time_us < SPAN_US; time_us += STRIPE_US) {
        process->main_thread->path = paths[time_us / STRIPE_US % 2];
        history_note_path(process->main_thread, at_us(time_us));
    }
    drain_after(2 * NS_PER_S);
    return 0;
}

static int end_gpu(void **state)
{
    gpu_end_program(process);
    return end_recorder(state);
}

static void send_call(uint32_t correlation, uint64_t time_us)
{
    gpu_take(process,
             &(struct gpu_record){GPU_CALL, .name = name, .correlation = correlation,
                                  .tid = process->pid, .start_ns = at_us(time_us),
                                  .end_ns = at_us(time_us) + 500},
             "");
}

static void send_kernel(uint32_t correlation, uint64_t start_us, uint64_t end_us)
{
    gpu_take(process,
             &(struct gpu_record){GPU_KERNEL, .name = name, .correlation = correlation,
                                  .start_ns = at_us(start_us), .end_ns = at_us(end_us)},
             "");
}

static Perfd__V1__GpuTotal sum_of(Perfd__V1__GpuTotal__Kind kind, uint32_t path)
{
    Perfd__V1__GpuTotal sum = {.count = 0};

    for (uint32_t id = 1; id <= ledger_count(&recorder->ledger, LEDGER_GPU_TOTALS); id++) {
        const Perfd__V1__GpuTotal *row = ledger_row(&recorder->ledger, LEDGER_GPU_TOTALS, id);

        if (row->kind == kind && row->path == path) {
            sum.count += row->count;
            sum.time_ns += row->time_ns;
        }
    }
    return sum;
}

static void check_random_operations(uint64_t seed)
{
    static bool is_busy[SPAN_US];
    uint64_t launches[2] = {0};
    uint64_t idle_ns[2] = {0};
    uint64_t first_us = SPAN_US;
    uint64_t last_us = 0;

    memset(is_busy, 0, sizeof(is_busy));
    for (uint32_t correlation = 1; correlation <= OPERATIONS; correlation++) {
        uint64_t length_us = 1 + unit_random(&seed, correlation % 50 ? 20 : 700);
        uint64_t start_us = unit_random(&seed, SPAN_US - length_us);

        send_kernel(correlation, start_us, start_us + length_us);
        if (unit_random(&seed, 20) == 0)
            gpu_settle(recorder->gpu);
        send_call(correlation, start_us);
        memset(is_busy + start_us, true, length_us);
        launches[start_us / STRIPE_US % 2]++;
        first_us = MIN(first_us, start_us);
        last_us = MAX(last_us, start_us + length_us);
    }
    gpu_settle(recorder->gpu);
    for (uint64_t time_us = first_us; time_us < last_us; time_us++)
        idle_ns[time_us / STRIPE_US % 2] += is_busy[time_us] ? 0 : NS_PER_US;
    for (size_t i = 0; i < LENGTH(paths); i++) {
        assert_int_equal(sum_of(PERFD__V1__GPU_TOTAL__KIND__KERNEL, paths[i]).count, launches[i]);
        assert_int_equal(sum_of(PERFD__V1__GPU_TOTAL__KIND__IDLE, paths[i]).time_ns, idle_ns[i]);
    }
}

static void test_idle_time_and_paths_do_not_depend_on_the_order(void **state)
{
    for (uint64_t seed = 1; seed <= 50; seed++) {
        check_random_operations(seed);
        end_gpu(state);
        start_gpu(state);
    }
}

UNIT_TEST(test_operation_whose_call_never_comes_counts_with_no_path)
{
    uint32_t unknown = dictionary_path(&recorder->dictionary, 0, SITE_UNKNOWN);

    send_kernel(7, 10, 30);
    gpu_settle(recorder->gpu);
    assert_int_equal(sum_of(PERFD__V1__GPU_TOTAL__KIND__KERNEL, unknown).count, 0);
    drain_after(3 * NS_PER_S);
    gpu_settle(recorder->gpu);
    assert_int_equal(sum_of(PERFD__V1__GPU_TOTAL__KIND__KERNEL, unknown).time_ns, 20 * NS_PER_US);
}

UNIT_TEST(test_pause_is_neither_work_nor_idle_time)
{
    pauses_set(process, true, at_us(20));
    pauses_set(process, false, at_us(70));
    for (uint32_t i = 1; i <= 3; i++) {
        send_call(i, 40 * (i - 1));
        send_kernel(i, 40 * (i - 1), 40 * (i - 1) + 5);
    }
    gpu_settle(recorder->gpu);
    assert_int_equal(sum_of(PERFD__V1__GPU_TOTAL__KIND__KERNEL, paths[0]).count, 2);
    assert_int_equal(sum_of(PERFD__V1__GPU_TOTAL__KIND__IDLE, paths[0]).time_ns, 25 * NS_PER_US);
}

static void send_memory(enum gpu_record_kind kind, uint64_t time_us, uint64_t address,
                        uint64_t bytes)
{
    gpu_take(process,
             &(struct gpu_record){kind, .name = name, .start_ns = at_us(time_us),
                                  .end_ns = at_us(time_us), .bytes = bytes, .address = address},
             "");
    gpu_settle(recorder->gpu);
}

UNIT_TEST(test_frees_that_come_before_their_allocations_still_match)
{
    send_memory(GPU_FREE, 20, 0x1000, 100);
    send_memory(GPU_ALLOCATE, 30, 0x1000, 70);
    send_memory(GPU_ALLOCATE, 10, 0x1000, 100);
    send_memory(GPU_ALLOCATE, 15, 0x2000, 5);
    gpu_end_program(process);

    const Perfd__V1__MemoryTotal *row = ledger_row(&recorder->ledger, LEDGER_MEMORY_TOTALS, 1);
    assert_int_equal(row->allocations, 3);
    assert_int_equal(row->peak_bytes, 105);
    assert_int_equal(row->live_bytes, 75);
}

UNIT_TEST(test_old_history_is_dropped_and_then_unknown)
{
    struct thread *thread = process->main_thread;
    uint64_t end_us = SPAN_US + 3000000;

    for (uint64_t time_us = SPAN_US; time_us < end_us; time_us++) {
        thread->path = paths[time_us % 2];
        history_note_path(thread, at_us(time_us));
        if (time_us % 1000 == 0)
            history_keep(process, false, at_us(time_us));
    }
    assert_true(thread->history->moves.count < 2200000);
    assert_int_equal(history_move_at(thread->history, at_us(5))->path, TRACK_PATH_UNKNOWN);
    assert_int_equal(history_move_at(thread->history, at_us(end_us - 1000001))->path, paths[1]);
}

#define GPU_TEST(function) cmocka_unit_test_setup_teardown(function, start_gpu, end_gpu)

int main(void)
{
    const struct CMUnitTest tests[] = {
        GPU_TEST(test_idle_time_and_paths_do_not_depend_on_the_order),
        GPU_TEST(test_operation_whose_call_never_comes_counts_with_no_path),
        GPU_TEST(test_pause_is_neither_work_nor_idle_time),
        GPU_TEST(test_frees_that_come_before_their_allocations_still_match),
        GPU_TEST(test_old_history_is_dropped_and_then_unknown),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
