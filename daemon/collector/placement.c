/* A folder belongs to the job that its files name, and a file to whoever has its first frame. */
#include "daemon/collector/placement.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/collector/names.h"
#include "shared/store/frame.h"
#include "shared/store/identity.h"
#include "shared/util/memory.h"
#include "shared/util/text.h"

#define NAMESAKES_MAX 10000
#define FILE_FLAGS (O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)

struct search {
    int root_fd;
    const uint8_t *frame;
    size_t size;
    struct store_identity identity;
    uint8_t *start; /* Room for another file's first frame. */
    bool has_found_job;
};

static ssize_t read_start(const struct search *search, int fd, size_t size)
{
    struct stat status;

    if (fstat(fd, &status) < 0 || !S_ISREG(status.st_mode))
        return -1;
    return pread(fd, search->start, size, 0);
}

/* Returns 1 for this job's, 0 for one that a crash has left unfinished, and -EEXIST for others. */
static int judge_file(struct search *search, int folder_fd, const char *name)
{
    struct store_identity other = {0};
    int fd = openat(folder_fd, name, O_RDONLY | FILE_FLAGS);

    if (fd < 0)
        return errno == ELOOP || errno == EACCES ? -EEXIST : -errno;

    ssize_t size = read_start(search, fd, FRAME_SIZE_MAX);
    int result = size < 0 ? -EBADMSG : store_identify(search->start, (size_t)size, &other);
    bool is_ours = result == 0 && strcmp(other.job_key, search->identity.job_key) == 0;

    store_identity_finish(&other);
    close(fd);
    return is_ours ? 1 : result == -ENODATA ? 0 : -EEXIST;
}

static int judge_folder(struct search *search, int folder_fd)
{
    int copy = openat(folder_fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *listing = copy < 0 ? NULL : fdopendir(copy);
    int verdict = 0;

    if (!listing)
        return -errno;
    for (const struct dirent *entry; verdict == 0 && (entry = readdir(listing));) {
        if (text_ends_with(entry->d_name, STORE_FILE_SUFFIX))
            verdict = judge_file(search, folder_fd, entry->d_name);
    }
    closedir(listing);
    search->has_found_job = verdict > 0;
    return MIN(verdict, 0);
}

/* These two return a descriptor, or -EEXIST if the name is another's. */
static int open_folder(struct search *search, const char *name)
{
    if (mkdirat(search->root_fd, name, 0777) < 0 && errno != EEXIST)
        return -errno;

    int fd = openat(search->root_fd, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        return errno == ENOTDIR || errno == ELOOP || errno == EACCES ? -EEXIST : -errno;

    int result = judge_folder(search, fd);
    if (result < 0)
        close(fd);
    return result < 0 ? result : fd;
}

static int open_file(const struct search *search, int folder_fd, const char *name)
{
    int fd = openat(folder_fd, name, O_RDWR | O_CREAT | FILE_FLAGS, 0666);

    if (fd < 0)
        return errno == ELOOP || errno == EISDIR ? -EEXIST : -errno;

    ssize_t size = read_start(search, fd, search->size);
    int result = size < 0 || memcmp(search->start, search->frame, (size_t)size) != 0 ? -EEXIST : 0;
    if (result == 0 && (size_t)size < search->size) {
        size = pwrite(fd, search->frame, search->size, 0);
        result = size < 0 ? -errno : (size_t)size < search->size ? -ENOSPC : 0;
        if (result < 0)
            unlinkat(folder_fd, name, 0);
    }
    if (result < 0)
        close(fd);
    return result < 0 ? result : fd;
}

static int find_file(const struct search *search, int folder_fd)
{
    char *host = names_of_host(search->identity.host);
    int fd = -EEXIST;

    for (unsigned number = 0; fd == -EEXIST && number < NAMESAKES_MAX; number++) {
        char *name = text_format("%s.%u" STORE_FILE_SUFFIX, host, number);

        fd = open_file(search, folder_fd, name);
        free(name);
    }
    free(host);
    return fd;
}

static int place(struct search *search, const char *name, struct placement *placement)
{
    int stem = (int)(strlen(name) - strlen(STORE_FOLDER_SUFFIX));

    placement->folder_fd = -EEXIST;
    for (unsigned number = 1; placement->folder_fd == -EEXIST && number < NAMESAKES_MAX; number++) {
        free(placement->folder);
        placement->folder = number == 1
                                ? text_copy(name)
                                : text_format("%.*s.%u" STORE_FOLDER_SUFFIX, stem, name, number);
        placement->folder_fd = open_folder(search, placement->folder);
    }
    if (placement->folder_fd < 0)
        return placement->folder_fd;
    placement->is_new_recording = !search->has_found_job;
    placement->fd = find_file(search, placement->folder_fd);
    if (placement->fd >= 0)
        return 0;
    close(placement->folder_fd);
    /* That fails unless it is empty. */
    unlinkat(search->root_fd, placement->folder, AT_REMOVEDIR);
    return placement->fd;
}

int placement_find(int root_fd, const char *name, const uint8_t *first_frame, size_t size,
                   struct placement *placement, struct error *error)
{
    struct search search = {root_fd, first_frame, size, .start = NULL};
    struct frame_header header;

    *placement = (struct placement){0};
    if (!names_is_recording(name))
        return error_set(error, EINVAL,
                         "'%.200s' is no plain name that ends in " STORE_FOLDER_SUFFIX, name);
    if (frame_check(first_frame, size, &header, error) < 0)
        return -EINVAL;
    if (store_identify(first_frame, size, &search.identity) < 0)
        return error_set(error, EINVAL, "the first frame does not say whose it is");
    search.start = memory_resize(NULL, FRAME_SIZE_MAX, 1);

    int result = place(&search, name, placement);
    free(search.start);
    store_identity_finish(&search.identity);
    if (result == 0)
        return 0;
    free(placement->folder);
    return error_set(error, EIO, "cannot store %s: %s", name, strerror(-result));
}
