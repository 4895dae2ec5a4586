/* A span's own sums, in the real agent's segment, with no daemon. */
#include <perfd.h>
#include <unistd.h>

#include "agent/ranges.h"
#include "tests/unit/own_segment.h"

static const struct tally_span *find_span(const struct view *view, uint32_t name)
{
    const struct tally_span *spans = segment_spans(view->header, &view->header->geometry);
    uint32_t index = 0;

    while (index < view->header->span_count && spans[index].pathless.name != name)
        index++;
    assert_true(index < view->header->span_count);
    return &spans[index];
}

static void run_span(uint32_t name)
{
    assert_true(perfd_module_span_stop(perfd_module_span_start(name)));
}

UNIT_TEST(test_span_counts_its_calls_and_recursions)
{
    uint32_t outer = perfd_region_id("outer");
    uint32_t inner = perfd_region_id("inner");
    uint64_t ticket = perfd_module_span_start(outer);

    run_span(inner);
    perfd_begin("no span");
    run_span(inner);
    perfd_end("no span");
    run_span(outer);
    assert_true(perfd_module_span_stop(ticket));
    assert_false(perfd_module_span_stop(ticket));
    run_span(inner);

    struct view view = map_segment();
    assert_int_equal(find_span(&view, inner)->calls, 3);
    assert_int_equal(find_span(&view, outer)->calls, 2);
    assert_int_equal(find_span(&view, outer)->recursions, 1);
    assert_int_equal(find_span(&view, outer)->total_ticks, find_span(&view, outer)->max_ticks);
    munmap(view.header, view.bytes);
}

UNIT_TEST(test_pause_changes_none_of_a_spans_own_sums)
{
    uint32_t name = perfd_region_id("paused");

    perfd_pause();
    for (int round = 0; round < 2; round++) {
        uint64_t ticket = perfd_module_span_start(name);

        usleep(100);
        assert_true(perfd_module_span_stop(ticket));
    }
    perfd_resume();

    struct view view = map_segment();
    const struct tally_span *span = find_span(&view, name);
    assert_int_equal(span->calls, 2);
    assert_true(~span->inverted_min_ticks > 0);
    assert_int_equal(span->total_ticks, ~span->inverted_min_ticks + span->max_ticks);
    assert_int_equal(span->pathless.calls + span->pathless.total_ticks, 0);
    munmap(view.header, view.bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_span_counts_its_calls_and_recursions),
        cmocka_unit_test(test_pause_changes_none_of_a_spans_own_sums),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
