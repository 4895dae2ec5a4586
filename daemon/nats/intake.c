/* Reads messages in the stream's order, which is each file's own. */
#include "daemon/nats/intake.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "daemon/collector/log.h"
#include "daemon/nats/pieces.h"
#include "daemon/nats/stream.h"
#include "shared/segment/clock.h"
#include "shared/store/identity.h"
#include "shared/util/memory.h"
#include "shared/util/text.h"

#define TURN_NS (500 * NS_PER_MS)
#define SYNC_THREADS_MAX 16
#define FILES_PER_SYNC_THREAD 4

typedef ARRAY(uint8_t) byte_list;

struct file {
    struct shelf *shelf;
    uint64_t next;
    bool is_dirty;
};

struct intake {
    struct intake_room *room;
    char *id;
    struct map files; /* By the recording's name and the first frame. */
    ARRAY(struct file *) dirty;
    struct pieces pieces;
    sequence_list spent; /* Messages to delete after the next sync. */
    uint64_t cursor;
};

struct syncing {
    struct intake *intake;
    _Atomic size_t taken;
    atomic_bool has_failed;
    struct error *error;
};

static void *sync_some(void *context)
{
    struct syncing *syncing = context;
    struct error error;

    for (size_t i; (i = syncing->taken++) < syncing->intake->dirty.count;) {
        struct file *file = syncing->intake->dirty.items[i];

        file->is_dirty = false;
        if (shelf_sync(file->shelf, &file->next, &error) < 0 &&
            !atomic_exchange(&syncing->has_failed, true))
            *syncing->error = error;
    }
    return NULL;
}

/* A file system commits many files at once in about the time of one. */
static int sync_files(struct intake *intake, struct error *error)
{
    struct syncing syncing = {intake, .error = error};
    pthread_t threads[SYNC_THREADS_MAX];
    size_t count = 0;

    while (count < MIN(intake->dirty.count / FILES_PER_SYNC_THREAD, SYNC_THREADS_MAX) &&
           pthread_create(&threads[count], NULL, sync_some, &syncing) == 0)
        count++;
    sync_some(&syncing);
    while (count)
        pthread_join(threads[--count], NULL);
    intake->dirty.count = 0;
    return syncing.has_failed ? -INTAKE_NOT_STORED : 0;
}

static void close_files(struct intake *intake)
{
    map_for_each(entry, &intake->files) {
        shelf_close(((struct file *)entry->value.pointer)->shelf);
        free(entry->value.pointer);
        intake->room->files_left++;
        intake->room->bytes_left += entry->key_size;
    }
    map_finish(&intake->files);
    intake->dirty.count = 0;
}

/* Whoever could write to a recording under a second subject would give it two owners. */
static int check_subject(const struct intake *intake, const struct wire_parcel *parcel,
                         struct error *error)
{
    struct store_identity identity;
    char id[WIRE_ID_SIZE] = "";

    if (store_identify(parcel->first_frame, parcel->first_frame_size, &identity) == 0)
        wire_spell_recording(parcel->name, identity.job_key, id);
    store_identity_finish(&identity);
    if (strcmp(id, intake->id) != 0)
        return error_set(error, EINVAL, "its name and first frame do not belong to its subject");
    return 0;
}

static int open_file(struct intake *intake, const struct wire_parcel *parcel, struct file *file,
                     struct error *error)
{
    struct depot_request request = {parcel->name, parcel->first_frame, parcel->first_frame_size, 0};
    struct wire_parcel rest = *parcel;
    const uint8_t *frame;

    /* Frames before this parcel's have left the stream, and must not be cut off. */
    if (wire_take_frame(&rest, &frame, &request.resend_from, error) <= 0)
        request.resend_from = UINT64_MAX;
    request.resend_from = MAX(request.resend_from, parcel->resend_from);

    int result = check_subject(intake, parcel, error)
                     ?: depot_open(intake->room->depot, &request, &file->shelf, error);
    if (result == 0 && (result = shelf_sync(file->shelf, &file->next, error)) < 0)
        shelf_close(file->shelf);
    return result;
}

static int find_file(struct intake *intake, const struct wire_parcel *parcel, struct file **found,
                     struct error *error)
{
    struct intake_room *room = intake->room;
    /* The name and its newline stand right before the frame. */
    const uint8_t *key = parcel->first_frame - 1 - strlen(parcel->name);
    size_t key_size = strlen(parcel->name) + 1 + parcel->first_frame_size;
    struct file file = {0};

    if ((*found = map_get(&intake->files, key, key_size).pointer))
        return 0;
    if (!room->files_left || room->bytes_left < key_size) {
        if (sync_files(intake, error) < 0)
            return -INTAKE_NOT_STORED;
        close_files(intake);
    }
    if (!room->files_left || room->bytes_left < key_size)
        return error_set(error, EMFILE, "too many files are open; raise `ulimit -n`");

    int result = open_file(intake, parcel, &file, error);
    if (result < 0)
        return result;
    *found = map_put(&intake->files, key, key_size)->pointer = memory_copy(&file, sizeof(file));
    room->files_left--;
    room->bytes_left -= key_size;
    return 0;
}

