/* Whole reads and writes, and letting go of descriptors. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/*
 * Returns a file's content, allocated and with a null byte added, or null with errno set. It stops
 * after `size_max` bytes. It does not ask for the size, so it works under /proc. `size` may be
 * null.
 */
char *file_read(const char *path, size_t size_max, size_t *size);

/* Writes all the data, or returns a negative errno. */
int file_write(int fd, const void *data, size_t size);
int file_write_at(int fd, const void *data, size_t size, off_t offset);

/* Gives a file new content in one step, on disk, and for its owner alone. */
int file_replace_private(const char *path, const void *data, size_t size);

/* Removes a folder and all that is in it, as far as it can. It follows no link. */
void file_remove_tree(const char *path);

/* Does this new descriptor leave so few that it must not be kept? Brief uses need the last ones. */
bool file_is_among_last(int fd);

/* Closes every descriptor but `kept`, and opens the first three on /dev/null. */
void file_close_others(int kept);
