/* An index of frames, and the file that they lie in. */
#include "daemon/sinks/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/sinks/file.h"
#include "shared/store/reader.h"
#include "shared/util/memory.h"
#include "shared/util/text.h"

struct entry {
    uint64_t sequence;
    uint64_t offset;
    size_t size;
};

typedef ARRAY(struct entry) entry_list;

struct spool {
    pthread_mutex_t lock;
    char *folder;
    char *host;
    struct sink *file; /* The local recording; or null, and the frames are behind `fd`. */
    int fd;
    bool is_temporary;
    bool is_kept; /* `file` comes from spool_keep(). */
    entry_list entries;
    uint64_t end;
    uint64_t end_offset;
    uint8_t *first_frame;
    size_t first_frame_size;
    _Atomic uint64_t temporary_bytes;
};

static const char *temporary_folder(void)
{
    const char *folder = getenv("TMPDIR");

    return folder && *folder == '/' ? folder : "/tmp";
}

static int open_temporary(void)
{
    char *path = text_format("%s/perfd-spool-XXXXXX", temporary_folder());
    int fd = mkostemp(path, O_CLOEXEC);

    if (fd >= 0)
        unlink(path);
    free(path);
    return fd >= 0 ? fd : memfd_create("spool", MFD_CLOEXEC);
}

static struct spool *allocate(int fd)
{
    struct spool *spool = memory_new(1, sizeof(*spool));

    pthread_mutex_init(&spool->lock, NULL);
    spool->fd = fd;
    return spool;
}

struct spool *spool_create(const char *folder, const char *host, bool keeps_copy)
{
    struct spool *spool = allocate(keeps_copy ? -1 : open_temporary());

    spool->folder = text_copy(folder);
    spool->host = text_copy(host);
    spool->file = keeps_copy ? file_sink_create(folder, host) : NULL;
    spool->is_temporary = !keeps_copy;
    return spool;
}

void spool_close(struct spool *spool)
{
    pthread_mutex_lock(&spool->lock);
    if (spool->file)
        spool->file->type->close(spool->file);
    if (spool->fd >= 0)
        close(spool->fd);
    spool->file = NULL;
    spool->fd = -1;
    pthread_mutex_unlock(&spool->lock);
}

void spool_destroy(struct spool *spool)
{
    spool_close(spool);
    pthread_mutex_destroy(&spool->lock);
    array_finish(&spool->entries);
    free(spool->first_frame);
    free(spool->folder);
    free(spool->host);
    free(spool);
}

static void note_frame(void *context, const struct frame_header *header, uint64_t offset)
{
    struct spool *spool = context;
    size_t size = FRAME_HEADER_SIZE + header->payload_size;

    array_append(&spool->entries, ((struct entry){header->sequence, offset, size}));
    spool->end = header->sequence + 1;
    spool->end_offset = offset + size;
}

static int read_entry(const struct spool *spool, const struct entry *entry, uint8_t *frame,
                      struct error *error)
{
    int fd = spool->file ? file_sink_descriptor(spool->file) : spool->fd;
    ssize_t size = TEMP_FAILURE_RETRY(pread(fd, frame, entry->size, (off_t)entry->offset));

    if (size != (ssize_t)entry->size)
        return error_set(error, EIO, "cannot read back what is to be sent: %s",
                         size < 0 ? strerror(errno) : "the file has been cut");
    return (int)size;
}

int spool_open(const char *path, struct spool **opened, struct error *error)
{
    struct spool *spool = allocate(open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK));

    int result = spool->fd < 0
                     ? error_set(error, errno, "cannot read %s: %s", path, strerror(errno))
                     : store_list_frames(spool->fd, path, 0, note_frame, spool, error);
    if (result == 0 && spool->entries.count && spool->entries.items[0].sequence == 0) {
        spool->first_frame_size = spool->entries.items[0].size;
        spool->first_frame = memory_new(spool->first_frame_size, 1);
        result = MIN(read_entry(spool, spool->entries.items, spool->first_frame, error), 0);
    } else if (result == 0) {
        result =
            error_set(error, EBADMSG,
                      "%s lacks its first frame, which says whose it is; copy it by hand", path);
    }
    if (result < 0)
        spool_destroy(spool);
    else
        *opened = spool;
    return result;
}

static int copy_frame(struct spool *to, const uint8_t *bytes, size_t size, struct error *error)
{
    struct frame_header header;

    if (frame_decode_header(bytes, &header) < 0)
        return error_set(error, EIO, "its temporary file is damaged");

    int result =
        to->file->type->write(to->file, &(struct sink_frame){&header, bytes, size, true}, error);
    if (result == 0)
        note_frame(to, &header, to->end_offset);
    return result;
}

