/* The reader of files, against a plain model: a list of frames, each whole or not. */
#include <errno.h>

#include "tests/unit/draft.h"
#include "tests/unit/workshop.h"

#define PATH "host.0" STORE_FILE_SUFFIX
#define TRIALS 1500
#define TEXT_SIZE_MAX 120

struct model_frame {
    uint8_t kind;
    uint8_t flags;
    size_t run; /* The index of the first frame of its update or checkpoint. */
    size_t start;
    size_t end;
    bool whole;
    char text[TEXT_SIZE_MAX];
};

struct model {
    struct draft draft;
    ARRAY(struct model_frame) frames;
};

static void model_finish(struct model *model)
{
    array_finish(&model->draft.bytes);
    array_finish(&model->frames);
}

static void add_frame(struct model *model, struct model_frame frame, uint64_t *seed)
{
    Perfd__V1__Recording message = PERFD__V1__RECORDING__INIT;
    Perfd__V1__Note note = PERFD__V1__NOTE__INIT;

    for (size_t i = unit_random(seed, TEXT_SIZE_MAX); i-- > 0;)
        frame.text[i] = (char)('a' + unit_random(seed, 4));
    note.id = model->frames.count + 1;
    note.text = frame.text;
    message.n_notes = 1;
    message.notes = &(Perfd__V1__Note *){&note};
    frame.start = model->draft.bytes.count;
    draft_add_message(&model->draft, frame.kind, frame.flags, &message);
    frame.end = model->draft.bytes.count;
    frame.whole = true;
    array_append(&model->frames, frame);
}

static void add_junk(struct draft *draft, uint64_t *seed)
{
    /* It may be longer than the block in which the reader searches. */
    for (size_t size = unit_random(seed, 5000); size > 0; size--)
        array_append(&draft->bytes, unit_random(seed, 256));
}

static void damage_last_frame(struct model *model, uint64_t *seed)
{
    struct model_frame *frame = &model->frames.items[model->frames.count - 1];
    uint8_t *bytes = model->draft.bytes.items;
    uint8_t bit = 1U << unit_random(seed, 8);
    const size_t checksum_size = 4;

    switch (unit_random(seed, 5)) {
    case 0:
        model->draft.bytes.count = frame->start;
        break;
    case 1:
        bytes[frame->start + unit_random(seed, FRAME_HEADER_SIZE)] ^= bit;
        break;
    case 2:
        bytes[frame->end - 1 - unit_random(seed, checksum_size)] ^= bit;
        break;
    case 3:
        model->draft.bytes.count =
            frame->start + unit_random(seed, frame->end - frame->start - checksum_size);
        break;
    default:
        add_junk(&model->draft, seed);
        return;
    }
    frame->whole = false;
}

/* Damages one frame in `odds`, or none if that is 0. */
static struct model make_model(size_t runs, uint64_t odds, uint64_t *seed)
{
    struct model model = {0};

    for (; runs > 0; runs--) {
        uint8_t kind = FRAME_UPDATE + unit_random(seed, 3);
        size_t count = kind == FRAME_TIMELINE ? 1 : 1 + unit_random(seed, 3);
        size_t run = model.frames.count;

        for (size_t i = 0; i < count; i++) {
            uint8_t flags = (i == 0 ? FRAME_FIRST : 0) | (i + 1 == count ? FRAME_LAST : 0);

            add_frame(&model, (struct model_frame){.kind = kind, .flags = flags, .run = run}, seed);
            if (odds && unit_random(seed, odds) == 0)
                damage_last_frame(&model, seed);
        }
    }
    return model;
}

static size_t last_whole_checkpoint(const struct model *model)
{
    size_t found = 0;
    bool whole = true;

    array_for_each(frame, &model->frames) {
        whole = frame->whole && (whole || frame->flags & FRAME_FIRST);
        if (whole && frame->kind == FRAME_CHECKPOINT && frame->flags & FRAME_LAST)
            found = frame->run;
    }
    return found;
}

