/* Whole reads and writes, and letting go of descriptors. */
#include "shared/util/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "shared/util/macros.h"
#include "shared/util/memory.h"
#include "shared/util/text.h"

#define OPEN_FOLDERS_MAX 4
#define DESCRIPTORS_KEPT_FREE 8

char *file_read(const char *path, size_t size_max, size_t *size)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return NULL;

    size_t capacity = MIN(size_max, 4 * KIB);
    size_t used = 0;
    char *content = memory_resize(NULL, capacity + 1, 1);
    ssize_t count = 0;
    while (used < size_max &&
           (count = TEMP_FAILURE_RETRY(read(fd, content + used, capacity - used))) > 0) {
        used += (size_t)count;
        if (used == capacity) {
            capacity = MIN(size_max, 2 * capacity);
            content = memory_resize(content, capacity + 1, 1);
        }
    }

    int code = errno;
    close(fd);
    if (count < 0) {
        free(content);
        errno = code;
        return NULL;
    }
    content[used] = '\0';
    if (size)
        *size = used;
    return content;
}

int file_write(int fd, const void *data, size_t size)
{
    for (const char *bytes = data; size > 0;) {
        ssize_t count = TEMP_FAILURE_RETRY(write(fd, bytes, size));

        if (count < 0)
            return -errno;
        bytes += count;
        size -= (size_t)count;
    }
    return 0;
}

int file_write_at(int fd, const void *data, size_t size, off_t offset)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = TEMP_FAILURE_RETRY(
            pwrite(fd, (const char *)data + done, size - done, offset + (off_t)done));

        if (count <= 0)
            return count < 0 ? -errno : -EIO;
        done += (size_t)count;
    }
    return 0;
}

int file_replace_private(const char *path, const void *data, size_t size)
{
    char *draft = text_format("%s.XXXXXX", path);
    int fd = mkostemp(draft, O_CLOEXEC);
    int result = fd < 0 ? -errno : file_write(fd, data, size);

    if (result == 0 && (fsync(fd) < 0 || rename(draft, path) < 0))
        result = -errno;
    if (fd >= 0)
        close(fd);
    if (fd >= 0 && result < 0)
        unlink(draft);
    free(draft);
    return result;
}

static int remove_entry(const char *path, const struct stat *status UNUSED, int kind UNUSED,
                        struct FTW *place UNUSED)
{
    remove(path);
    return 0;
}

void file_remove_tree(const char *path)
{
    nftw(path, remove_entry, OPEN_FOLDERS_MAX, FTW_DEPTH | FTW_PHYS);
}

bool file_is_among_last(int fd)
{
    return fd >= 0 && fd >= getdtablesize() - DESCRIPTORS_KEPT_FREE;
}

static void close_above_standard(int kept)
{
    DIR *listing = opendir("/proc/self/fd");

    if (!listing) {
        for (int fd = getdtablesize() - 1; fd > STDERR_FILENO; fd--) {
            if (fd != kept)
                close(fd);
        }
        return;
    }
    for (const struct dirent *entry; (entry = readdir(listing));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);

        if (fd > STDERR_FILENO && fd != kept && fd != dirfd(listing))
            close(fd);
    }
    closedir(listing);
}

void file_close_others(int kept)
{
    close_above_standard(kept);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        close(fd);
        /* It takes the lowest free number, which is the one just closed. */
        open("/dev/null", O_RDWR);
    }
}
