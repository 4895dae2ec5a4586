/* The sink that appends to a file, and outlasts a full disk and a deleted folder. */
#include "daemon/sinks/file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "shared/util/file.h"
#include "shared/util/memory.h"
#include "shared/util/text.h"

#define RESERVE_BYTES_MIN (256 * KIB)
#define RESERVED_CHECKPOINTS 4

struct file_sink {
    struct sink sink;
    char *folder;
    char *host;
    char *path; /* Of the file, once there is one. */
    int fd;
    off_t size;
    off_t allocated; /* Up to here the disk has promised room; 0 if it makes no promises. */
    off_t checkpoint_bytes;
};

static int create_file(struct file_sink *file)
{
    int fd = -EEXIST;

    for (unsigned number = 0; fd == -EEXIST; number++) {
        char *path = text_format("%s/%s.%u" STORE_FILE_SUFFIX, file->folder, file->host, number);

        fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        fd = fd < 0 ? -errno : fd;
        free(fd < 0 ? path : file->path);
        file->path = fd < 0 ? file->path : path;
    }
    return fd;
}

static void adopt(struct file_sink *file, int fd)
{
    bool promised = fallocate(fd, FALLOC_FL_KEEP_SIZE, file->size, RESERVE_BYTES_MIN) == 0;

    file->fd = fd;
    file->allocated = promised ? file->size + (off_t)RESERVE_BYTES_MIN : 0;
}

/* A deleted file lives on while it is open, so nothing is lost yet. */
static void restore_if_deleted(struct file_sink *file, struct error *trouble)
{
    struct stat status;

    if (fstat(file->fd, &status) < 0 || status.st_nlink > 0)
        return;
    mkdir(file->folder, 0777);

    int fd = create_file(file);
    if (fd < 0) {
        error_set(trouble, -fd,
                  "the recording '%s' was deleted during the run, and cannot be written again: %s",
                  file->folder, strerror(-fd));
        return;
    }

    off_t copied = 0;
    while (copied < file->size && sendfile(fd, file->fd, &copied, file->size - copied) > 0)
        continue;
    close(file->fd);
    file->size = copied;
    adopt(file, fd);
    error_set(trouble, ENOENT, "the recording '%s' was deleted during the run, and written again",
              file->folder);
}

/* Keeps room for the last checkpoints beyond `end`, so that a full disk cannot cost the totals. */
static int reserve(struct file_sink *file, off_t end)
{
    off_t wanted =
        end + MAX((off_t)RESERVE_BYTES_MIN / 2, RESERVED_CHECKPOINTS * file->checkpoint_bytes);

    if (!file->allocated || wanted <= file->allocated)
        return 0;
    wanted += (off_t)RESERVE_BYTES_MIN / 2;
    if (fallocate(file->fd, FALLOC_FL_KEEP_SIZE, file->allocated, wanted - file->allocated) < 0)
        return errno == ENOSPC || errno == EDQUOT ? -errno : 0;
    file->allocated = wanted;
    return 0;
}

static int append(struct file_sink *file, const struct sink_frame *frame)
{
    int result = frame->urgent ? 0 : reserve(file, file->size + (off_t)frame->size);

    /* The next frame, or closing the file, removes a part that was written. */
    result = result ?: file_write_at(file->fd, frame->bytes, frame->size, file->size);
    if (result == 0)
        file->size += (off_t)frame->size;
    return result;
}

static int file_write_frame(struct sink *sink, const struct sink_frame *frame,
                            struct error *trouble)
{
    struct file_sink *file = (struct file_sink *)sink;
    const struct frame_header *header = frame->header;
    int result = file->fd < 0 ? create_file(file) : 0;

    if (file->fd < 0 && result >= 0)
        adopt(file, result);
    if (result >= 0 && header->kind != FRAME_TIMELINE)
        restore_if_deleted(file, trouble);
    if (result >= 0)
        result = append(file, frame);
    if (result < 0)
        return error_set(trouble, -result,
                         "cannot write all of the recording '%s': %s; make room, choose another "
                         "folder with -o, or record less with --max-size",
                         file->folder, strerror(-result));

    if (header->kind == FRAME_CHECKPOINT)
        file->checkpoint_bytes =
            (off_t)frame->size + (header->flags & FRAME_FIRST ? 0 : file->checkpoint_bytes);
    return 0;
}

static void file_close(struct sink *sink)
{
    struct file_sink *file = (struct file_sink *)sink;

    if (file->fd >= 0) {
        /* Gives the reserved room back. Readers step over whatever a failure leaves. */
        UNUSED int result = ftruncate(file->fd, file->size);

        close(file->fd);
    }
    free(file->folder);
    free(file->host);
    free(file->path);
    free(file);
}

static const struct sink_type file_sink_type = {
    .write = file_write_frame,
    .close = file_close,
};

struct sink *file_sink_create(const char *folder, const char *host)
{
    struct file_sink *file = memory_new(1, sizeof(*file));

    *file = (struct file_sink){{&file_sink_type}, text_copy(folder), text_copy(host), .fd = -1};
    for (char *slash; (slash = strchr(file->host, '/'));)
        *slash = '_';
    return &file->sink;
}

int file_sink_descriptor(const struct sink *sink)
{
    return ((const struct file_sink *)sink)->fd;
}

void file_sink_remove(struct sink *sink)
{
    struct file_sink *file = (struct file_sink *)sink;

    if (file->path)
        unlink(file->path);
    rmdir(file->folder);
}
