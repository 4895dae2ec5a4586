/* Lists the timeline's frames, and cuts each into its chunks. */
#include "cli/analysis/feed.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "shared/util/memory.h"

/* A frame has fewer chunks than it has bytes. */
#define SEQUENCE_SHIFT 17

struct listed_frame {
    uint64_t start_ns;
    uint64_t offset;
    uint32_t file;
    struct frame_header header;
};

/* It has one file open at a time, since a recording may have thousands. */
struct feed {
    struct profile *profile;
    ARRAY(struct listed_frame) frames;
    size_t position;
    uint32_t open_file;
    int fd;
    struct frame_codec *codec;
    uint8_t payload[FRAME_SIZE_MAX];
    uint8_t message[FRAME_MESSAGE_MAX];
};

struct field {
    uint64_t number;
    uint64_t value;
    struct packed content;
};

static void list_frame(void *context, const struct frame_header *header, uint64_t offset)
{
    struct feed *feed = context;
    const struct file *file = &feed->profile->files.items[feed->open_file];

    *array_push(&feed->frames) = (struct listed_frame){file_time_ns(file, header->start_ns), offset,
                                                       feed->open_file, *header};
}

static int compare_frames(const void *left, const void *right)
{
    const struct listed_frame *one = left;
    const struct listed_frame *other = right;

    return one->start_ns != other->start_ns ? COMPARE(one->start_ns, other->start_ns)
                                            : COMPARE(one->offset, other->offset);
}

struct feed *feed_create(struct profile *profile)
{
    struct feed *feed = memory_new(1, sizeof(*feed));

    feed->profile = profile;
    feed->fd = -1;
    feed->codec = frame_codec_create();
    for (; feed->open_file < profile->files.count; feed->open_file++)
        store_list_timeline(profile->files.items[feed->open_file].path, list_frame, feed);
    array_sort(&feed->frames, compare_frames);
    return feed;
}

void feed_destroy(struct feed *feed)
{
    if (feed->fd >= 0)
        close(feed->fd);
    frame_codec_destroy(feed->codec);
    array_finish(&feed->frames);
    free(feed);
}

uint64_t feed_next_ns(const struct feed *feed)
{
    return feed->position < feed->frames.count
               ? MIN(feed->frames.items[feed->position].start_ns, UINT64_MAX - 1)
               : UINT64_MAX;
}

double feed_done(const struct feed *feed)
{
    return feed->frames.count ? (double)feed->position / (double)feed->frames.count : 1;
}

/* Steps over one field of a message. Returns false at its end. */
static bool take_field(struct packed *message, struct field *field)
{
    uint64_t key = packed_take(message);
    uint64_t size = 0;

    *field = (struct field){.number = key >> 3};
    if ((key & 7) == PROTOBUF_C_WIRE_TYPE_VARINT)
        field->value = packed_take(message);
    else if ((key & 7) == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED)
        size = packed_take(message);
    else
        size = (key & 7) == PROTOBUF_C_WIRE_TYPE_64BIT ? sizeof(uint64_t) : sizeof(uint32_t);
    if (!key || size > (size_t)(message->end - message->next))
        return false;
    field->content = (struct packed){message->next, message->next + size};
    message->next += size;
    return true;
}

static struct chunk *copy_chunk(struct packed content, uint64_t sequence)
{
    size_t size = (size_t)(content.end - content.next);
    struct chunk *chunk = memory_resize(NULL, 1, sizeof(*chunk) + size);
    struct packed message = {chunk->bytes, chunk->bytes + size};

    *chunk = (struct chunk){.sequence = sequence};
    memcpy(chunk->bytes, content.next, size);
    /* The numbers are those of the schema. */
    for (struct field field; take_field(&message, &field);) {
        if (field.number == 1)
            chunk->thread = (uint32_t)field.value;
        else if (field.number == 2)
            chunk->start_ns = field.value;
        else if (field.number == 3)
            chunk->codes = field.content;
        else if (field.number == 4)
            chunk->deltas = field.content;
        else if (field.number == 5)
            chunk->values = field.content;
    }
    return chunk;
}

static void visit_samples(const struct feed_visitor *visitor, struct file *file,
                          struct packed content)
{
    Perfd__V1__SampleChunk *chunk =
        perfd__v1__sample_chunk__unpack(NULL, (size_t)(content.end - content.next), content.next);

    if (!chunk)
        return;
    visitor->take_samples(visitor->context, file, chunk);
    perfd__v1__sample_chunk__free_unpacked(chunk, NULL);
}

static bool read_frame(struct feed *feed, const struct listed_frame *frame)
{
    size_t size = frame->header.payload_size;

    if (feed->open_file != frame->file) {
        if (feed->fd >= 0)
            close(feed->fd);
        feed->open_file = frame->file;
        feed->fd =
            open(feed->profile->files.items[frame->file].path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    }
    return pread(feed->fd, feed->payload, size, (off_t)(frame->offset + FRAME_HEADER_SIZE)) ==
               (ssize_t)size &&
           frame_decode_payload(feed->codec, &frame->header, feed->payload, feed->message) == 0;
}

void feed_advance(struct feed *feed, const struct feed_visitor *visitor)
{
    const struct listed_frame *frame = &feed->frames.items[feed->position++];
    struct file *file = &feed->profile->files.items[frame->file];
    struct packed message = {feed->message, feed->message + frame->header.message_size};
    uint64_t sequence = frame->header.sequence << SEQUENCE_SHIFT;

    if (!read_frame(feed, frame)) {
        /* Loading a small file has counted it already. */
        file->health.lost_frames = MAX(file->health.lost_frames, 1);
        return;
    }
    for (struct field field; take_field(&message, &field);) {
        if (field.number == FIELD_EVENT_CHUNKS)
            visitor->take_events(visitor->context, file, copy_chunk(field.content, sequence++));
        else if (field.number == FIELD_SAMPLE_CHUNKS && visitor->take_samples)
            visit_samples(visitor, file, field.content);
    }
}