struct walk {
    const struct model *model;
    bool timeline;
    size_t next;
    bool lost_own; /* A frame of the walk's kind was lost since the last visit. */
    bool lost_any;
};

/* Moves to the next frame that the reader must pass on. */
static void skip_to_wanted(struct walk *walk)
{
    for (; walk->next < walk->model->frames.count; walk->next++) {
        const struct model_frame *frame = &walk->model->frames.items[walk->next];
        bool own = (frame->kind == FRAME_TIMELINE) == walk->timeline;

        if (own && frame->whole)
            return;
        walk->lost_own |= own;
        walk->lost_any |= !frame->whole;
    }
}

static void check_visit(void *context, const struct store_frame *frame)
{
    struct walk *walk = context;

    skip_to_wanted(walk);
    assert_true(walk->next < walk->model->frames.count);
    assert_int_equal(frame->header->sequence, walk->next);
    assert_int_equal(frame->message->n_notes, 1);
    assert_int_equal(frame->message->notes[0]->id, walk->next + 1);
    assert_string_equal(frame->message->notes[0]->text, walk->model->frames.items[walk->next].text);
    if (walk->lost_own || !walk->lost_any)
        assert_int_equal(frame->after_loss, walk->lost_own);
    walk->lost_own = walk->lost_any = false;
    walk->next++;
}

/* Checks that the saved file yields exactly the frames that the model calls whole. */
static struct store_health check_file(const struct model *model)
{
    struct walk totals = {.model = model, .next = last_whole_checkpoint(model)};
    struct walk timeline = {.model = model, .timeline = true};
    struct store_reader *reader = NULL;
    struct error error;

    assert_int_equal(store_reader_open(PATH, &reader, &error), 0);
    store_read_totals(reader, check_visit, &totals);
    store_read_timeline(reader, check_visit, &timeline);
    skip_to_wanted(&totals);
    skip_to_wanted(&timeline);
    assert_int_equal(totals.next, model->frames.count);
    assert_int_equal(timeline.next, model->frames.count);

    struct store_health health = store_reader_health(reader);
    store_reader_close(reader);
    return health;
}

static size_t count_whole(const struct model *model)
{
    size_t count = 0;

    array_for_each(frame, &model->frames)
        count += frame->whole;
    return count;
}

static bool is_troubled(struct store_health health)
{
    return health.cut || health.lost_frames > 0 || health.skipped_bytes > 0;
}

UNIT_TEST(test_random_damage_costs_only_the_frames_that_it_hits)
{
    for (uint64_t trial = 0; trial < TRIALS; trial++) {
        uint64_t seed = trial;
        struct model model = make_model(1 + trial % 12, trial % 7, &seed);

        draft_save(&model.draft, model.draft.bytes.count, PATH);

        struct store_health health = check_file(&model);
        assert_int_equal(health.whole_frames, count_whole(&model));
        if (trial % 7 == 0)
            assert_false(is_troubled(health) || health.totals_damaged);
        else if (model.frames.items[model.frames.count - 1].whole)
            assert_int_equal(health.lost_frames, model.frames.count - count_whole(&model));
        model_finish(&model);
    }
}

UNIT_TEST(test_file_too_large_to_verify_yields_the_same_frames)
{
    static const uint8_t padding[FRAME_MESSAGE_MAX];
    const uint8_t unknown_kind = 99;

    for (uint64_t trial = 0; trial < 10; trial++) {
        uint64_t seed = trial;
        struct model model = make_model(20, 4, &seed);

        for (size_t size = 0; size <= STORE_VERIFY_SIZE_MAX; size += sizeof(padding))
            draft_add_frame(&model.draft, unknown_kind, 0, padding, sizeof(padding));
        draft_save(&model.draft, model.draft.bytes.count, PATH);
        assert_true(check_file(&model).lost_frames > 0);
        model_finish(&model);
    }
}

