/* Builds what assets/timeline_data.js reads. Names are indexes of labels. */
#include "cli/page/timeline/describe.h"

#include <jansson.h>
#include <math.h>

#include "cli/page/script.h"
#include "cli/page/timeline/pack.h"
#include "cli/render/words.h"
#include "shared/util/memory.h"

#define LEVEL_DIGITS 7

static json_t *make_number(uint64_t number)
{
    return json_integer((json_int_t)MIN(number, (uint64_t)INT64_MAX));
}

static json_t *make_index(uint32_t index)
{
    return json_integer(index == PROFILE_NONE ? -1 : (json_int_t)index);
}

/* Takes over the text. */
static json_t *make_text(char *text)
{
    json_t *string = json_string(text) ?: json_string("");

    free(text);
    return string;
}

static json_t *make_labels(const struct labels *labels)
{
    json_t *array = json_array();

    array_for_each(label, &labels->all)
        json_array_append_new(array, json_pack("[ioo]", (int)label->kind,
                                               make_text(labels_shorten(label->text)),
                                               make_text(labels_shorten(label->note ?: ""))));
    return array;
}

static json_t *make_lanes(const struct chart *chart)
{
    json_t *array = json_array();

    array_for_each(lane, &chart->lanes.all) {
        json_t *object = json_pack("{si sb}", "host", (int)lane->host_label, "is_detailed",
                                   (int)lane->is_detailed);

        if (lane->process != PROFILE_NONE) {
            const struct process *process = &chart->profile->processes.items[lane->process];

            json_object_update_new(object, json_pack("{si sI si so}", "rank", process->rank, "pid",
                                                     (json_int_t)process->row.pid, "program",
                                                     (int)lane->program_label, "main_thread",
                                                     make_index(lane->main_thread)));
        }
        json_array_append_new(array, object);
    }
    return array;
}

static json_t *make_threads(const struct chart *chart)
{
    json_t *array = json_array();

    for (uint32_t i = 0; i < chart->thread_count; i++) {
        const struct lane *lane = chart_lane_of(chart, i);

        if (lane)
            json_array_append_new(array,
                                  json_pack("[iiii]", (int)i, (int)(lane - chart->lanes.all.items),
                                            chart->profile->threads.items[i].number,
                                            (int)chart->threads[i].name_label));
    }
    return array;
}

static json_t *make_levels(const struct strip *strip)
{
    json_t *array = json_array();

    array_for_each(slice, &strip->slices)
        json_array_append_new(array, json_real(isfinite(slice->level) ? slice->level : 0));
    return array;
}

static void add_strips(const struct chart *chart, const struct pool *pool, json_t *array)
{
    array_for_each(each, &pool->strips) {
        struct strip *strip = *each;
        uint32_t subject = strip->kind == STRIP_GPU && strip->subject != PROFILE_NONE
                               ? chart->profile->devices.items[strip->subject].index
                               : strip->subject;
        json_t *fields =
            json_pack("[iioooooo]", (int)strip->kind, (int)strip->lane, make_index(strip->thread),
                      make_index(subject), make_number(strip->index), make_number(strip->count),
                      make_number(strip->busy_ns), make_text(pack_strip(strip)));

        if (strip->kind == STRIP_COUNTER)
            json_array_append_new(fields, make_levels(strip));
        json_array_append_new(array, fields);
    }
}

static bool has_merged(const struct pool *pool)
{
    array_for_each(strip, &pool->strips) {
        array_for_each(slice, &(*strip)->slices) {
            if (slice->is_merged)
                return true;
        }
    }
    return false;
}

