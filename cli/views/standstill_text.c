/* Follows the waits from the largest group of ranks to where they end, or come round. */
#include "cli/views/standstill_text.h"

#include <string.h>

#include "cli/render/words.h"
#include "cli/views/paths.h"
#include "cli/views/rank_text.h"
#include "shared/util/memory.h"

#define LINKS_MAX 4
#define PLACE_WIDTH 60
#define RANKS_WIDTH 40

char *standstill_spell_call_site(const struct profile *profile, const struct position *position)
{
    const struct location *site = &profile->locations.items[position->call_site];

    if (site->name == NAME_UNKNOWN)
        return NULL;

    char *function = words_shorten(profile->names.items[site->name].text, PLACE_WIDTH);
    char *text = site->line ? text_format("%s (%s:%u)", function, basename(site->file), site->line)
                            : text_copy(function);
    free(function);
    return text;
}

static int32_t rank_of(const struct standstill *standstill, size_t index)
{
    return profile_process_of(standstill->profile,
                              standstill->positions->items[index].origin.thread)
        ->rank;
}

static const struct awaited *set_of(const struct standstill *standstill, size_t index)
{
    uint32_t set = standstill->set_of[index];

    return set == PROFILE_NONE || !standstill->sets.items[set].ranks.count
               ? NULL
               : &standstill->sets.items[set];
}

/* "rank 3" or "ranks 0-2,4". It finishes the list. */
static char *spell_ranks(rank_list *list)
{
    char *all = rank_text_spell(list);
    char *clipped = words_clip(all, RANKS_WIDTH);
    char *text = text_format("rank%s %s", strpbrk(all, ",-") ? "s" : "", clipped);

    free(clipped);
    free(all);
    array_finish(list);
    return text;
}

static char *spell_wait(const struct standstill *standstill, size_t index)
{
    const struct position *position = &standstill->positions->items[index];
    const struct awaited *set = set_of(standstill, index);
    char *site = standstill_spell_call_site(standstill->profile, position);
    rank_list awaited = {0};

    array_for_each(rank, &set->ranks) {
        if (*rank != rank_of(standstill, index) || set->ranks.count == 1)
            rank_text_add(&awaited, *rank);
    }

    char *whom = spell_ranks(&awaited);
    char *text = text_format("in %s%s%s for %s%s",
                             profile_path_name(standstill->profile, position->origin.path)->text,
                             site ? " at " : "", site ?: "",
                             !set->needs_all && text_after(whom, "ranks") ? "one of " : "", whom);
    free(whom);
    free(site);
    return text;
}

/* Whether the story is of a hang, at which the process had not yet ended. */
static bool outlived_hang(const struct standstill *standstill, const struct process *process,
                          size_t waiter)
{
    return standstill->positions == &standstill->profile->hang_positions &&
           (process->row.state == PERFD__V1__PROCESS__STATE__RUNNING ||
            process->life.end_ns > standstill->positions->items[waiter].seen_ns);
}

/* Of a rank that waits for nobody, at the time of the position `waiter`, which waits for it. */
static char *spell_whereabouts(const struct standstill *standstill, int32_t number, size_t index,
                               size_t waiter)
{
    const struct profile *profile = standstill->profile;
    const struct rank *rank = profile_find_rank(profile, number);

    if (!rank)
        return text_copy("is not in this recording");

    const struct position *position =
        index == SIZE_MAX ? NULL : &standstill->positions->items[index];
    const struct process *process = &profile->processes.items[rank->process];
    bool outlived = outlived_hang(standstill, process, waiter);
    if (process->row.state == PERFD__V1__PROCESS__STATE__EXITED && !outlived)
        return text_copy("has exited");
    /* Only a node that seemed to hang kept its positions. */
    if (!position && outlived)
        return text_copy("is still running");
    if (!position || (!position->origin.path && !position->stack))
        return text_copy("is outside MPI");

    char *place = position->origin.path
                      ? paths_spell(profile, &profile->paths, position->origin.path, PLACE_WIDTH)
                      : paths_spell(profile, &profile->stacks, position->stack, PLACE_WIDTH);
    char *text = text_format("is in %s", place);
    free(place);
    return text;
}

/* Its waiting thread, or else the first; SIZE_MAX if it has none. */
static size_t find_position(const struct standstill *standstill, int32_t number)
{
    const struct rank *rank = profile_find_rank(standstill->profile, number);
    size_t found = SIZE_MAX;

    for (size_t i = standstill->positions->count; rank && i-- > 0;) {
        uint32_t thread = standstill->positions->items[i].origin.thread;

        if (standstill->profile->threads.items[thread].process != rank->process)
            continue;
        if (set_of(standstill, i))
            return i;
        found = i;
    }
    return found;
}

