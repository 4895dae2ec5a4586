/* Reads one file of a recording: an index of its headers first, then the frames that are wanted. */
#include "shared/store/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "shared/util/array.h"
#include "shared/util/memory.h"

#define SEARCH_BLOCK_SIZE 4096

enum verdict {
    UNCHECKED,
    WHOLE,
    BROKEN,
};

struct entry {
    struct frame_header header;
    uint64_t offset;
    enum verdict verdict;
    bool after_hole; /* The frame with the number before its own is not in the file. */
};

/* The file is read and not mapped, so that nobody can end the reader by truncating it. */
struct store_reader {
    int fd;
    struct store_health health;
    ARRAY(struct entry) entries;
    struct frame_codec *codec;
    uint8_t *payload;
    uint8_t *message;
};

static bool read_at(const struct store_reader *reader, uint64_t offset, void *data, size_t size)
{
    return TEMP_FAILURE_RETRY(pread(reader->fd, data, size, (off_t)offset)) == (ssize_t)size;
}

/* Returns the offset of the first signature from `offset` on, or the file's size. */
static uint64_t find_signature(const struct store_reader *reader, uint64_t offset)
{
    uint64_t end = reader->health.size_bytes;
    uint8_t block[SEARCH_BLOCK_SIZE];

    while (offset + FRAME_SIGNATURE_SIZE <= end) {
        size_t size = MIN(sizeof(block), end - offset);
        const uint8_t *found = read_at(reader, offset, block, size)
                                   ? memmem(block, size, FRAME_SIGNATURE, FRAME_SIGNATURE_SIZE)
                                   : NULL;

        if (found)
            return offset + (uint64_t)(found - block);
        offset += size - (FRAME_SIGNATURE_SIZE - 1);
    }
    return end;
}

static int read_header(const struct store_reader *reader, uint64_t offset,
                       struct frame_header *header)
{
    uint8_t bytes[FRAME_HEADER_SIZE];

    if (!read_at(reader, offset, bytes, sizeof(bytes)))
        return -EBADMSG;
    return frame_decode_header(bytes, header);
}

static bool holds_totals(const struct entry *entry)
{
    return entry->header.kind == FRAME_UPDATE || entry->header.kind == FRAME_CHECKPOINT;
}

/* Accounts for the bytes after the last frame, which are the start of another or else damage. */
static void judge_tail(struct store_reader *reader, uint64_t offset)
{
    uint64_t size = reader->health.size_bytes - offset;
    size_t count = reader->entries.count;
    const struct entry *last = count ? &reader->entries.items[count - 1] : NULL;
    struct frame_header header;

    if (size >= FRAME_HEADER_SIZE && (read_header(reader, offset, &header) < 0 ||
                                      FRAME_HEADER_SIZE + header.payload_size <= size)) {
        reader->health.skipped_bytes += size;
        reader->health.totals_damaged = true;
    } else if (size > 0 || (last && holds_totals(last) && !(last->header.flags & FRAME_LAST))) {
        reader->health.cut = true;
    }
}

static int index_frames(struct store_reader *reader, const char *path,
                        const struct store_cursor *from, struct error *error)
{
    struct store_health *health = &reader->health;
    uint64_t next_sequence = from->sequence;
    uint64_t frames_end = from->offset;
    /* A short write leaves a frame smaller than it claims, so a search starts inside the last. */
    uint64_t search_from = from->offset + 1;

    for (uint64_t offset = from->offset;;) {
        struct frame_header header = {0};
        int result = read_header(reader, offset, &header);
        uint64_t end = offset + FRAME_HEADER_SIZE + header.payload_size;

        if (result == -EPROTONOSUPPORT)
            return error_set(error, EPROTONOSUPPORT,
                             "%s has format version %u, and this perfd reads up to version %u; "
                             "read it with a newer perfd",
                             path, header.version, STORE_FORMAT_VERSION);

        bool may_have_skipped = header.sequence > next_sequence && search_from < offset;
        if (result < 0 || end > health->size_bytes || header.sequence < next_sequence ||
            header.sequence == UINT64_MAX || may_have_skipped) {
            offset = find_signature(reader, search_from);
            if (offset == health->size_bytes)
                break;
            search_from = offset + 1;
            continue;
        }
        health->skipped_bytes += offset > frames_end ? offset - frames_end : 0;
        health->lost_frames += header.sequence - next_sequence;
        health->whole_frames++;
        *array_push(&reader->entries) = (struct entry){
            .header = header, .offset = offset, .after_hole = header.sequence != next_sequence};
        next_sequence = header.sequence + 1;
        search_from = offset + FRAME_HEADER_SIZE;
        offset = frames_end = end;
    }
    judge_tail(reader, frames_end);
    return 0;
}

