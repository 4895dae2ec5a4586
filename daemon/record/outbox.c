/* The queue of parcels, and the thread that stores them. */
#include "daemon/record/outbox.h"

#include <pthread.h>

#include "shared/util/memory.h"

#define TIMELINE_QUEUE_MAX (16 * MIB)
#define TOTALS_QUEUE_MAX (32 * MIB)
#define BURST_BYTES_MAX (64 * MIB)
#define HELD_BYTES_MAX (16 * MIB)

struct outbox {
    pthread_t thread;
    bool has_thread; /* If none could be started, the sender does the work. */
    bool urgent;
    size_t burst_bytes;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct parcel_queue queue;
    struct parcel_queue receipts;
    size_t busy_bytes;
    struct outbox_status published;
    bool closing;

    /* The rest is the writer's alone. */
    struct outbox_status status;
    struct sink *sink;
    struct frame_codec *codec;
    uint64_t sequence;
    uint64_t stored_bytes;
    uint64_t timeline_limit_bytes;
    struct parcel_queue held;
    size_t held_bytes_max;
    uint64_t dropped_until_ns;
    bool run_is_broken;
    uint8_t frame[FRAME_SIZE_MAX];
};

static bool store(struct outbox *outbox, struct parcel *parcel, uint64_t limit_bytes)
{
    struct error trouble = {""};

    parcel->header.sequence = outbox->sequence;
    if (frame_encode(outbox->codec, &parcel->header, parcel->message, outbox->frame) < 0)
        return false;

    size_t size = FRAME_HEADER_SIZE + parcel->header.payload_size;
    if (outbox->stored_bytes + size > limit_bytes)
        return false;

    struct sink_frame frame = {&parcel->header, outbox->frame, size, parcel->urgent};
    parcel->stored = outbox->sink->type->write(outbox->sink, &frame, &trouble) == 0;
    if (trouble.text[0]) {
        outbox->status.trouble = trouble;
        outbox->status.troubles++;
    }
    outbox->sequence += parcel->stored;
    outbox->stored_bytes += parcel->stored ? size : 0;
    return parcel->stored;
}

static void give_receipt(struct outbox *outbox, struct parcel *parcel)
{
    if (!parcel->stored)
        outbox->dropped_until_ns = MAX(outbox->dropped_until_ns, parcel->header.end_ns);
    free(parcel->message);
    parcel->message = NULL;
    pthread_mutex_lock(&outbox->lock);
    parcel_queue_push(&outbox->receipts, parcel);
    pthread_mutex_unlock(&outbox->lock);
}

static void store_timeline(struct outbox *outbox, struct parcel *parcel)
{
    struct outbox_status *status = &outbox->status;

    /* The timeline does not get the room that is left for totals. */
    parcel->urgent = false;
    if (!status->holding && store(outbox, parcel, outbox->timeline_limit_bytes)) {
        give_receipt(outbox, parcel);
        return;
    }
    status->holding = true;
    if (!status->cut_ns || parcel->header.start_ns < status->cut_ns)
        status->cut_ns = parcel->header.start_ns;
    parcel_queue_push(&outbox->held, parcel);
    while (outbox->held.bytes > outbox->held_bytes_max && outbox->held.first != parcel)
        give_receipt(outbox, parcel_queue_pop(&outbox->held));
}

static void store_held(struct outbox *outbox)
{
    bool stored = false;

    if (!outbox->held.first)
        return;
    for (struct parcel *parcel; (parcel = parcel_queue_pop(&outbox->held));) {
        stored = store(outbox, parcel, UINT64_MAX);
        give_receipt(outbox, parcel);
    }
    outbox->status.resumed_ns = stored ? outbox->dropped_until_ns : 0;
    if (!outbox->dropped_until_ns)
        outbox->status.cut_ns = 0;
}

static void store_rows(struct outbox *outbox, struct parcel *parcel)
{
    const struct frame_header *header = &parcel->header;

    if (header->flags & FRAME_FIRST)
        outbox->run_is_broken = false;
    if (outbox->run_is_broken || !store(outbox, parcel, UINT64_MAX))
        outbox->run_is_broken = outbox->status.lacks_rows = outbox->status.holding = true;
    else if (header->kind == FRAME_CHECKPOINT && header->flags & FRAME_LAST)
        outbox->status.lacks_rows = false;
    /* With no timeline, the totals alone reach the limit. */
    outbox->status.holding |= outbox->stored_bytes >= outbox->timeline_limit_bytes;
    if (parcel->urgent && header->flags & FRAME_LAST)
        store_held(outbox);
    parcel_destroy(parcel);
}

