/* The ring, against a plain list of the events that were made. */
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

#include "shared/segment/handover.h"
#include "shared/segment/ring.h"
#include "tests/unit/unit.h"

#define WORDS (AGENT_RING_BYTES_MIN / sizeof(uint64_t))
#define RESUME_WORDS 3

struct event {
    uint64_t first_word;
    uint32_t words;
    uint32_t node_before;
};

struct channel {
    struct ring ring;
    uint64_t words[WORDS];
    struct ring_writer writer;
    struct ring_reader reader;

    struct event *events;
    uint64_t count;
    _Atomic bool written;

    /* The reader's. */
    uint64_t kept;
    uint64_t lost;
    uint64_t gaps;
    bool in_gap;
};

static struct event random_event(uint64_t *seed, uint64_t ticks)
{
    uint32_t node = (uint32_t)unit_random(seed, RING_SUBJECT_MAX + 1);
    uint32_t payload = (uint32_t)unit_random(seed, RING_PAYLOAD_MAX + 1);

    if (unit_random(seed, 16) == 0)
        return (struct event){ring_long_word(RING_MARK, payload, ticks), payload + 1, node};
    return (struct event){ring_word(payload % 2 ? RING_ENTER : RING_LEAVE, node, ticks), 1, node};
}

/* Event N is made at tick N. */
static void channel_init(struct channel *channel, uint64_t seed, uint64_t count)
{
    *channel = (struct channel){.events = calloc(count, sizeof(struct event)), .count = count};
    assert_non_null(channel->events);
    channel->writer =
        (struct ring_writer){.mask = WORDS - 1, .words = channel->words, .ring = &channel->ring};
    channel->reader =
        (struct ring_reader){.mask = WORDS - 1, .words = channel->words, .ring = &channel->ring};
    for (uint64_t number = 0; number < count; number++)
        channel->events[number] = random_event(&seed, number);
}

static bool write_event(struct channel *channel, uint64_t number)
{
    const struct event *event = &channel->events[number];
    struct ring_writer *writer = &channel->writer;

    if (!ring_reserve(writer, event->words) &&
        !ring_reserve_or_drop(writer, event->words, event->node_before, number))
        return false;
    for (uint32_t i = 0; i < event->words; i++)
        ring_put(writer, i, event->first_word + i);
    ring_commit(writer, event->words);
    return true;
}

/* Checks the next record against the list, and returns its length. */
static uint32_t check_record(struct channel *channel)
{
    const struct ring_reader *reader = &channel->reader;
    uint64_t copy[RING_PAYLOAD_MAX + 1] = {0};
    uint64_t readable = ring_readable(reader);

    ring_copy(reader, copy, MIN(readable, LENGTH(copy)));

    uint64_t word = copy[0];
    uint64_t number = channel->kept + channel->lost;

    if (channel->in_gap) {
        assert_true(copy[1] > channel->lost);
        channel->lost = copy[1];
        channel->in_gap = false;
        number = channel->kept + channel->lost;
        assert_int_equal(word, ring_long_word(RING_RESUME, RESUME_WORDS - 1, number));
        assert_int_equal(copy[2], channel->events[number].node_before);
        return RESUME_WORDS;
    }
    if (word == ring_long_word(RING_GAP, 0, number)) {
        channel->in_gap = true;
        channel->gaps++;
        return 1;
    }

    uint32_t words = ring_word_type(word) == RING_LONG ? 1 + ring_word_payload(word) : 1;
    assert_int_equal(words, channel->events[number].words);
    for (uint32_t i = 0; i < words; i++)
        assert_int_equal(copy[i], channel->events[number].first_word + i);
    channel->kept++;
    return words;
}

/* Returns the words that it has read. */
static uint64_t read_records(struct channel *channel, uint64_t records)
{
    uint64_t start = channel->reader.tail;

    for (uint64_t readable; records > 0 && (readable = ring_readable(&channel->reader));
         records--) {
        uint32_t words = check_record(channel);

        assert_in_range(readable, words, WORDS);
        ring_release(&channel->reader, words);
    }
    return channel->reader.tail - start;
}