static int move_to(struct spool *spool, const char *folder, struct error *error)
{
    struct spool moved = {.file = file_sink_create(folder, spool->host)};
    uint8_t *frame = memory_resize(NULL, FRAME_SIZE_MAX, 1);
    int result = 0;

    mkdir(folder, 0777);
    if (spool->first_frame)
        result = copy_frame(&moved, spool->first_frame, spool->first_frame_size, error);
    for (size_t i = 0; result == 0 && i < spool->entries.count; i++) {
        int size = read_entry(spool, &spool->entries.items[i], frame, error);

        if (size < 0 || spool->entries.items[i].sequence > 0)
            result = size < 0 ? size : copy_frame(&moved, frame, (size_t)size, error);
    }
    free(frame);
    if (result < 0) {
        file_sink_remove(moved.file);
        moved.file->type->close(moved.file);
        array_finish(&moved.entries);
        return result;
    }
    array_finish(&spool->entries);
    spool->entries = moved.entries;
    spool->end_offset = moved.end_offset;
    spool->file = moved.file;
    return 0;
}

/* A job may run in a folder that it cannot write to, since it was to write nothing. */
static int keep(struct spool *spool, struct error *error)
{
    struct error ignored;

    if (!spool->is_temporary)
        return 0;

    int result = move_to(spool, spool->folder, error);
    if (result < 0) {
        char *other = text_format("%s/%s", temporary_folder(), basename(spool->folder));

        if (move_to(spool, other, &ignored) < 0) {
            free(other);
            return result;
        }
        free(spool->folder);
        spool->folder = other;
    }
    close(spool->fd);
    spool->fd = -1;
    spool->is_temporary = false;
    spool->is_kept = true;
    spool->temporary_bytes = 0;
    return 0;
}

int spool_keep(struct spool *spool, struct error *error)
{
    pthread_mutex_lock(&spool->lock);
    int result = keep(spool, error);
    pthread_mutex_unlock(&spool->lock);
    return result;
}

int spool_add(struct spool *spool, const struct sink_frame *frame, struct error *trouble)
{
    int result = 0;

    pthread_mutex_lock(&spool->lock);
    if (spool->is_temporary && pwrite(spool->fd, frame->bytes, frame->size,
                                      (off_t)spool->end_offset) != (ssize_t)frame->size)
        result = keep(spool, trouble);
    if (spool->file)
        result = spool->file->type->write(spool->file, frame, trouble);
    if (result == 0) {
        note_frame(spool, frame->header, spool->end_offset);
        spool->temporary_bytes += spool->is_temporary ? frame->size : 0;
    }
    if (result == 0 && !spool->first_frame) {
        spool->first_frame = memory_copy(frame->bytes, frame->size);
        spool->first_frame_size = frame->size;
    }
    pthread_mutex_unlock(&spool->lock);
    return result;
}

const uint8_t *spool_first_frame(struct spool *spool, size_t *size)
{
    pthread_mutex_lock(&spool->lock);
    const uint8_t *frame = spool->first_frame;
    *size = spool->first_frame_size;
    pthread_mutex_unlock(&spool->lock);
    return frame;
}

uint64_t spool_end(struct spool *spool)
{
    pthread_mutex_lock(&spool->lock);
    uint64_t end = spool->end;
    pthread_mutex_unlock(&spool->lock);
    return end;
}

uint64_t spool_unbroken_from(struct spool *spool)
{
    pthread_mutex_lock(&spool->lock);
    uint64_t from = spool->end;
    for (size_t i = spool->entries.count; i-- > 0 && spool->entries.items[i].sequence == from - 1;)
        from--;
    pthread_mutex_unlock(&spool->lock);
    return from;
}

static size_t count_before(const struct spool *spool, uint64_t sequence)
{
    return array_bisect(entry, &spool->entries, entry->sequence >= sequence);
}

int spool_read(struct spool *spool, uint64_t *sequence, uint8_t *frame, struct error *error)
{
    int result = 0;

    pthread_mutex_lock(&spool->lock);
    size_t index = count_before(spool, *sequence);
    if (index < spool->entries.count) {
        result = read_entry(spool, &spool->entries.items[index], frame, error);
        *sequence = spool->entries.items[index].sequence + 1;
    }
    pthread_mutex_unlock(&spool->lock);
    return result;
}

void spool_release(struct spool *spool, uint64_t next)
{
    entry_list *entries = &spool->entries;

    pthread_mutex_lock(&spool->lock);
    size_t count = spool->is_temporary ? count_before(spool, next) : 0;
    if (count) {
        uint64_t start = entries->items[0].offset;

        entries->count -= count;
        memmove(entries->items, entries->items + count, entries->count * sizeof(struct entry));

        uint64_t end = entries->count ? entries->items[0].offset : spool->end_offset;
        spool->temporary_bytes = spool->end_offset - end;
        /* Where neither works, the file grows as a recording would. */
        if (!entries->count && ftruncate(spool->fd, 0) == 0)
            spool->end_offset = 0;
        else
            fallocate(spool->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)start,
                      (off_t)(end - start));
    }
    pthread_mutex_unlock(&spool->lock);
}

uint64_t spool_temporary_bytes(const struct spool *spool)
{
    return spool->temporary_bytes;
}

const char *spool_folder(struct spool *spool)
{
    pthread_mutex_lock(&spool->lock);
    const char *folder = spool->file ? spool->folder : NULL;
    pthread_mutex_unlock(&spool->lock);
    return folder;
}

void spool_discard(struct spool *spool)
{
    pthread_mutex_lock(&spool->lock);
    if (spool->is_kept)
        file_sink_remove(spool->file);
    pthread_mutex_unlock(&spool->lock);
}
