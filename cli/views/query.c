/* What the user asks of a view. */
#include "cli/views/query.h"

#include <fnmatch.h>
#include <string.h>

#include "cli/render/words.h"
#include "cli/views/notes.h"
#include "cli/views/rank_text.h"

#define RANKS_WIDTH_MAX 60

void query_finish(struct query *query)
{
    array_for_each(group, &query->groups)
        free(group->name);
    array_finish(&query->groups);
    array_finish(&query->ranks);
}

bool query_glob_matches(const char *glob, const char *name)
{
    return strcmp(glob, name) == 0 || fnmatch(glob, name, 0) == 0;
}

bool query_selects_rank(const struct query *query, int32_t rank)
{
    return !(query->options & SELECT_RANK) ||
           (rank >= 0 && rank_list_contains(&query->ranks, rank));
}

static void note_region(const struct profile *profile, const char *glob, text_list *notes)
{
    struct text_nearest nearest = {.wrong = glob};
    bool sampled = false;

    array_for_each(name, &profile->names) {
        if (name->kind == PERFD__V1__SITE__KIND__CODE) {
            sampled |= query_glob_matches(glob, name->text);
        } else if (name->kind != PERFD__V1__SITE__KIND__COUNTER) {
            if (query_glob_matches(glob, name->text))
                return;
            text_nearest_consider(&nearest, name->text);
        }
    }
    if (sampled)
        notes_add(notes,
                  "No region matches '%s'. Only sampled functions do; --view samples shows what "
                  "ran inside them.",
                  glob);
    else if (nearest.best)
        notes_add(notes, "No region matches '%s'; did you mean %s?", glob, nearest.best);
    else
        notes_add(notes, "No region matches '%s'; --view regions lists them.", glob);
}

static void note_ranks(const struct query *query, const struct profile *profile, text_list *notes)
{
    rank_list recorded = {0};
    bool selected = false;

    array_for_each(rank, &profile->ranks) {
        selected |= query_selects_rank(query, rank->number);
        rank_text_add(&recorded, rank->number);
    }

    char *all = rank_text_spell(&recorded);
    char *ranks = words_clip(all, RANKS_WIDTH_MAX);
    if (!selected)
        notes_add(notes, "--rank matches no rank; the recording has %s.", *all ? ranks : "none");
    free(ranks);
    free(all);
    array_finish(&recorded);
}

static void note_group(const struct profile *profile, const struct name_group *group,
                       text_list *notes)
{
    array_for_each(name, &profile->names) {
        if (query_glob_matches(group->glob, name->text))
            return;
    }
    notes_add(notes, "No name matches '%s' of group %s.", group->glob, group->name);
}

void query_note_misses(const struct query *query, const struct profile *profile, text_list *notes)
{
    if (query->options & SELECT_RANK)
        note_ranks(query, profile, notes);
    if (query->options & SELECT_REGION)
        note_region(profile, query->region, notes);
    if (query->options & SELECT_WINDOW && query->window.since_ns > profile->wall_ns)
        notes_add(notes, "--since is past the recording's end, which is at %s.",
                  words_time(profile->wall_ns).text);
    array_for_each(group, &query->groups)
        note_group(profile, group, notes);
}
