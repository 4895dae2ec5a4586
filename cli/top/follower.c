/* Follows the files of a growing recording. */
#include "cli/top/follower.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "cli/profile/clocks.h"
#include "cli/profile/link.h"
#include "cli/profile/load.h"
#include "shared/segment/clock.h"
#include "shared/util/memory.h"

struct followed {
    char *path;
    struct store_cursor cursor;
    struct recent recent;
    char *failure;       /* Why the last look failed, or null. */
    uint64_t looked_ns;  /* On this machine's clock. */
    uint64_t silence_ns; /* At that time. */
};

typedef ARRAY(struct followed *) followed_list;

struct follower {
    char *recording;
    uint64_t window_ns;
    struct text_pool texts;
    followed_list files;
    size_t next_file; /* Of a look that is under way. */
    bool has_looked;
    const char *trouble;
};

struct follower *follower_create(const char *recording, uint64_t window_ns)
{
    struct follower *follower = memory_new(1, sizeof(*follower));

    follower->recording = text_copy(recording);
    follower->window_ns = window_ns;
    return follower;
}

static void drop_file(struct followed *file)
{
    recent_finish(&file->recent);
    free(file->failure);
    free(file->path);
    free(file);
}

void follower_destroy(struct follower *follower)
{
    array_for_each(file, &follower->files)
        drop_file(*file);
    array_finish(&follower->files);
    text_pool_finish(&follower->texts);
    free(follower->recording);
    free(follower);
}

/* Both lists are in the same order. */
static void adopt_listing(struct follower *follower, const text_list *paths)
{
    followed_list old = follower->files;
    size_t next = 0;

    follower->files = (followed_list){0};
    array_for_each(path, paths) {
        while (next < old.count && strverscmp(old.items[next]->path, *path) < 0)
            drop_file(old.items[next++]);
        if (next < old.count && strcmp(old.items[next]->path, *path) == 0) {
            array_append(&follower->files, old.items[next++]);
            continue;
        }

        struct followed *file = memory_new(1, sizeof(*file));
        file->path = text_copy(*path);
        recent_init(&file->recent, &follower->texts, follower->window_ns);
        array_append(&follower->files, file);
    }
    while (next < old.count)
        drop_file(old.items[next++]);
    array_finish(&old);
}

/* A job makes its folder before its first daemon makes a file. */
static bool awaits_files(const char *recording)
{
    char *folder = realpath(recording, NULL);
    bool awaits = folder && text_ends_with(folder, STORE_FOLDER_SUFFIX);

    free(folder);
    return awaits;
}

static int list_files(struct follower *follower, struct error *error)
{
    text_list paths = {0};
    int result = load_list_files(follower->recording, &paths, error);

    follower->trouble = NULL;
    if (result == 0)
        adopt_listing(follower, &paths);
    else if (follower->files.count > 0)
        follower->trouble = text_pool_keep(&follower->texts, error->text);
    text_list_finish(&paths);
    if (follower->has_looked || (result == -ENOENT && awaits_files(follower->recording)))
        result = 0;
    follower->has_looked = true;
    return result;
}

static const Perfd__V1__Node *node_of(const struct followed *file)
{
    return file->recent.rows.nodes.count ? file->recent.rows.nodes.items : NULL;
}

/* Wall clocks may disagree, so they only tell the age of a file that has not been seen to grow. */
static void note_silence(struct followed *file, uint64_t earlier_offset)
{
    const Perfd__V1__Node *node = node_of(file);
    uint64_t now_ns = clock_now_ns();

    if (file->cursor.offset == earlier_offset)
        file->silence_ns = add_capped(file->silence_ns, now_ns - file->looked_ns);
    else if (earlier_offset == 0 && node && file->recent.rows.clocks.count)
        file->silence_ns =
            scale_capped(1, MAX(clocks_silence_ns(file->path, &file->recent.rows), 0));
    else
        file->silence_ns = 0;
    file->looked_ns = now_ns;
}

