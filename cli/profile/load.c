/* Loads a recording: finds its files, and reads the totals of each. */
#include "cli/profile/load.h"

#include <dirent.h>
#include <errno.h>
#include <math.h>
#include <signal.h>
#include <string.h>

#include "cli/profile/clocks.h"
#include "cli/profile/gpu.h"
#include "cli/profile/link.h"
#include "cli/profile/measures.h"
#include "cli/profile/profile.h"
#include "cli/profile/roles.h"
#include "cli/profile/series.h"
#include "cli/profile/spells.h"
#include "cli/profile/timers.h"
#include "shared/util/kernel.h"
#include "shared/util/memory.h"
#include "shared/util/text.h"

/* A daemon writes every few seconds, but NFS may hide that for a minute. */
#define SILENCE_MAX_NS (90.0 * NS_PER_S)

struct reading {
    struct rows rows;
    struct text_pool *texts;
};

static int compare_paths(const void *left, const void *right)
{
    return strverscmp(*(char *const *)left, *(char *const *)right);
}

int load_list_files(const char *path, text_list *paths, struct error *error)
{
    DIR *folder = opendir(path);

    if (!folder && errno == ENOTDIR && text_ends_with(path, STORE_FILE_SUFFIX)) {
        array_append(paths, text_copy(path));
        return 0;
    }
    if (!folder)
        return error_set(error, errno,
                         "cannot open the recording %s: %s; name a folder that perfd-run wrote",
                         path, strerror(errno));

    const char *separator = text_ends_with(path, "/") ? "" : "/";
    for (struct dirent *entry; paths->count <= PROFILE_FILES_MAX && (entry = readdir(folder));) {
        if (text_ends_with(entry->d_name, STORE_FILE_SUFFIX))
            array_append(paths, text_format("%s%s%s", path, separator, entry->d_name));
    }
    closedir(folder);
    if (paths->count == 0)
        return error_set(error, ENOENT,
                         "%s is not a recording: it has no *" STORE_FILE_SUFFIX
                         " file; name a folder that perfd-run wrote",
                         path);
    if (paths->count > PROFILE_FILES_MAX)
        return error_set(error, EFBIG, "%s has more than %d files; move some to another folder",
                         path, PROFILE_FILES_MAX);
    array_sort(paths, compare_paths);
    return 0;
}

/* A daemon that was killed may stay a zombie for long where nothing reaps orphans. */
static bool process_is_zombie(uint32_t pid)
{
    return kernel_process_state((pid_t)pid) == 'Z';
}

static bool ran_on_this_boot(const Perfd__V1__Node *node)
{
    char *boot_id = kernel_boot_id();
    bool same = *boot_id && strcmp(node->boot_id, boot_id) == 0;

    free(boot_id);
    return same;
}

/* Of a daemon on another machine, only the age of its last totals tells. */
static bool daemon_lives(const struct file *file, const struct rows *rows)
{
    const Perfd__V1__Node *node = &file->node;

    if (!ran_on_this_boot(node))
        return fabs(clocks_silence_ns(file->path, rows)) <= SILENCE_MAX_NS;
    return node->daemon_pid > 0 && node->daemon_pid <= INT32_MAX &&
           (kill((pid_t)node->daemon_pid, 0) == 0 || errno == EPERM) &&
           !process_is_zombie(node->daemon_pid);
}

/* A file whose own description was lost still has its host in its name, HOST.N.pb.zst. */
static uint32_t find_host(struct loader *loader, const struct file *file)
{
    struct profile *profile = loader->profile;
    const char *host = file->node.host;

    if (!*host) {
        char *stem = text_copy(file->name);

        stem[subtract_capped(strlen(stem), strlen(STORE_FILE_SUFFIX))] = '\0';
        char *number = strrchr(stem, '.');
        if (number)
            *number = '\0';
        host = text_pool_keep(&profile->texts, stem);
        free(stem);
    }

    union map_value *index = map_put(&loader->hosts, (const void *)&host, sizeof(host));
    if (!index->number) {
        array_append(&profile->hosts, host);
        index->number = profile->hosts.count;
    }
    return (uint32_t)index->number - 1;
}

static void merge_frame(void *context, const struct store_frame *frame)
{
    struct reading *reading = context;

    rows_merge(&reading->rows, frame->message, reading->texts);
}