static void condemn(struct store_reader *reader, struct entry *entry)
{
    entry->verdict = BROKEN;
    reader->health.whole_frames--;
    reader->health.lost_frames++;
}

/* Leaves the frame's message in reader->message. */
static bool decompress(struct store_reader *reader, struct entry *entry)
{
    const struct frame_header *header = &entry->header;

    if (entry->verdict == BROKEN)
        return false;
    if (read_at(reader, entry->offset + FRAME_HEADER_SIZE, reader->payload, header->payload_size) &&
        frame_decode_payload(reader->codec, header, reader->payload, reader->message) == 0)
        entry->verdict = WHOLE;
    else
        condemn(reader, entry);
    return entry->verdict == WHOLE;
}

static int open_regular(const char *path, struct stat *status, struct error *error)
{
    /* Without O_NONBLOCK, opening a FIFO would wait for a writer. */
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

    if (fd < 0)
        return error_set(error, errno, "cannot read %s: %s", path, strerror(errno));
    if (fstat(fd, status) < 0 || !S_ISREG(status->st_mode)) {
        close(fd);
        return error_set(error, EINVAL, "cannot read %s: it is not a regular file", path);
    }
    return fd;
}

static struct store_reader *create_reader(int fd, const struct stat *status)
{
    struct store_reader *reader = memory_new(1, sizeof(*reader));

    reader->fd = fd;
    reader->health.size_bytes = (uint64_t)status->st_size;
    reader->codec = frame_codec_create();
    reader->payload = memory_resize(NULL, FRAME_SIZE_MAX, 1);
    reader->message = memory_resize(NULL, FRAME_MESSAGE_MAX, 1);
    return reader;
}

static int open_indexed(const char *path, struct store_reader **opened, struct error *error)
{
    struct stat status = {0};
    int fd = open_regular(path, &status, error);

    if (fd < 0)
        return fd;

    struct store_reader *reader = create_reader(fd, &status);
    int result = index_frames(reader, path, &(struct store_cursor){0}, error);
    if (result < 0) {
        store_reader_close(reader);
        return result;
    }
    *opened = reader;
    return 0;
}

int store_reader_open(const char *path, struct store_reader **opened, struct error *error)
{
    uint64_t unpacked_bytes = 0;

    int result = open_indexed(path, opened, error);
    if (result < 0)
        return result;
    array_for_each(entry, &(*opened)->entries)
        unpacked_bytes += entry->header.message_size;
    if (unpacked_bytes <= STORE_VERIFY_SIZE_MAX) {
        array_for_each(entry, &(*opened)->entries)
            decompress(*opened, entry);
    }
    return 0;
}

void store_reader_close(struct store_reader *reader)
{
    if (!reader)
        return;
    if (reader->fd >= 0)
        close(reader->fd);
    array_finish(&reader->entries);
    frame_codec_destroy(reader->codec);
    free(reader->payload);
    free(reader->message);
    free(reader);
}

/* Returns the index of the first frame of the last whole checkpoint before `end`, or SIZE_MAX. */
static size_t find_checkpoint(struct store_reader *reader, size_t end)
{
    bool whole_to_last = false;

    for (size_t index = end; index-- > 0;) {
        struct entry *entry = &reader->entries.items[index];

        whole_to_last = entry->header.kind == FRAME_CHECKPOINT &&
                        (whole_to_last || entry->header.flags & FRAME_LAST) &&
                        (entry->verdict == WHOLE || decompress(reader, entry));
        if (whole_to_last && entry->header.flags & FRAME_FIRST)
            return index;
        if (entry->after_hole)
            whole_to_last = false;
    }
    return SIZE_MAX;
}

static bool visit_frame(struct store_reader *reader, struct entry *entry, bool after_loss,
                        store_visitor *visit, void *context)
{
    if (!decompress(reader, entry))
        return false;

    Perfd__V1__Recording *message =
        perfd__v1__recording__unpack(NULL, entry->header.message_size, reader->message);
    if (!message) {
        condemn(reader, entry);
        return false;
    }
    visit(context, &(struct store_frame){&entry->header, message, after_loss});
    perfd__v1__recording__free_unpacked(message, NULL);
    return true;
}

static void read_totals_from(struct store_reader *reader, size_t checkpoint, store_visitor *visit,
                             void *context)
{
    bool lost = false;

    for (size_t index = checkpoint == SIZE_MAX ? 0 : checkpoint; index < reader->entries.count;
         index++) {
        struct entry *entry = &reader->entries.items[index];

        lost |= entry->after_hole && index != checkpoint;
        reader->health.totals_damaged |= lost;
        if (holds_totals(entry))
            lost = !visit_frame(reader, entry, lost, visit, context);
    }
    reader->health.totals_damaged |= lost;
}