static int read_file(struct follower *follower, struct followed *file, struct error *error)
{
    uint64_t offset = file->cursor.offset;
    int result = store_follow(file->path, &file->cursor, follower->window_ns, recent_visit,
                              &file->recent, error);

    if (result == -ESTALE) {
        recent_finish(&file->recent);
        recent_init(&file->recent, &follower->texts, follower->window_ns);
        file->cursor = (struct store_cursor){0};
        offset = file->silence_ns = 0;
        result = store_follow(file->path, &file->cursor, follower->window_ns, recent_visit,
                              &file->recent, error);
    }
    free(file->failure);
    file->failure = result < 0 && !follower->trouble ? text_copy(error->text) : NULL;
    if (file->cursor.offset)
        note_silence(file, offset);
    return result;
}

int follower_look(struct follower *follower, uint64_t deadline_ns, struct error *error)
{
    int result = follower->next_file == 0 ? list_files(follower, error) : 0;

    if (result < 0)
        return result;
    while (follower->next_file < follower->files.count) {
        result = read_file(follower, follower->files.items[follower->next_file++], error);
        if (result == -EPROTONOSUPPORT)
            return result;
        if (follower->next_file < follower->files.count && clock_now_ns() >= deadline_ns)
            return 1;
    }
    follower->next_file = 0;
    return 0;
}

static bool is_finished(const struct followed *file)
{
    return node_of(file) && node_of(file)->finished;
}

static bool is_quiet(const struct followed *file)
{
    return node_of(file) && !is_finished(file) && file->silence_ns >= FOLLOWER_QUIET_NS;
}

static bool is_live(const struct followed *file)
{
    return node_of(file) && !is_finished(file) && !is_quiet(file);
}

static void add_file(struct loader *loader, const struct followed *followed, enum reach reach,
                     struct moment *moment)
{
    struct profile *profile = loader->profile;
    struct rows slice;

    recent_slice(&followed->recent, reach, &slice);

    struct file *file =
        loader_add(loader, followed->path, &slice, followed->cursor.health, followed->failure);
    rows_finish(&slice);
    /* A slice has no keys, and silence is a better judge of a daemon than one look at its pid. */
    if (node_of(followed) && !followed->failure)
        file->state = is_finished(followed) ? FILE_FINISHED : FILE_GROWING;
    map_for_each(entry, &followed->recent.mpi_threads) {
        uint32_t id;

        memcpy(&id, map_entry_key(entry), sizeof(id));

        uint32_t thread = link_thread(profile, file, id);
        profile->processes.items[profile->threads.items[thread].process].uses_mpi = true;
    }
    *array_push(&moment->files) = (struct file_view){
        {recent_start_ns(&followed->recent, reach), followed->recent.totals_ns},
        is_quiet(followed) ? followed->silence_ns : 0,
    };
}

void follower_take_moment(const struct follower *follower, enum period period,
                          struct moment *moment)
{
    struct loader loader;
    bool any_live = false;

    *moment = (struct moment){.has_ended = follower->files.count > 0, .trouble = follower->trouble};
    array_for_each(file, &follower->files) {
        any_live |= is_live(*file);
        moment->has_ended &= is_finished(*file);
        moment->has_totals |= (*file)->recent.rows.processes.count > 0;
    }
    moment->is_whole_run =
        period == PERIOD_WHOLE_RUN || (period == PERIOD_FITTING && moment->has_ended);

    loader_init(&loader);
    array_for_each(file, &follower->files) {
        /* The last seconds of a node that has stopped are not those of the others. */
        enum reach reach = is_live(*file) || !any_live ? REACH_WINDOW : REACH_NOTHING;

        add_file(&loader, *file, moment->is_whole_run ? REACH_WHOLE_RUN : reach, moment);
    }
    moment->profile = loader_finish(&loader, follower->recording);
    for (size_t i = 0; i < moment->files.count; i++) {
        const struct file *file = &moment->profile->files.items[i];
        struct span *span = &moment->files.items[i].span;

        *span = (struct span){file_time_ns(file, span->start_ns), file_time_ns(file, span->end_ns)};
        moment->covered_ns = MAX(moment->covered_ns, span_length_ns(*span));
    }
    moment->fills_window =
        moment->covered_ns >= scale_capped(follower->window_ns, RECENT_WINDOW_SHARE_MIN);
}

void moment_finish(struct moment *moment)
{
    profile_destroy(moment->profile);
    array_finish(&moment->files);
    *moment = (struct moment){0};
}