/* Call it with the lock held. Returns whether there was anything to do. */
static bool work(struct outbox *outbox)
{
    struct parcel *parcel = parcel_queue_pop(&outbox->queue);

    if (!parcel)
        return false;
    outbox->busy_bytes = parcel->header.message_size;
    pthread_mutex_unlock(&outbox->lock);

    if (parcel->header.kind == FRAME_TIMELINE)
        store_timeline(outbox, parcel);
    else
        store_rows(outbox, parcel);

    pthread_mutex_lock(&outbox->lock);
    outbox->busy_bytes = 0;
    outbox->status.done++;
    outbox->status.sent = outbox->published.sent;
    outbox->published = outbox->status;
    pthread_cond_broadcast(&outbox->changed);
    return true;
}

static void *run_writer(void *context)
{
    struct outbox *outbox = context;

    pthread_mutex_lock(&outbox->lock);
    while (outbox->queue.first || !outbox->closing) {
        if (!work(outbox))
            pthread_cond_wait(&outbox->changed, &outbox->lock);
    }
    pthread_mutex_unlock(&outbox->lock);
    return NULL;
}

struct outbox *outbox_create(struct sink *sink, uint64_t max_bytes)
{
    struct outbox *outbox = memory_new(1, sizeof(*outbox));

    outbox->sink = sink;
    outbox->codec = frame_codec_create();
    outbox->held_bytes_max = MIN(max_bytes / 4, HELD_BYTES_MAX);
    outbox->timeline_limit_bytes = max_bytes - outbox->held_bytes_max;
    pthread_mutex_init(&outbox->lock, NULL);
    pthread_cond_init(&outbox->changed, NULL);
    outbox->has_thread = pthread_create(&outbox->thread, NULL, run_writer, outbox) == 0;
    return outbox;
}

void outbox_destroy(struct outbox *outbox)
{
    pthread_mutex_lock(&outbox->lock);
    outbox->closing = true;
    pthread_cond_broadcast(&outbox->changed);
    pthread_mutex_unlock(&outbox->lock);
    if (outbox->has_thread)
        pthread_join(outbox->thread, NULL);

    while (outbox->held.first)
        parcel_destroy(parcel_queue_pop(&outbox->held));
    while (outbox->receipts.first)
        parcel_destroy(parcel_queue_pop(&outbox->receipts));
    outbox->sink->type->close(outbox->sink);
    frame_codec_destroy(outbox->codec);
    pthread_cond_destroy(&outbox->changed);
    pthread_mutex_destroy(&outbox->lock);
    free(outbox);
}

void outbox_send(struct outbox *outbox, struct parcel *parcel)
{
    /* The queue's bound counts bytes that are used. */
    if (parcel->header.message_size < FRAME_MESSAGE_MAX / 2)
        parcel->message = memory_resize(parcel->message, parcel->header.message_size, 1);
    parcel->urgent = outbox->urgent;

    pthread_mutex_lock(&outbox->lock);
    parcel_queue_push(&outbox->queue, parcel);
    outbox->published.sent++;
    if (!outbox->has_thread)
        work(outbox);
    pthread_mutex_unlock(&outbox->lock);
    pthread_cond_broadcast(&outbox->changed);
}

void outbox_expect_burst(struct outbox *outbox, size_t bytes)
{
    outbox->burst_bytes = MAX(outbox->burst_bytes, MIN(bytes, BURST_BYTES_MAX));
}

bool outbox_has_room(struct outbox *outbox, enum frame_kind kind)
{
    size_t usual_bytes = kind == FRAME_TIMELINE ? TIMELINE_QUEUE_MAX : TOTALS_QUEUE_MAX;

    pthread_mutex_lock(&outbox->lock);
    size_t bytes = outbox->queue.bytes;
    pthread_mutex_unlock(&outbox->lock);
    return bytes < usual_bytes + outbox->burst_bytes &&
           (!outbox->sink->type->has_room || outbox->sink->type->has_room(outbox->sink, kind));
}

void outbox_set_urgent(struct outbox *outbox, bool urgent)
{
    outbox->urgent = urgent;
}

void outbox_wait(struct outbox *outbox, size_t bytes)
{
    pthread_mutex_lock(&outbox->lock);
    while (outbox->queue.bytes + outbox->busy_bytes > bytes)
        pthread_cond_wait(&outbox->changed, &outbox->lock);
    pthread_mutex_unlock(&outbox->lock);
}

void outbox_read_status(struct outbox *outbox, struct outbox_status *status)
{
    pthread_mutex_lock(&outbox->lock);
    *status = outbox->published;
    pthread_mutex_unlock(&outbox->lock);
}

struct parcel *outbox_take_receipt(struct outbox *outbox)
{
    pthread_mutex_lock(&outbox->lock);
    struct parcel *parcel = parcel_queue_pop(&outbox->receipts);
    pthread_mutex_unlock(&outbox->lock);
    return parcel;
}