UNIT_TEST(test_cut_at_every_byte_yields_every_whole_frame)
{
    uint64_t seed = 3;
    struct model model = make_model(10, 0, &seed);

    for (size_t size = 0; size <= model.draft.bytes.count; size++) {
        bool between_runs = size == 0;

        array_for_each(frame, &model.frames) {
            frame->whole = frame->end <= size;
            between_runs |= frame->end == size && frame->flags & FRAME_LAST;
        }
        draft_save(&model.draft, size, PATH);

        struct store_health health = check_file(&model);
        assert_int_equal(health.whole_frames, count_whole(&model));
        assert_int_equal(health.cut, !between_runs);
        assert_int_equal(health.lost_frames + health.skipped_bytes, 0);
    }
    model_finish(&model);
}

/* zstd ignores a few bits. Those must change nothing, which check_file sees. */
static bool still_decodes(const struct model *model, const struct model_frame *frame)
{
    const uint8_t *bytes = model->draft.bytes.items + frame->start;
    struct frame_codec *codec = frame_codec_create();
    uint8_t message[2 * TEXT_SIZE_MAX];
    struct frame_header header;
    bool decodes = frame_decode_header(bytes, &header) == 0 &&
                   frame_decode_payload(codec, &header, bytes + FRAME_HEADER_SIZE, message) == 0;

    frame_codec_destroy(codec);
    return decodes;
}

UNIT_TEST(test_any_flipped_bit_costs_at_most_its_frame_and_is_noticed)
{
    uint64_t seed = 5;
    struct model model = make_model(4, 0, &seed);
    uint8_t *bytes = model.draft.bytes.items;

    array_for_each(frame, &model.frames) {
        for (size_t bit = 8 * frame->start; bit < 8 * frame->end; bit++) {
            bytes[bit / 8] ^= 1U << bit % 8;
            frame->whole =
                bit / 8 >= frame->start + FRAME_HEADER_SIZE && still_decodes(&model, frame);
            draft_save(&model.draft, model.draft.bytes.count, PATH);
            assert_int_equal(is_troubled(check_file(&model)), !frame->whole);
            bytes[bit / 8] ^= 1U << bit % 8;
        }
        frame->whole = true;
    }
    model_finish(&model);
}

UNIT_TEST(test_largest_message_fits_even_if_it_does_not_compress)
{
    static uint8_t message[FRAME_MESSAGE_MAX + 1], frame[FRAME_SIZE_MAX], copy[FRAME_MESSAGE_MAX];
    struct frame_header header = {.kind = FRAME_TIMELINE, .start_ns = 5, .end_ns = UINT64_MAX};
    struct frame_codec *codec = frame_codec_create();
    struct frame_header decoded;
    uint64_t seed = 1;

    for (size_t i = 0; i < sizeof(message); i++)
        message[i] = unit_random(&seed, 256);
    header.message_size = FRAME_MESSAGE_MAX + 1;
    assert_int_equal(frame_encode(codec, &header, message, frame), -EMSGSIZE);
    header.message_size = FRAME_MESSAGE_MAX;
    assert_int_equal(frame_encode(codec, &header, message, frame), 0);

    assert_int_equal(frame_decode_header(frame, &decoded), 0);
    assert_int_equal(decoded.start_ns, 5);
    assert_int_equal(decoded.end_ns, UINT64_MAX);
    assert_int_equal(frame_decode_payload(codec, &decoded, frame + FRAME_HEADER_SIZE, copy), 0);
    assert_memory_equal(copy, message, FRAME_MESSAGE_MAX);
    frame_codec_destroy(codec);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WORKSHOP_TEST(test_random_damage_costs_only_the_frames_that_it_hits),
        WORKSHOP_TEST(test_file_too_large_to_verify_yields_the_same_frames),
        WORKSHOP_TEST(test_cut_at_every_byte_yields_every_whole_frame),
        WORKSHOP_TEST(test_any_flipped_bit_costs_at_most_its_frame_and_is_noticed),
        cmocka_unit_test(test_largest_message_fits_even_if_it_does_not_compress),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
