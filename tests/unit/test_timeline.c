/* What the timeline keeps and sheds while its sink takes nothing. */
#include <pthread.h>

#include "daemon/record/timeline.h"
#include "shared/util/memory.h"
#include "tests/unit/unit.h"

static pthread_mutex_t stall = PTHREAD_MUTEX_INITIALIZER;

static int write_after_stall(UNUSED struct sink *sink, UNUSED const struct sink_frame *frame,
                             UNUSED struct error *trouble)
{
    pthread_mutex_lock(&stall);
    pthread_mutex_unlock(&stall);
    return 0;
}

static void keep_sink(UNUSED struct sink *sink)
{
}

/* An event takes two bytes in each of two columns, so a chunk has 72 KiB. */
static void fill_chunk(struct timeline *timeline, struct track *track)
{
    timeline_start_chunk(timeline, track, TRACK_PATH_UNKNOWN, 0);
    for (; track_room(track); track->share.events++)
        cursor_put(&track->cursor, event_code(EVENT_ENTER, 1000), track->cursor.time_ns + 1000);
}

/* In each round, all threads fill a chunk and then end it. Returns how many chunks were kept. */
static uint64_t keep_during_stall(size_t thread_count, size_t rounds)
{
    static const struct sink_type stalling = {.write = write_after_stall, .close = keep_sink};
    struct sink sink = {&stalling};
    struct outbox *outbox = outbox_create(&sink, GIB);
    struct track *tracks = memory_new(thread_count, sizeof(*tracks));
    struct timeline timeline;
    struct ledger ledger;
    uint64_t chunk_events = 0;

    ledger_init(&ledger);
    timeline_init(&timeline, &ledger, outbox, false);

    Perfd__V1__Source *source = ledger_add(&ledger, LEDGER_SOURCES);
    for (size_t i = 0; i < thread_count; i++)
        tracks[i].share = (struct parcel_share){ledger_add(&ledger, LEDGER_THREADS), source, 0};
    pthread_mutex_lock(&stall);
    for (size_t round = 0; round < rounds; round++) {
        for (size_t i = 0; i < thread_count; i++)
            fill_chunk(&timeline, &tracks[i]);
        chunk_events = chunk_events ?: tracks[0].share.events;
        for (size_t i = 0; i < thread_count; i++)
            timeline_end_chunk(&timeline, &tracks[i]);
    }
    timeline_flush(&timeline);
    pthread_mutex_unlock(&stall);
    outbox_wait(outbox, 0);
    timeline_settle(&timeline);

    uint64_t kept = source->kept / MAX(chunk_events, 1);
    assert_int_equal(kept * chunk_events, source->kept);
    assert_int_equal(source->lost == 0, kept == thread_count * rounds);
    timeline_finish(&timeline);
    outbox_destroy(outbox);
    ledger_finish(&ledger);
    free(tracks);
    return kept;
}

UNIT_TEST(test_chunks_that_all_ranks_end_at_once_are_kept)
{
    assert_int_equal(keep_during_stall(256, 2), 512);
}

UNIT_TEST(test_one_thread_is_shed_past_16_mib)
{
    assert_in_range(keep_during_stall(1, 512) * 72 * KIB, 15 * MIB, 17 * MIB);
}

UNIT_TEST(test_any_number_of_threads_is_shed_past_80_mib)
{
    assert_in_range(keep_during_stall(1024, 2) * 72 * KIB, 79 * MIB, 81 * MIB);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_chunks_that_all_ranks_end_at_once_are_kept),
        cmocka_unit_test(test_one_thread_is_shed_past_16_mib),
        cmocka_unit_test(test_any_number_of_threads_is_shed_past_80_mib),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
