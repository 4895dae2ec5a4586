/* Decides when frames go, what gives way when the spool is full, and what the user is told. */
#include "daemon/sinks/remote.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "daemon/sinks/courier.h"
#include "shared/segment/clock.h"
#include "shared/util/memory.h"
#include "shared/util/number.h"
#include "shared/util/text.h"

/* Frames go with each update, or sooner once there are this many. */
#define EAGER_BYTES MIB
/* After an urgent update the daemon may be killed, and its temporary file would go with it. */
#define URGENT_WAIT_NS (3 * NS_PER_S)
#define SILENT_OUTAGE_NS (30 * NS_PER_S)

struct remote {
    struct sink sink;
    const struct net_options *options;
    char *folder;
    struct spool *spool;
    struct courier *_Atomic courier; /* Null until the first frame, which comes after all forks. */
    uint64_t waiting_bytes;
    uint64_t waited_ns; /* For the urgent update that did not arrive. */
    _Atomic bool was_full;
    bool has_told_of_spool;
    struct error told_failure; /* Empty until the user has been told of one. */
};

static bool remote_has_room(struct sink *sink, enum frame_kind kind)
{
    struct remote *remote = (struct remote *)sink;
    uint64_t limit_bytes = remote->options->spool_bytes;
    bool has_room = spool_temporary_bytes(remote->spool) <
                    (kind == FRAME_TIMELINE ? limit_bytes / 4 * 3 : limit_bytes);

    if (!has_room)
        remote->was_full = true;
    return has_room;
}

static void secure(struct remote *remote, bool is_urgent)
{
    uint64_t start_ns = clock_now_ns();
    struct courier_status status;
    struct error ignored;

    if (spool_folder(remote->spool))
        return;
    if (is_urgent && !courier_deliver(remote->courier,
                                      start_ns + MIN(URGENT_WAIT_NS, remote->options->wait_ns))) {
        remote->waited_ns = clock_now_ns() - start_ns;
        spool_keep(remote->spool, &ignored);
        return;
    }
    courier_read_status(remote->courier, &status);
    if (status.is_refused)
        spool_keep(remote->spool, &ignored);
}

static int remote_write(struct sink *sink, const struct sink_frame *frame, struct error *trouble)
{
    struct remote *remote = (struct remote *)sink;
    bool ends_update = frame->header->kind != FRAME_TIMELINE && frame->header->flags & FRAME_LAST;

    int result = spool_add(remote->spool, frame, trouble);
    if (result < 0)
        return result;
    if (!remote->courier)
        remote->courier = courier_create(remote->options, remote->folder, remote->spool);
    remote->waiting_bytes += frame->size;
    if (ends_update ||
        remote->waiting_bytes >= MIN(EAGER_BYTES, remote->options->spool_bytes / 4)) {
        remote->waiting_bytes = 0;
        courier_wake(remote->courier);
    }
    if (ends_update)
        secure(remote, frame->urgent);
    if (remote->was_full && !remote->has_told_of_spool && !*trouble->text) {
        remote->has_told_of_spool = true;
        error_set(trouble, ENOSPC,
                  "part of the timeline was dropped, since the collector was away or too slow and "
                  "the spool filled; raise --spool-size, or keep a local copy with -o");
    }
    return 0;
}

static void remote_close(struct sink *sink)
{
    struct remote *remote = (struct remote *)sink;

    if (remote->courier)
        courier_destroy(remote->courier);
    else
        spool_destroy(remote->spool);
    free(remote->folder);
    free(remote);
}

static const struct sink_type remote_sink_type = {
    .write = remote_write,
    .has_room = remote_has_room,
    .close = remote_close,
};

struct sink *remote_sink_create(const struct net_options *options, const char *folder,
                                const char *host)
{
    struct remote *remote = memory_new(1, sizeof(*remote));

    remote->sink.type = &remote_sink_type;
    remote->options = options;
    remote->folder = text_copy(folder);
    remote->spool = spool_create(folder, host, options->keeps_copy);
    return &remote->sink;
}

bool remote_sink_take_warning(struct sink *sink, struct error *warning)
{
    struct remote *remote = (struct remote *)sink;
    struct courier_status status;

    if (*remote->told_failure.text || !remote->courier)
        return false;
    courier_read_status(remote->courier, &status);
    /* A collector that has worked may only be restarting. */
    if (!status.failing_since_ns || (status.receipt.next && !status.is_refused &&
                                     clock_now_ns() < status.failing_since_ns + SILENT_OUTAGE_NS))
        return false;
    remote->told_failure = status.failure;
    error_set(warning, EIO, "cannot send to %s: %s (the job runs on, and its recording is kept)",
              remote->options->url, status.failure.text);
    return true;
}

void remote_sink_describe(struct sink *sink, struct delivery *delivery)
{
    struct remote *remote = (struct remote *)sink;
    struct courier_status status = {0};

    if (remote->courier)
        courier_read_status(remote->courier, &status);
    *delivery = (struct delivery){.has_arrived = status.receipt.next && !status.failing_since_ns};
    snprintf(delivery->folder, sizeof(delivery->folder), "%s",
             remote->options->keeps_copy ? remote->folder : status.receipt.folder);
}

static void leave_rest(struct remote *remote, const struct courier_status *status,
                       struct delivery *delivery)
{
    const struct net_options *options = remote->options;
    bool is_told = strcmp(remote->told_failure.text, status->failure.text) == 0;
    char *cause = text_format("not all has arrived at %s%s%s", options->url, is_told ? "" : ": ",
                              is_told ? "" : status->failure.text);
    struct error error;

    delivery->has_arrived = false;
    if (spool_keep(remote->spool, &error) < 0) {
        snprintf(delivery->warning, sizeof(delivery->warning), "%s. The rest is lost: %s", cause,
                 error.text);
    } else {
        const char *folder = spool_folder(remote->spool);
        char *quoted = text_quote(folder);

        snprintf(delivery->folder, sizeof(delivery->folder), "%s", folder);
        snprintf(delivery->warning, sizeof(delivery->warning),
                 "%s. The rest is on disk; deliver it with: perfd send %s%s", cause, quoted,
                 options->repetition);
        free(quoted);
    }
    free(cause);
}

void remote_sink_finish(struct sink *sink, struct delivery *delivery)
{
    struct remote *remote = (struct remote *)sink;
    uint64_t wait_ns = subtract_capped(remote->options->wait_ns, remote->waited_ns);
    bool has_arrived =
        remote->courier && courier_deliver(remote->courier, clock_now_ns() + wait_ns);
    struct courier_status status;

    remote_sink_describe(sink, delivery);
    if (!remote->courier)
        return;
    courier_read_status(remote->courier, &status);
    if (!has_arrived)
        leave_rest(remote, &status, delivery);
    else
        spool_discard(remote->spool);
    if (has_arrived && status.has_left_hole)
        snprintf(delivery->warning, sizeof(delivery->warning),
                 "%s has lost frames that it had stored, so its copy lacks part of the timeline",
                 remote->options->url);
}
