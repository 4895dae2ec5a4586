/* Keeps CUPTI's first buffers as files. */
#include "agent/cuda/keep.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/module.h"

#define FOLDER_VARIABLE "PERFD_CUDA_KEEP"
#define FILES_MAX 64

static char *folder;

void keep_start(void)
{
    const char *value = getenv(FOLDER_VARIABLE);

    if (value && *value)
        folder = strdup(value);
}

void keep_buffer(const struct pool_buffer *buffer)
{
    static unsigned count;
    char path[PATH_MAX];

    if (!folder || count == FILES_MAX)
        return;
    snprintf(path, sizeof(path), "%s/cupti-%u-%d-%02u.bin", folder, cupti.library.version, getpid(),
             count++);

    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0 || write(fd, buffer->records, buffer->bytes) != (ssize_t)buffer->bytes)
        perfd_module_note("cuda", "CUPTI's buffers could not be kept; " FOLDER_VARIABLE
                                  " must name a folder that the job can write to");
    if (fd >= 0)
        close(fd);
}