/* Fails with -EINVAL if some of it is of no use, having stored the rest. */
static int store_parcel(struct intake *intake, const uint8_t *bytes, size_t size,
                        struct error *error)
{
    struct wire_parcel parcel;
    struct file *file = NULL;
    const uint8_t *frame;
    uint64_t sequence;
    int verdict = 0;

    int result =
        wire_read_parcel(bytes, size, &parcel, error) ?: find_file(intake, &parcel, &file, error);
    if (!file)
        return result;
    if (!file->is_dirty)
        array_append(&intake->dirty, file);
    file->is_dirty = true;
    while ((result = wire_take_frame(&parcel, &frame, &sequence, error)) > 0) {
        if (sequence < file->next)
            continue;
        result = shelf_add(file->shelf, frame, (size_t)result, error);
        if (result < 0 && result != -EINVAL)
            return result;
        verdict = verdict ?: result;
        if (result == 0 && sequence > file->next)
            collector_log("a file of %s lacks frames %ju to %ju, which did not come", parcel.name,
                          (uintmax_t)file->next, (uintmax_t)sequence - 1);
        file->next = result == 0 ? sequence + 1 : file->next;
    }
    return verdict ?: result;
}

static int fetch_piece(struct intake *intake, struct bus *bus, uint64_t sequence, byte_list *parcel,
                       struct error *error)
{
    struct stream_message message = {0};
    struct wire_piece piece;

    int result = stream_read_frames(bus, intake->id, sequence, &message, error);
    if (result > 0 && message.sequence == sequence &&
        wire_read_piece(message.data.items, message.data.count, &piece, error) == 0 &&
        piece.parcel_size == parcel->count)
        memcpy(parcel->items + piece.offset, piece.bytes, piece.size);
    else if (result >= 0)
        result = error_set(error, ESTALE, "a message has left the stream before it was stored");
    array_finish(&message.data);
    array_append(&intake->spent, sequence);
    return MIN(result, 0);
}

static int take_piece(struct intake *intake, struct bus *bus, const struct wire_piece *piece,
                      uint64_t sequence, struct error *error)
{
    sequence_list earlier = {0};
    byte_list parcel = {0};
    int result = 0;

    if (!pieces_add(&intake->pieces, piece, sequence, &earlier, &intake->spent))
        return 0;
    memcpy(array_resize(&parcel, piece->parcel_size) + piece->offset, piece->bytes, piece->size);
    array_for_each(each, &earlier)
        result = result ?: fetch_piece(intake, bus, *each, &parcel, error);
    if (result == 0 && (result = store_parcel(intake, parcel.items, parcel.count, error)) < 0)
        result = result == -EINVAL ? result : -INTAKE_NOT_STORED;
    array_finish(&earlier);
    array_finish(&parcel);
    return result;
}

static int take_message(struct intake *intake, struct bus *bus,
                        const struct stream_message *message, struct error *error)
{
    struct wire_piece piece;

    int result = wire_read_piece(message->data.items, message->data.count, &piece, error);
    if (result < 0)
        array_append(&intake->spent, message->sequence);
    else
        result = take_piece(intake, bus, &piece, message->sequence, error);
    intake->cursor = message->sequence + 1;
    if (result != -EINVAL)
        return result;
    collector_log("dropped message %ju of " WIRE_FRAMES_SUBJECT "%s: %s",
                  (uintmax_t)message->sequence, intake->id, error->text);
    return 0;
}

static int read_batch(struct intake *intake, struct bus *bus, struct error *error)
{
    struct stream_message message = {0};
    uint64_t start_ns = clock_now_ns();
    int count = 0;
    int result;

    do {
        result = stream_read_frames(bus, intake->id, intake->cursor, &message, error);
        if (result == 0)
            pieces_expire(&intake->pieces, start_ns, &intake->spent);
        if (result <= 0)
            break;
        result = take_message(intake, bus, &message, error);
        count++;
    } while (result == 0 && clock_now_ns() < start_ns + TURN_NS);
    array_finish(&message.data);
    return result ?: count;
}

int intake_take_turn(struct intake *intake, struct bus *bus, struct error *error)
{
    int count = read_batch(intake, bus, error);
    int result = count < 0 ? count : sync_files(intake, error);

    result = result ?: stream_delete_frames(bus, &intake->spent, error);
    if (result == -INTAKE_NOT_STORED)
        close_files(intake);
    if (result < 0)
        pieces_finish(&intake->pieces);
    intake->spent.count = 0;
    /* What has survived its deletion is read again, and does no harm. */
    if (!intake->pieces.parcels.count && (result < 0 || count == 0))
        intake->cursor = 0;
    return result ?: count;
}

struct intake *intake_create(struct intake_room *room, const char *id)
{
    struct intake *intake = memory_new(1, sizeof(*intake));

    intake->room = room;
    intake->id = text_copy(id);
    return intake;
}

void intake_destroy(struct intake *intake)
{
    if (!intake)
        return;
    close_files(intake);
    pieces_finish(&intake->pieces);
    array_finish(&intake->dirty);
    array_finish(&intake->spent);
    free(intake->id);
    free(intake);
}