void store_read_totals(struct store_reader *reader, store_visitor *visit, void *context)
{
    read_totals_from(reader, find_checkpoint(reader, reader->entries.count), visit, context);
}

/* The rest of an update may be yet to come, and NFS may show a file's end before its content. */
static void leave_unfinished_update(struct store_reader *reader)
{
    while (reader->entries.count > 0) {
        struct entry *last = &reader->entries.items[reader->entries.count - 1];

        if (!holds_totals(last) || (last->header.flags & FRAME_LAST && decompress(reader, last)))
            return;
        reader->health.lost_frames -= last->verdict == BROKEN;
        reader->entries.count--;
    }
}

/* Returns how many frames lie before the file's last `history_ns`. */
static size_t count_earlier(const struct store_reader *reader, uint64_t history_ns)
{
    uint64_t latest_ns = 0;

    for (size_t count = reader->entries.count; count > 0; count--) {
        const struct entry *entry = &reader->entries.items[count - 1];

        if (!holds_totals(entry))
            continue;
        latest_ns = MAX(latest_ns, entry->header.end_ns);
        if (latest_ns - entry->header.end_ns >= history_ns)
            return count;
    }
    return 0;
}

static void read_on(struct store_reader *reader, struct store_cursor *cursor, uint64_t history_ns,
                    store_visitor *visit, void *context)
{
    leave_unfinished_update(reader);
    if (reader->entries.count == 0)
        return;

    const struct entry *last = &reader->entries.items[reader->entries.count - 1];
    size_t end = cursor->offset ? 0 : count_earlier(reader, history_ns);
    read_totals_from(reader, find_checkpoint(reader, end), visit, context);
    cursor->offset = last->offset + FRAME_HEADER_SIZE + last->header.payload_size;
    cursor->sequence = last->header.sequence + 1;
    cursor->health.whole_frames += reader->health.whole_frames;
    cursor->health.lost_frames += reader->health.lost_frames;
    cursor->health.totals_damaged |= reader->health.totals_damaged;
}

int store_follow(const char *path, struct store_cursor *cursor, uint64_t history_ns,
                 store_visitor *visit, void *context, struct error *error)
{
    /* On NFS, only opening a file anew is sure to show what another machine has added. */
    struct stat status = {0};
    int fd = open_regular(path, &status, error);

    if (fd < 0)
        return fd;

    uint64_t size = (uint64_t)status.st_size;
    uint64_t changed_ns =
        (uint64_t)status.st_mtim.tv_sec * NS_PER_S + (uint64_t)status.st_mtim.tv_nsec;
    bool replaced = cursor->offset && (status.st_ino != cursor->inode || size < cursor->offset);
    if (replaced || (size == cursor->health.size_bytes && changed_ns == cursor->changed_ns)) {
        close(fd);
        return replaced ? error_set(error, ESTALE, "%s has been replaced", path) : 0;
    }

    struct store_reader *reader = create_reader(fd, &status);
    int result = index_frames(reader, path, cursor, error);
    if (result == 0) {
        read_on(reader, cursor, history_ns, visit, context);
        cursor->inode = status.st_ino;
        cursor->changed_ns = changed_ns;
        cursor->health.size_bytes = size;
    }
    store_reader_close(reader);
    return result;
}

void store_read_timeline(struct store_reader *reader, store_visitor *visit, void *context)
{
    bool lost = false;

    array_for_each(entry, &reader->entries) {
        lost |= entry->after_hole;
        if (entry->header.kind == FRAME_TIMELINE)
            lost = !visit_frame(reader, entry, lost, visit, context);
    }
}

void store_list_timeline(const char *path, store_lister *list, void *context)
{
    struct store_reader *reader = NULL;
    struct error error;

    if (open_indexed(path, &reader, &error) < 0 || !reader)
        return;
    array_for_each(entry, &reader->entries) {
        if (entry->header.kind == FRAME_TIMELINE)
            list(context, &entry->header, entry->offset);
    }
    store_reader_close(reader);
}

int store_list_frames(int fd, const char *name, uint64_t checked_from, store_lister *list,
                      void *context, struct error *error)
{
    struct stat status;

    if (fstat(fd, &status) < 0 || !S_ISREG(status.st_mode))
        return error_set(error, EINVAL, "cannot read %s: it is not a regular file", name);

    struct store_reader *reader = create_reader(fd, &status);
    int result = index_frames(reader, name, &(struct store_cursor){0}, error);
    array_for_each(entry, &reader->entries) {
        if (result == 0 && (entry->header.sequence < checked_from || decompress(reader, entry)))
            list(context, &entry->header, entry->offset);
    }
    reader->fd = -1;
    store_reader_close(reader);
    return result;
}

struct store_health store_reader_health(const struct store_reader *reader)
{
    return reader->health;
}
