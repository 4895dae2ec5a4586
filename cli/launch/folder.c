/* Makes a folder ready for a job's recording. */
#include "cli/launch/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "cli/launch/launcher.h"
#include "shared/store/frame.h"
#include "shared/store/identity.h"
#include "shared/util/file.h"

/* How long a daemon on another node may take to write its first frame, clock skew included. */
#define FIRST_FRAME_PATIENCE_S 300

enum owner {
    OWNER_THIS_JOB,
    OWNER_OTHER_JOB,
    OWNER_UNKNOWN, /* The file is gone, or may be just starting. */
};

static void list_files(const char *folder, text_list *paths)
{
    DIR *listing = opendir(folder);

    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        if (text_ends_with(entry->d_name, STORE_FILE_SUFFIX))
            array_append(paths, text_format("%s/%s", folder, entry->d_name));
    }
    closedir(listing);
}

static enum owner owner_of_content(const uint8_t *bytes, size_t size, const char *key)
{
    struct store_identity identity;
    int result = store_identify(bytes, size, &identity);
    bool is_this_job = result == 0 && strcmp(identity.job_key, key) == 0;

    store_identity_finish(&identity);
    return result == -ENODATA ? OWNER_UNKNOWN : is_this_job ? OWNER_THIS_JOB : OWNER_OTHER_JOB;
}

static enum owner find_owner(const struct job *job, const char *path)
{
    struct stat status;
    size_t size;

    if (lstat(path, &status) < 0)
        return OWNER_UNKNOWN;
    if (!S_ISREG(status.st_mode))
        return OWNER_OTHER_JOB;

    char *content = file_read(path, FRAME_SIZE_MAX, &size);
    if (!content)
        return errno == ENOENT ? OWNER_UNKNOWN : OWNER_OTHER_JOB;

    enum owner owner = owner_of_content((const uint8_t *)content, size, job->key);
    bool may_be_starting =
        job->role != JOB_WHOLE && status.st_mtime + FIRST_FRAME_PATIENCE_S > time(NULL);
    free(content);
    return owner == OWNER_UNKNOWN && !may_be_starting ? OWNER_OTHER_JOB : owner;
}

/*
 * Since the file was judged, another node may have removed it and begun its own under that name.
 * Shared file systems cannot be trusted to lock, so the file is moved aside and judged again.
 */
static int remove_foreign_file(const struct job *job, const char *path, struct error *error)
{
    char *unique = launcher_new_key();
    char *aside = text_format("%s.%s", path, unique);
    int code = rename(path, aside) < 0 && errno != ENOENT ? errno : 0;

    if (find_owner(job, aside) != OWNER_OTHER_JOB || unlink(aside) < 0)
        rename(aside, path);
    free(aside);
    free(unique);
    if (code)
        return error_set(error, code, "cannot replace '%s': %s; choose another folder with -o",
                         path, strerror(code));
    return 0;
}

static int clear_other_jobs(const struct job *job, bool force, struct error *error)
{
    text_list paths = {0};
    int result = 0;

    list_files(job->folder, &paths);
    for (size_t i = 0; result == 0 && i < paths.count; i++) {
        enum owner owner = find_owner(job, paths.items[i]);

        /* Its node passed this check, which spares each of many nodes reading every file. */
        if (owner == OWNER_THIS_JOB && !force)
            break;
        if (owner == OWNER_OTHER_JOB && force)
            result = remove_foreign_file(job, paths.items[i], error);
        else if (owner == OWNER_OTHER_JOB)
            result = error_set(error, EEXIST,
                               "'%s' holds another job's recording; choose another folder with -o, "
                               "or replace it with --force",
                               job_folder_name(job));
    }
    text_list_finish(&paths);
    return result;
}

/* Returns 0 or a positive errno. */
static int check_writable(const char *folder)
{
    struct stat status;

    if (stat(folder, &status) < 0)
        return errno;
    if (!S_ISDIR(status.st_mode))
        return ENOTDIR;
    return faccessat(AT_FDCWD, folder, R_OK | W_OK | X_OK, AT_EACCESS) < 0 ? errno : 0;
}

int folder_prepare(const struct job *job, bool force, bool *created, struct error *error)
{
    *created = job->keeps_copy && mkdir(job->folder, 0777) == 0;
    if (!job->keeps_copy)
        return 0;

    int code = *created || errno == EEXIST ? check_writable(job->folder) : errno;
    if (code)
        return error_set(error, code, "cannot write to the output folder '%s': %s; %s with -o",
                         job_folder_name(job), strerror(code),
                         code == ENOENT ? "create its parent, or choose another"
                                        : "choose another");
    return *created ? 0 : clear_other_jobs(job, force, error);
}

void folder_discard(const struct job *job, bool created)
{
    text_list paths = {0};

    /* A whole job started with a folder that held no recording. Ranks cannot know that. */
    if (job->role == JOB_WHOLE && job->keeps_copy)
        list_files(job->folder, &paths);
    array_for_each(path, &paths) {
        if (created || find_owner(job, *path) == OWNER_THIS_JOB)
            unlink(*path);
    }
    text_list_finish(&paths);
    if (created)
        rmdir(job->folder);
}
