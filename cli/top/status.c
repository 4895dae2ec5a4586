/* The sentences at the top of the screen. */
#include "cli/top/status.h"

#include <inttypes.h>
#include <stdio.h>

#include "cli/render/words.h"
#include "cli/views/notes.h"
#include "cli/views/standstill_text.h"

#define HOST_WIDTH 24
/* Less of this is not worth a sentence. */
#define CORE_WAIT_MIN 0.1
/* Nodes are seen at moments that lie seconds apart, so shorter waits prove nothing. */
#define STANDSTILL_ALERT_NS (3 * NS_PER_S)

static struct words spell_clock(uint64_t time_ns)
{
    uint64_t seconds = time_ns / NS_PER_S;
    struct words words;

    snprintf(words.text, sizeof(words.text), "%" PRIu64 ":%02u:%02u", seconds / 3600,
             (unsigned)(seconds / 60 % 60), (unsigned)(seconds % 60));
    return words;
}

char *status_headline(const struct board *board)
{
    const struct moment *moment = &board->moment;
    const struct profile *profile = moment->profile;
    size_t count = table_row_count(&board->panes[PANE_TASKS].source);
    const char *plural = count == 1 ? "" : profile->ranks.count ? "s" : "es";

    if (!moment->has_totals)
        return text_copy(moment->has_ended ? "no process was recorded"
                                           : "waiting for the first totals");

    char *where = profile->hosts.count == 1 ? words_clip(profile->hosts.items[0], HOST_WIDTH)
                                            : text_format("%zu hosts", profile->hosts.count);
    char *text = text_format("%s %s%s on %s at %s, %s%s%s", words_count(count).text,
                             profile->ranks.count ? "rank" : "process", plural, where,
                             spell_clock(profile->wall_ns).text,
                             moment->is_whole_run ? "whole run" : "last ",
                             moment->is_whole_run ? "" : words_time(moment->covered_ns).text,
                             board->is_frozen ? ", frozen" : "");
    free(where);
    return text;
}

struct extremes {
    size_t count;
    size_t lowest; /* A row, like the next. */
    size_t highest;
};

static struct extremes find_extremes(const struct table *table, const char *column)
{
    struct extremes found = {0};

    for (size_t row = 0; row < table_row_count(table); row++) {
        struct cell cell = table_get(table, row, column);

        if (!cell.known)
            continue;
        if (!found.count || cell.number < table_get(table, found.lowest, column).number)
            found.lowest = row;
        if (!found.count || cell.number > table_get(table, found.highest, column).number)
            found.highest = row;
        found.count++;
    }
    return found;
}

static struct words spell_value(const struct table *table, size_t row, const char *column)
{
    struct cell cell = table_get(table, row, column);
    struct words words;

    snprintf(words.text, sizeof(words.text), "%s%.0f%% (rank %d)", cell.estimated ? "~" : "",
             100 * cell.number, (int)table_get(table, row, "rank").integer);
    return words;
}

static char *spell_spread(const struct table *ranks)
{
    struct extremes mpi = find_extremes(ranks, "mpi");
    struct extremes wait = find_extremes(ranks, "core_wait");
    const char *column = mpi.count > 1 ? "mpi" : "cpu";
    struct extremes range = find_extremes(ranks, column);
    bool waits = wait.count && table_get(ranks, wait.highest, "core_wait").number >= CORE_WAIT_MIN;

    if (range.count < 2)
        return NULL;
    return text_format("%s: %s to %s%s%s", column, spell_value(ranks, range.lowest, column).text,
                       spell_value(ranks, range.highest, column).text,
                       waits ? "; core_wait: up to " : "",
                       waits ? spell_value(ranks, wait.highest, "core_wait").text : "");
}

char *status_subject(const struct board *board)
{
    const struct table *tasks = &board->panes[PANE_TASKS].source;
    bool has_ranks = board->moment.profile->ranks.count > 0;

    if (!board->is_open)
        return has_ranks ? spell_spread(tasks) : NULL;

    long found = board_find_opened(board);
    if (found < 0)
        return text_copy(has_ranks ? "That rank is not in the recording."
                                   : "That process has ended.");

    size_t row = (size_t)found;
    struct words who = {"Process"};
    if (has_ranks)
        snprintf(who.text, sizeof(who.text), "Rank %d", (int)table_get(tasks, row, "rank").integer);
    return text_format("%s: %s, pid %" PRId64 " on %s", who.text,
                       table_get(tasks, row, "program").text, table_get(tasks, row, "pid").integer,
                       table_get(tasks, row, "host").text);
}

static void note_quiet_nodes(const struct moment *moment, text_list *alerts)
{
    const struct profile *profile = moment->profile;
    size_t count = 0;
    size_t longest = 0;

    for (size_t i = 0; i < moment->files.count; i++) {
        count += moment->files.items[i].silence_ns > 0;
        if (moment->files.items[i].silence_ns > moment->files.items[longest].silence_ns)
            longest = i;
    }
    if (count == 0)
        return;

    char *host = words_clip(profile->hosts.items[profile->files.items[longest].host], HOST_WIDTH);
    struct words silence = spell_clock(moment->files.items[longest].silence_ns);
    if (count == 1)
        notes_add(alerts, "%s has been quiet for %s: its daemon is stopped, dead or cut off.", host,
                  silence.text);
    else
        notes_add(alerts, "%zu nodes are quiet, %s for %s: daemons stopped, dead or cut off.",
                  count, host, silence.text);
    free(host);
}

static void note_standstill(const struct moment *moment, text_list *alerts)
{
    array_for_each(file, &moment->files) {
        if (file->silence_ns)
            return;
    }

    struct standstill_story story = standstill_tell(moment->profile, &moment->profile->positions);
    if (story.text && story.waited_ns >= STANDSTILL_ALERT_NS)
        notes_add(alerts, "%s", story.text);
    free(story.text);
}

static void note_end(const struct profile *profile, text_list *alerts)
{
    bool detached = false;
    text_list failures = {0};

    array_for_each(process, &profile->processes)
        detached |= process->row.state == PERFD__V1__PROCESS__STATE__DETACHED;
    notes_on_failure(profile, &failures);
    notes_add(alerts, "%s%s%s",
              detached ? "The recording has ended: perfd has detached." : "The job has ended.",
              failures.count ? " " : "", failures.count ? failures.items[0] : "");
    text_list_finish(&failures);
}

static void note_files(const struct profile *profile, text_list *alerts)
{
    const struct file *unreadable = NULL;
    const struct file *damaged = NULL;

    array_for_each(file, &profile->files) {
        unreadable = file->failure ? file : unreadable;
        damaged = file->health.totals_damaged ? file : damaged;
    }
    if (unreadable)
        notes_add(alerts, "A file is missing: %s.", unreadable->failure);
    if (damaged)
        notes_add(alerts, "%s is damaged, so some totals and names may be missing.", damaged->name);
}

void status_alerts(const struct board *board, text_list *alerts)
{
    const struct moment *moment = &board->moment;
    const struct profile *profile = moment->profile;

    if (board->notice)
        notes_add(alerts, "%s", board->notice);
    if (moment->trouble)
        notes_add(alerts, "The recording is gone: %s.", moment->trouble);
    if (moment->has_ended)
        note_end(profile, alerts);
    else
        note_standstill(moment, alerts);
    note_quiet_nodes(moment, alerts);
    note_files(profile, alerts);
    if (profile->ranks.count > 0 && profile->ranks.count < profile->world_size)
        notes_add(alerts, "Only %zu of the job's %u ranks are in the recording.",
                  profile->ranks.count, profile->world_size);
}
