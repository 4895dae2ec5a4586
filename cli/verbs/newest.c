/* Looks for the recording that was written to last. */
#include "cli/verbs/newest.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "shared/store/frame.h"
#include "shared/util/text.h"

/* Returns when a recording's files were last written, or 0 if it has none. */
static uint64_t last_written_ns(const char *recording)
{
    DIR *folder = opendir(recording);
    uint64_t latest_ns = 0;
    struct stat status;

    if (!folder)
        return 0;
    for (struct dirent *entry; (entry = readdir(folder));) {
        if (!text_ends_with(entry->d_name, STORE_FILE_SUFFIX) ||
            fstatat(dirfd(folder), entry->d_name, &status, 0) < 0)
            continue;

        uint64_t written_ns =
            (uint64_t)status.st_mtim.tv_sec * NS_PER_S + (uint64_t)status.st_mtim.tv_nsec;
        latest_ns = MAX(latest_ns, MAX(written_ns, 1));
    }
    closedir(folder);
    return latest_ns;
}

char *newest_find(void)
{
    DIR *folder = opendir(".");
    char *newest = NULL;
    uint64_t newest_ns = 0;

    if (!folder)
        return NULL;
    for (struct dirent *entry; (entry = readdir(folder));) {
        const char *name = entry->d_name;
        uint64_t written_ns = text_ends_with(name, STORE_FOLDER_SUFFIX) ? last_written_ns(name) : 0;

        if (written_ns > newest_ns ||
            (newest && written_ns == newest_ns && strverscmp(name, newest) > 0)) {
            free(newest);
            newest = text_copy(name);
            newest_ns = written_ns;
        }
    }
    closedir(folder);
    return newest;
}

char *newest_unless_given(const char *given, struct error *error)
{
    char *recording = given ? text_copy(given) : newest_find();

    if (!recording)
        error_set(error, ENOENT,
                  "there is no recording (*" STORE_FOLDER_SUFFIX
                  ") here; name one, or make one with `perfd-run -- COMMAND`");
    return recording;
}