static void note_summary(const struct chart *chart, json_t *notes)
{
    const struct lanes *lanes = &chart->lanes;
    const char *processes = chart->profile->ranks.count ? "ranks" : "processes";

    if (lanes->detailed_count < lanes->process_count)
        json_array_append_new(
            notes, json_sprintf("Of %s %s, %s are in detail: the first, and those that worked most "
                                "and least. The others show one thread's innermost call or sample, "
                                "its waits and GPU work, and have no arrows.",
                                words_count(lanes->process_count).text, processes,
                                words_count(lanes->detailed_count).text));
    if (lanes->shown_count < lanes->process_count)
        json_array_append_new(notes, json_sprintf("Only %s %s are shown, at even steps.",
                                                  words_count(lanes->shown_count).text, processes));
    if (has_merged(&chart->detail))
        json_array_append_new(
            notes, json_sprintf("Whatever is shorter than %s is merged with its neighbours, and "
                                "drawn as shares of their time. What is longer is exact.",
                                words_time(pool_grain_ns(&chart->detail)).text));
    if (has_merged(&chart->outline))
        json_array_append_new(
            notes, json_sprintf("In the %s without detail, what is shorter than %s is merged.",
                                processes, words_time(pool_grain_ns(&chart->outline)).text));
    if (chart->messages.count < chart->message_count)
        json_array_append_new(
            notes, json_sprintf("Of %s messages, the page has the %s whose receives took longest.",
                                words_count(chart->message_count).text,
                                words_count(chart->messages.count).text));
    if (lanes->surplus_threads)
        json_array_append_new(notes, json_sprintf("Threads that found no room: %s.",
                                                  words_count(lanes->surplus_threads).text));
    if (chart->has_more_strips)
        json_array_append_new(notes, json_string("Some rows found no room."));
    if (chart->labels.is_full)
        json_array_append_new(notes, json_string("Names that found no room are (other)."));
    if (json_array_size(notes))
        json_array_append_new(
            notes, json_string("For more detail, write a page with --rank, --since and --until."));
}

static void note_omissions(const struct chart *chart, json_t *notes)
{
    double coverage = profile_timeline_coverage(chart->profile);

    if (coverage < 1)
        json_array_append_new(
            notes, json_sprintf("The recording's timeline covers %s of the run's events; the rest "
                                "are in the totals only.",
                                words_percent(floor(coverage * 1000) / 1000).text));
    if (chart->paired_share < 1)
        json_array_append_new(
            notes, json_sprintf("Waits and arrows cover %s of the messages and collectives.",
                                words_percent(floor(chart->paired_share * 1000) / 1000).text));
    if (chart->has_deeper_calls)
        json_array_append_new(notes, json_sprintf("Below %d levels of calls, only MPI is shown.",
                                                  CHART_DEPTH_MAX - 1));
    if (chart->lanes.idle_threads)
        json_array_append_new(notes, json_sprintf("Threads left out because they hardly ran: %s.",
                                                  words_count(chart->lanes.idle_threads).text));
}

char *chart_describe(struct chart *chart)
{
    const struct window *window = &chart->selection.window;
    json_t *strips = json_array();
    json_t *summary = json_array();
    json_t *omissions = json_array();

    add_strips(chart, &chart->detail, strips);
    add_strips(chart, &chart->outline, strips);
    note_summary(chart, summary);
    note_omissions(chart, omissions);

    /* clang-format off */
    json_t *value = memory_check(json_pack("{so so ss ss so so so so so so so so so}",
        "since_ns", make_number(window->since_ns),
        "until_ns", make_number(MIN(window->until_ns, chart->profile->wall_ns)),
        "last_digits", PACK_LAST_DIGITS,
        "leading_digits", PACK_LEADING_DIGITS,
        "detail_unit_ns", make_number(pack_unit_ns(&chart->detail)),
        "outline_unit_ns", make_number(pack_unit_ns(&chart->outline)),
        "summary", summary,
        "omissions", omissions,
        "labels", make_labels(&chart->labels),
        "lanes", make_lanes(chart),
        "threads", make_threads(chart),
        "strips", strips,
        "messages", make_text(pack_messages(chart))));
    /* clang-format on */
    return script_spell(value, JSON_REAL_PRECISION(LEVEL_DIGITS));
}
