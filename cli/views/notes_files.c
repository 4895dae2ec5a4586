/* Sentences about what a recording's files lack. */
#include "cli/profile/roles.h"
#include "cli/render/words.h"
#include "cli/views/notes.h"
#include "cli/views/rank_text.h"

#define FILES_NAMED_MAX 4
#define RANKS_WIDTH_MAX 60

static void note_damage(const struct file *file, text_list *notes)
{
    const struct store_health *health = &file->health;
    const char *effect = health->totals_damaged
                             ? "Some totals, names and parts of the timeline may be missing."
                             : "The totals are whole, but parts of the timeline may be missing.";

    if (health->lost_frames > 0)
        notes_add(notes, "%s is damaged: %s frame%s could not be read. %s", file->name,
                  words_count(health->lost_frames).text, words_plural(health->lost_frames), effect);
    else if (health->skipped_bytes > 0)
        notes_add(notes, "%s is damaged: %s could not be read. %s", file->name,
                  words_bytes(health->skipped_bytes).text, effect);
}

static void note_file(const struct file *file, text_list *notes)
{
    struct words end = words_time(file_time_ns(file, file->node.now_ns));

    note_damage(file, notes);
    if (file->state == FILE_UNREADABLE)
        notes_add(notes, "A file is missing: %s.", file->failure);
    else if (file->state == FILE_EMPTY)
        notes_add(notes, "%s is %s, so its processes are missing.", file->name,
                  file->health.size_bytes ? "cut or damaged before its first totals" : "empty");
    else if (file->state == FILE_ENDED_EARLY)
        notes_add(notes, "%s ended early, at %s: %s. What came later is missing.", file->name,
                  end.text,
                  file->health.cut ? "the file is cut short"
                                   : "its daemon was killed, or could not write");
    else if (file->state == FILE_FINISHED && file->health.cut)
        notes_add(notes, "%s is cut short, so some of its last totals may be missing.", file->name);
    if (file->overflowed)
        notes_add(notes, "%s has more than %zu rows of one kind, and the rest are missing.",
                  file->name, ROWS_MAX);
}

void notes_on_damage(const struct profile *profile, text_list *notes)
{
    const char *job_key = "";
    bool mixed = false;
    size_t troubled = 0;

    array_for_each(file, &profile->files) {
        text_list unsaid = {0};
        text_list *list = troubled < FILES_NAMED_MAX ? notes : &unsaid;
        size_t before = list->count;

        note_file(file, list);
        troubled += list->count > before;
        text_list_finish(&unsaid);
        if (*file->node.job_key) {
            mixed |= *job_key && job_key != file->node.job_key;
            job_key = file->node.job_key;
        }
    }
    if (troubled > FILES_NAMED_MAX)
        notes_add(notes, "In all, %zu of %zu files are damaged or ended early.", troubled,
                  profile->files.count);
    if (mixed)
        notes_add(notes, "The files come from different jobs; keep each job in its own folder.");
    if (profile->texts.overflowed)
        notes_add(notes, "The names take more than %s, and the rest are missing.",
                  words_bytes(TEXT_POOL_BYTES_MAX).text);
}

/* With no rank at all, only the launcher shows that there were any. */
static void note_lone_launcher(const struct profile *profile, text_list *notes)
{
    const struct process *launcher = profile->ranks.count ? NULL : roles_find_launcher(profile);

    if (!launcher || profile->world_size || profile_is_growing(profile))
        return;

    char *program = process_program(launcher);
    notes_add(notes, "All ranks are missing: %s was recorded, but no rank that it started.",
              program);
    free(program);
}

void notes_on_missing_ranks(const struct profile *profile, text_list *notes)
{
    int64_t world_size = profile->world_size;
    rank_list missing = {0};
    int64_t next = 0;
    uint64_t count = 0;

    for (size_t i = 0; i <= profile->ranks.count && next < world_size; i++) {
        int64_t present = i < profile->ranks.count ? profile->ranks.items[i].number : world_size;

        present = MIN(present, world_size);
        if (present > next)
            *array_push(&missing) = (struct rank_range){(int32_t)next, (int32_t)(present - 1)};
        count += (uint64_t)(present - next);
        next = present + 1;
    }
    if (count > 0) {
        char *all = rank_text_spell(&missing);
        char *ranks = words_clip(all, RANKS_WIDTH_MAX);

        notes_add(notes, "Rank%s %s of %u %s missing: a node's file is absent, or %s.",
                  words_plural(count), ranks, profile->world_size, count == 1 ? "is" : "are",
                  profile->files.items[0].node.attached_ns ? "perfd attached only to some"
                                                           : "not every rank ran under perfd-run");
        free(ranks);
        free(all);
    }
    array_finish(&missing);
    note_lone_launcher(profile, notes);
}

void notes_on_unfinished(const struct profile *profile, text_list *notes)
{
    if (profile_is_growing(profile))
        notes_add(notes, "The recording is still being written; this is its first %s.",
                  words_time(profile->wall_ns).text);
    notes_on_missing_ranks(profile, notes);
}
