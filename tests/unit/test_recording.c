/* The loader and all views, on a small recording that is cut or damaged at every byte. */
#include <errno.h>

#include "tests/unit/draft.h"
#include "tests/unit/small_recording.h"
#include "tests/unit/workshop.h"

#define PATH "a.0" STORE_FILE_SUFFIX
#define UPDATES 3

struct sample_file {
    struct draft draft;
    size_t update_ends[UPDATES];
    size_t timeline_end;
};

/* A checkpoint, the timeline, and then updates. Each counts one more call of the first path. */
static struct sample_file make_file(void)
{
    const uint8_t alone = FRAME_FIRST | FRAME_LAST;
    struct sample_file file = {0};
    size_t size = 0;
    uint8_t *packed = small_recording_read(&size);
    Perfd__V1__Recording *whole = perfd__v1__recording__unpack(NULL, size, packed);
    Perfd__V1__Recording timeline = PERFD__V1__RECORDING__INIT;
    Perfd__V1__Recording update = PERFD__V1__RECORDING__INIT;
    Perfd__V1__Recording checkpoint = *whole;

    checkpoint.n_event_chunks = checkpoint.n_sample_chunks = checkpoint.n_series_chunks = 0;
    timeline.n_event_chunks = update.n_nodes = update.n_call_totals = 1;
    timeline.event_chunks = whole->event_chunks;
    update.nodes = whole->nodes;
    update.call_totals = whole->call_totals;
    for (size_t i = 0; i < UPDATES; i++) {
        whole->call_totals[0]->calls = i + 1;
        whole->nodes[0]->finished = i + 1 == UPDATES;
        draft_add_message(&file.draft, i ? FRAME_UPDATE : FRAME_CHECKPOINT, alone,
                          i ? &update : &checkpoint);
        file.update_ends[i] = file.draft.bytes.count;
        if (i == 0) {
            draft_add_message(&file.draft, FRAME_TIMELINE, alone, &timeline);
            file.timeline_end = file.draft.bytes.count;
        }
    }
    perfd__v1__recording__free_unpacked(whole, NULL);
    free(packed);
    return file;
}

struct answer {
    int64_t calls; /* Of the region "step". */
    bool complete;
};

static struct answer ask(struct profile *profile, const struct view *view, unsigned options)
{
    struct query query = {.options = options, .window.until_ns = UINT64_MAX};
    struct document document = {0};
    struct error error;

    assert_int_equal(view_run(view, profile, &query, &document, &error), 0);
    for (const struct format *const *format = formats; *format; format++)
        check_rendering(&document, *format, 80);

    struct answer answer = {.complete = document.complete};
    const struct table *table = &document.sections.items[0].table;
    for (size_t row = 0; view == &regions_view && row < table_row_count(table); row++) {
        if (strcmp(table_get(table, row, "name").text, "step") == 0)
            answer.calls = table_get(table, row, "calls").integer;
    }
    document_finish(&document);
    return answer;
}

static void run_all_views(struct profile *profile)
{
    for (const struct view *const *view = views; *view; view++)
        ask(profile, *view, 0);
}

UNIT_TEST(test_cut_at_every_byte_gives_the_last_whole_totals)
{
    struct sample_file file = make_file();

    for (size_t size = 0; size <= file.draft.bytes.count; size++) {
        struct profile *profile = NULL;
        struct error error;
        int64_t updates = 0;

        for (size_t i = 0; i < UPDATES; i++)
            updates += file.update_ends[i] <= size;
        draft_save(&file.draft, size, PATH);
        assert_int_equal(profile_load(".", &profile, &error), updates ? 0 : -ENODATA);
        if (!profile)
            continue;

        struct answer answer = ask(profile, &regions_view, 0);
        assert_int_equal(answer.calls, updates);
        assert_int_equal(answer.complete, size == file.draft.bytes.count);
        run_all_views(profile);
        assert_int_equal(ask(profile, &regions_view, SELECT_WINDOW).calls,
                         size >= file.timeline_end);
        profile_destroy(profile);
    }
    array_finish(&file.draft.bytes);
}

UNIT_TEST(test_flipped_bit_in_any_byte_is_told_or_changes_nothing)
{
    struct sample_file file = make_file();
    size_t told = 0;

    for (size_t offset = 0; offset < file.draft.bytes.count; offset++) {
        struct profile *profile = NULL;
        struct error error;

        file.draft.bytes.items[offset] ^= 1U << offset % 8;
        draft_save(&file.draft, file.draft.bytes.count, PATH);
        file.draft.bytes.items[offset] ^= 1U << offset % 8;
        assert_int_equal(profile_load(".", &profile, &error), 0);

        struct answer answer = ask(profile, &regions_view, 0);
        bool in_last = offset >= file.update_ends[UPDATES - 2];
        told += !answer.complete;
        /* The checkpoint alone has the names. */
        if (answer.complete || offset >= file.update_ends[0])
            assert_int_equal(answer.calls, UPDATES - (in_last && !answer.complete));
        if (offset % 8 == 0)
            run_all_views(profile);
        profile_destroy(profile);
    }
    assert_true(told > file.draft.bytes.count * 9 / 10);
    array_finish(&file.draft.bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WORKSHOP_TEST(test_cut_at_every_byte_gives_the_last_whole_totals),
        WORKSHOP_TEST(test_flipped_bit_in_any_byte_is_told_or_changes_nothing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