static void describe_file(struct file *file, const struct rows *rows)
{
    if (rows->nodes.count > 0) {
        file->node = rows->nodes.items[0];
    } else {
        array_for_each(process, &rows->processes) {
            if (!file->node.start_ns || process->start_ns < file->node.start_ns)
                file->node.start_ns = process->start_ns;
            file->node.now_ns = MAX(file->node.now_ns, MAX(process->start_ns, process->end_ns));
        }
    }
    clocks_link(file, rows);
    file->overflowed = rows->overflowed;
    if (rows->places.count == 0)
        file->state = FILE_EMPTY;
    else if (file->node.finished)
        file->state = FILE_FINISHED;
    else
        file->state = daemon_lives(file, rows) ? FILE_GROWING : FILE_ENDED_EARLY;
}

void loader_init(struct loader *loader)
{
    *loader = (struct loader){.profile = memory_new(1, sizeof(*loader->profile))};
    link_init(loader->profile);
}

struct file *loader_add(struct loader *loader, const char *path, struct rows *rows,
                        struct store_health health, const char *failure)
{
    struct profile *profile = loader->profile;
    struct file *file = array_push(&profile->files);

    file->path = text_copy(path);
    file->name = text_pool_keep(&profile->texts, basename(path));
    file->health = health;
    perfd__v1__node__init(&file->node);
    describe_file(file, rows);
    if (failure) {
        file->state = FILE_UNREADABLE;
        file->failure = text_pool_keep(&profile->texts, failure);
    }
    file->host = find_host(loader, file);
    profile->world_size = MAX(profile->world_size, MIN(file->node.world_size, INT32_MAX));
    link_file(profile, file, rows);
    series_link(profile, file, rows);
    gpu_link(profile, file, rows);
    spells_link(profile, file, rows);
    timers_link(profile, file, rows);
    return file;
}

static int load_file(struct loader *loader, const char *path, struct error *error)
{
    struct reading reading = {.texts = &loader->profile->texts};
    struct store_health health = {0};
    struct store_reader *reader = NULL;
    int result = store_reader_open(path, &reader, error);

    if (result == 0) {
        store_read_totals(reader, merge_frame, &reading);
        health = store_reader_health(reader);
        store_reader_close(reader);
    }
    loader_add(loader, path, &reading.rows, health, result < 0 ? error->text : NULL);
    rows_finish(&reading.rows);
    return result;
}

/* A file that cannot be opened is only missing, unless that goes for all of them. */
static int load_files(struct loader *loader, const text_list *paths, struct error *error)
{
    bool any_opened = false;
    int result = 0;

    for (size_t i = 0; i < paths->count && result != -EPROTONOSUPPORT; i++) {
        result = load_file(loader, paths->items[i], error);
        any_opened |= result == 0;
    }
    return any_opened && result != -EPROTONOSUPPORT ? 0 : result;
}

static int refuse_if_empty(const struct profile *profile, const char *path, struct error *error)
{
    array_for_each(file, &profile->files) {
        if (file->state != FILE_EMPTY && file->state != FILE_UNREADABLE)
            return 0;
    }
    return error_set(error, ENODATA,
                     "%s holds nothing that can be read: its files are empty, cut or damaged "
                     "before their first totals; copy or record it again",
                     path);
}

static const char *name_recording(struct profile *profile, const char *path)
{
    char *copy = text_copy(path);

    for (size_t length = strlen(copy); length > 1 && copy[length - 1] == '/'; length--)
        copy[length - 1] = '\0';

    const char *name = text_pool_keep(&profile->texts, basename(copy));
    free(copy);
    return name;
}

struct profile *loader_finish(struct loader *loader, const char *path)
{
    struct profile *profile = loader->profile;

    map_finish(&loader->hosts);
    profile->name = name_recording(profile, path);
    clocks_align(profile);
    measures_settle(profile);
    roles_assign(profile);
    return profile;
}

int profile_load(const char *path, struct profile **loaded, struct error *error)
{
    struct loader loader;
    text_list paths = {0};
    int result = load_list_files(path, &paths, error);

    loader_init(&loader);
    if (result == 0)
        result = load_files(&loader, &paths, error);
    if (result == 0)
        result = refuse_if_empty(loader.profile, path, error);
    text_list_finish(&paths);

    struct profile *profile = loader_finish(&loader, path);
    if (result < 0)
        profile_destroy(profile);
    else
        *loaded = profile;
    return result;
}