static void channel_finish(struct channel *channel)
{
    read_records(channel, UINT64_MAX);
    assert_int_equal(channel->kept + channel->ring.lost, channel->count);
    assert_int_equal(channel->in_gap, channel->lost < channel->ring.lost);
    free(channel->events);
}

UNIT_TEST(test_ring_keeps_and_drops_what_a_plain_model_does)
{
    static struct channel channel;

    for (uint64_t round = 1; round <= 50; round++) {
        uint64_t seed = round;
        uint64_t used = 0;
        bool dropping = false;

        channel_init(&channel, seed, 20000);
        for (uint64_t number = 0; number < channel.count; number++) {
            uint32_t words = channel.events[number].words;
            bool fits = dropping ? used <= WORDS / 2 : used + words < WORDS;

            assert_int_equal(write_event(&channel, number), fits);
            used += fits ? words + dropping * RESUME_WORDS : !dropping;
            dropping = !fits;
            assert_int_equal(ring_readable(&channel.reader), used);
            if (unit_random(&seed, 2 * round) == 0)
                used -= read_records(&channel, unit_random(&seed, 4 * round));
        }
        channel_finish(&channel);
        assert_true(channel.gaps > 0 && channel.kept > WORDS);
    }
}

UNIT_TEST(test_full_ring_has_a_word_left_to_say_so)
{
    static struct channel channel;

    channel_init(&channel, 1, 2 * WORDS);
    for (uint64_t number = 0; number < channel.count; number++) {
        channel.events[number] = (struct event){ring_word(RING_ENTER, 7, number), 1, 0};
        assert_int_equal(write_event(&channel, number), number < WORDS - 1);
    }
    channel_finish(&channel);
    assert_int_equal(channel.gaps, 1);
}

UNIT_TEST(test_damaged_tail_leaves_no_room)
{
    struct ring ring = {.tail = 3 * WORDS};
    struct ring_writer writer = {.head = 5, .mask = WORDS - 1, .ring = &ring};

    assert_int_equal(ring_room(&writer), 0);
}

UNIT_TEST(test_time_is_recovered_across_the_wrap_of_its_bits)
{
    const uint64_t wrap = UINT64_C(1) << (64 - RING_TICKS_SHIFT);
    uint64_t seed = 1;

    for (int round = 0; round < 10000; round++) {
        uint64_t reference = (1 + unit_random(&seed, 1000)) * wrap - 500 + unit_random(&seed, 1000);
        int64_t distance = (int64_t)unit_random(&seed, wrap) - (int64_t)wrap / 2;
        uint64_t word = ring_word(RING_RESTATE, RING_SUBJECT_MAX, reference + (uint64_t)distance);

        assert_int_equal(ring_word_ticks_since(word, reference), distance);
        assert_int_equal(ring_word_subject(word), RING_SUBJECT_MAX);
        assert_int_equal(ring_word_type(word), RING_RESTATE);
    }
}

/* Waits for room in every other stretch, so that both ways are taken at any speed of the reader. */
static void *write_all(void *argument)
{
    struct channel *channel = argument;

    for (uint64_t number = 0; number < channel->count; number++) {
        while (number / 5000 % 2 && ring_room(&channel->writer) < WORDS / 2)
            sched_yield();
        write_event(channel, number);
    }
    channel->written = true;
    return NULL;
}

UNIT_TEST(test_reader_on_another_thread_sees_whole_records)
{
    static struct channel channel;
    pthread_t writer;

    channel_init(&channel, 1, 100000);
    assert_int_equal(pthread_create(&writer, NULL, write_all, &channel), 0);
    while (!channel.written) {
        if (!read_records(&channel, UINT64_MAX))
            sched_yield();
    }
    assert_int_equal(pthread_join(writer, NULL), 0);
    channel_finish(&channel);
    assert_true(channel.kept >= channel.count / 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_ring_keeps_and_drops_what_a_plain_model_does),
        cmocka_unit_test(test_full_ring_has_a_word_left_to_say_so),
        cmocka_unit_test(test_damaged_tail_leaves_no_room),
        cmocka_unit_test(test_time_is_recovered_across_the_wrap_of_its_bits),
        cmocka_unit_test(test_reader_on_another_thread_sees_whole_records),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
