/* The verdict: whether both runs can be judged, and whether the new one is slower than allowed. */
#include "cli/diff/diff.h"
#include "cli/render/words.h"
#include "cli/views/notes.h"

#define NAME_WIDTH 60

static char *spell_times(const char *subject, const struct amount *old, const struct amount *new)
{
    struct words change = words_change(old->time_s, new->time_s);

    return text_format("%s went from %s to %s (%s)", subject, words_seconds(old->time_s).text,
                       words_seconds(new->time_s).text, change.text);
}

static enum verdict judge(const struct diff *diff, const char *subject, const struct amount *old,
                          const struct amount *new, text_list *sentences)
{
    const struct diff_request *request = diff->request;
    double floor_s = request->min_change_s >= 0 ? request->min_change_s : DIFF_MIN_CHANGE_S;
    double clock_s = new->time_s - old->time_s;
    double change_s = diff_unexplained_s(diff, old, new);
    double percent = 100 * request->allowed;
    char *times = spell_times(subject, old, new);
    enum verdict verdict = VERDICT_PASSED;

    if (clock_s <= request->allowed * old->time_s) {
        notes_add(sentences, "Passed: %s, and --fail-if-slower allows %g%% more.", times, percent);
    } else if (clock_s < floor_s) {
        notes_add(sentences, "Passed: %s, but --min-change ignores less than %s.", times,
                  words_seconds(floor_s).text);
    } else if (change_s <= request->allowed * old->own_s || change_s < floor_s) {
        notes_add(sentences,
                  "Passed: %s, but waiting for a CPU can explain all beyond what "
                  "--fail-if-slower allows.",
                  times);
    } else {
        notes_add(sentences, "Failed: %s, and --fail-if-slower allows %g%% more.", times, percent);
        verdict = VERDICT_SLOWER;
    }
    free(times);
    return verdict;
}

static bool is_judged(const struct diff *diff, const struct item *item)
{
    return item->name && item->part != PART_HOTSPOTS &&
           query_glob_matches(diff->request->query.region, item->name);
}

static void refuse_region(const struct diff *diff, text_list *sentences)
{
    const char *glob = diff->request->query.region;
    bool is_in_old = false;

    array_for_each(item, &diff->old.items)
        is_in_old |= is_judged(diff, item);
    notes_add(sentences,
              "Cannot judge: no region that matches '%s' is in both runs. `perfd report %s --view "
              "regions` lists those that it has.",
              glob, is_in_old ? diff->new.path : diff->old.path);
}

/* Tells of each region that fails, or else of the one that grew most. */
static enum verdict judge_regions(const struct diff *diff, text_list *sentences)
{
    enum verdict verdict = VERDICT_UNFIT;
    text_list passed = {0};
    double most_s = 0;

    array_for_each(change, &diff->changes) {
        if (!is_judged(diff, change->old) || !is_judged(diff, change->new))
            continue;

        char *name = words_shorten(change->name, NAME_WIDTH);
        char *subject =
            text_format("%s%s", name, diff->new.rank_count > 1 ? " on its slowest rank" : "");
        double change_s = change->new->slowest.time_s - change->old->slowest.time_s;
        text_list said = {0};

        if (judge(diff, subject, &change->old->slowest, &change->new->slowest, &said) ==
            VERDICT_SLOWER) {
            notes_add(sentences, "%s", said.items[0]);
            verdict = VERDICT_SLOWER;
        } else if (passed.count == 0 || change_s > most_s) {
            notes_add(&passed, "%s", said.items[0]);
            most_s = change_s;
        }
        text_list_finish(&said);
        free(subject);
        free(name);
    }
    if (verdict != VERDICT_SLOWER && passed.count > 0) {
        notes_add(sentences, "%s", passed.items[passed.count - 1]);
        verdict = VERDICT_PASSED;
    }
    if (verdict == VERDICT_UNFIT)
        refuse_region(diff, sentences);
    text_list_finish(&passed);
    return verdict;
}

enum verdict gate_judge(const struct diff *diff, text_list *sentences)
{
    size_t before = sentences->count;

    fitness_check(&diff->old, sentences);
    fitness_check(&diff->new, sentences);
    if (sentences->count > before) {
        notes_add(sentences, "Cannot judge: a failed or incomplete run may only look fast. "
                             "Compare two runs that ended well.");
        return VERDICT_UNFIT;
    }
    if (diff->request->allowed < 0)
        return VERDICT_PASSED;
    if (diff->request->query.region)
        return judge_regions(diff, sentences);
    return judge(diff, "the wall time", &diff->old.wall, &diff->new.wall, sentences);
}