/* The rank to go on with: one that is deadlocked too, or else one that does not wait itself. */
static int32_t choose_next(const struct standstill *standstill, size_t index, bool is_deadlock)
{
    const struct awaited *set = set_of(standstill, index);
    struct map wanted = {0};
    int32_t chosen =
        set->ranks.items[set->ranks.count > 1 && set->ranks.items[0] == rank_of(standstill, index)];

    for (size_t i = 0; i < standstill->positions->count; i++) {
        int32_t rank = rank_of(standstill, i);

        if (set_of(standstill, i))
            map_put(&wanted, &rank, sizeof(rank))->number = 1 + standstill->outlooks[i];
    }
    for (size_t i = set->ranks.count; i-- > 0;) {
        int32_t rank = set->ranks.items[i];
        uint64_t state = map_get(&wanted, &rank, sizeof(rank)).number;

        if (rank != rank_of(standstill, index) &&
            state == (is_deadlock ? 1 + OUTLOOK_DEADLOCKED : 0))
            chosen = rank;
    }
    map_finish(&wanted);
    return chosen;
}

/* The first position of the largest group that has waited for long; SIZE_MAX if there is none. */
static size_t choose_first(const struct standstill *standstill)
{
    uint64_t *scores = memory_new(standstill->sets.count, sizeof(*scores));
    uint64_t best = 0;
    size_t first = SIZE_MAX;

    for (size_t i = standstill->positions->count; i-- > 0;) {
        if (!set_of(standstill, i) || rank_of(standstill, i) < 0 ||
            standstill->positions->items[i].inside_ns < STANDSTILL_MIN_NS)
            continue;

        uint64_t *score = &scores[standstill->set_of[i]];
        *score += standstill->outlooks[i] == OUTLOOK_DEADLOCKED ? UINT32_MAX : 1;
        if (*score >= best) {
            best = *score;
            first = i;
        }
    }
    free(scores);
    return first;
}

static void append(char **text, char *more)
{
    char *longer = text_format("%s%s", *text, more);

    free(*text);
    free(more);
    *text = longer;
}

/* Adds each rank that the one before waits for. */
static void follow(const struct standstill *standstill, size_t index,
                   struct standstill_story *story)
{
    uint32_t seen[LINKS_MAX];

    for (size_t link = 0; link < LINKS_MAX; link++) {
        int32_t next = choose_next(standstill, index, story->is_deadlock);
        bool is_alone = set_of(standstill, index)->ranks.count == 1;
        size_t waiter = index;

        seen[link] = standstill->set_of[index];
        story->rank = link == 0 ? next : story->rank;
        index = find_position(standstill, next);
        for (size_t earlier = 0; index != SIZE_MAX && earlier <= link; earlier++) {
            if (seen[earlier] == standstill->set_of[index])
                return;
        }

        bool waits = index != SIZE_MAX && set_of(standstill, index);
        char *what = waits ? spell_wait(standstill, index)
                           : spell_whereabouts(standstill, next, index, waiter);
        append(&story->text, is_alone ? text_copy(", which ") : text_format("; rank %d ", next));
        append(&story->text, text_format("%s%s", waits ? "waits " : "", what));
        free(what);
        if (!waits)
            return;
    }
    append(&story->text, text_copy(", and so on"));
}

struct standstill_story standstill_tell(const struct profile *profile,
                                        const position_list *positions)
{
    struct standstill_story story = {.rank = -1};
    struct standstill standstill;
    rank_list group = {0};

    standstill_init(&standstill, profile, positions);

    size_t first = choose_first(&standstill);
    if (first != SIZE_MAX) {
        for (size_t i = 0; i < positions->count; i++) {
            if (standstill.set_of[i] == standstill.set_of[first])
                rank_text_add(&group, rank_of(&standstill, i));
        }

        char *who = spell_ranks(&group);
        char *wait = spell_wait(&standstill, first);
        story.is_deadlock = standstill.outlooks[first] == OUTLOOK_DEADLOCKED;
        story.waited_ns = positions->items[first].inside_ns;
        story.text = text_format("%s%s %s %s %s %s", story.is_deadlock ? "Deadlock: r" : "R",
                                 who + 1, text_after(who, "ranks") ? "have" : "has",
                                 positions->items[first].is_polling ? "polled" : "waited",
                                 words_time(story.waited_ns).text, wait);
        follow(&standstill, first, &story);
        append(&story.text, text_copy("."));
        free(who);
        free(wait);
    }
    standstill_finish(&standstill);
    return story;
}
