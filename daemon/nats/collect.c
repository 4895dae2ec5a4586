/* The collector behind NATS: sees which recordings have frames waiting, and serves its share. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "daemon/collector/collector.h"
#include "daemon/collector/log.h"
#include "daemon/collector/service.h"
#include "daemon/nats/intake.h"
#include "daemon/nats/lease.h"
#include "daemon/nats/setup.h"
#include "shared/segment/clock.h"
#include "shared/util/kernel.h"
#include "shared/util/map.h"
#include "shared/util/memory.h"
#include "shared/util/number.h"
#include "shared/util/text.h"
#include "shared/util/wait.h"

#define FOLDER_ID_NAME ".collector.id"
#define POLL_NS (200 * NS_PER_MS)
#define RETRY_NS NS_PER_S
#define IDLE_NS (30 * NS_PER_S)
#define START_WAIT_NS (30 * NS_PER_S)
#define PATIENCE_MAX_NS (1500 * NS_PER_MS)
#define FREE_BYTES_MIN MIB
#define RECORDINGS_MAX 10000
#define FIRST_FRAMES_BYTES_MAX (128 * MIB)
#define DESCRIPTORS_RESERVED 32

struct recording {
    char id[WIRE_ID_SIZE];
    struct lease lease;
    struct intake *intake; /* Null unless the lease is held. */
    bool has_told_of_owner;
    bool is_waiting;
    uint64_t waiting_ns; /* When it last was. */
    uint64_t retry_ns;   /* Not 0 after the depot has failed. */
};

struct collector {
    const struct collector_options *options;
    const struct net_options *net;
    int server_count;
    struct bus bus;
    struct lease_holder holder;
    struct intake_room room;
    struct map recordings; /* By id. */
    size_t held_count;
    json_t *stream_birth;
    sigset_t signals;
    bool is_ending;
    bool is_set_up;
    bool is_failing;
    bool is_disk_full;
};

static void pause_for(struct collector *collector, uint64_t time_ns)
{
    struct timespec time = wait_timespec(time_ns);

    collector->is_ending =
        collector->is_ending || sigtimedwait(&collector->signals, NULL, &time) > 0;
}

/* A symbolic link is made whole or not at all, whichever collector of the folder comes first. */
static int identify_folder(struct collector *collector, struct error *error)
{
    const char *folder = depot_path(collector->room.depot);
    char *id = collector->holder.folder;
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    wire_spell_id(wire_random(), id);

    int code = symlinkat(id, fd, FOLDER_ID_NAME) < 0 && errno != EEXIST ? errno : EBADMSG;
    ssize_t length = readlinkat(fd, FOLDER_ID_NAME, id, WIRE_ID_SIZE);
    fsync(fd);
    close(fd);
    if (length != WIRE_ID_SIZE - 1)
        return error_set(error, EIO, "cannot use the link %s/" FOLDER_ID_NAME ": %s", folder,
                         strerror(code));
    return 0;
}

static void add_setting(char **text, const char *name, const char *value)
{
    char *earlier = *text;

    if (!value)
        return;

    *text = text_format("%s%s = \"%s\"\n", earlier, name, value);
    free(earlier);
}

static int announce(const struct collector *collector, struct error *error)
{
    const struct net_options *net = collector->net;
    char *settings = text_format("send-to = %s\n", net->url);
    char *place = text_format("from %s", net->url);

    add_setting(&settings, "token", net->token);
    add_setting(&settings, "nats-user", net->nats_user);
    add_setting(&settings, "nats-password", net->nats_password);
    add_setting(&settings, "nats-creds", net->nats_creds);
    add_setting(&settings, "tls-ca", net->tls_ca);
    add_setting(&settings, "tls-cert", net->tls_cert);
    add_setting(&settings, "tls-key", net->tls_key);

    int result = service_announce(depot_path(collector->room.depot), settings,
                                  collector->options->is_quiet ? NULL : place, error);
    free(settings);
    free(place);
    return result;
}

static int get_ready(struct collector *collector, struct error *error)
{
    int result = 0;

    if (!bus_is_connected(&collector->bus)) {
        bus_close(&collector->bus);
        result = bus_connect(&collector->bus, collector->net, error);
    }
    if (result == 0 && !collector->is_set_up)
        result = setup_streams(&collector->bus, collector->server_count,
                               collector->options->is_quiet, error);
    collector->is_set_up = result == 0;
    return result;
}

static void stop_intake(struct collector *collector, struct recording *recording)
{
    collector->held_count -= recording->intake != NULL;
    intake_destroy(recording->intake);
    recording->intake = NULL;
}

static void note_waiting(struct collector *collector, const char *id)
{
    struct recording *recording = map_get(&collector->recordings, id, strlen(id)).pointer;

    if (!recording && collector->recordings.count < RECORDINGS_MAX) {
        recording = memory_new(1, sizeof(*recording));
        snprintf(recording->id, sizeof(recording->id), "%s", id);
        map_put(&collector->recordings, id, strlen(id))->pointer = recording;
    }
    if (recording) {
        recording->is_waiting = true;
        recording->waiting_ns = clock_now_ns();
    }
}

/* Other subjects have no owner, so every collector clears them. */
static int drop_strays(struct collector *collector, const char *id, struct error *error)
{
    struct intake *intake = intake_create(&collector->room, id);
    int result = intake_take_turn(intake, &collector->bus, error);

    intake_destroy(intake);
    return MIN(result, 0);
}

static int survey(struct collector *collector, struct error *error)
{
    json_t *info = NULL;
    const char *subject;
    json_t *count;

    int result =
        bus_ask(&collector->bus, BUS_API "INFO." WIRE_FRAMES_STREAM,
                json_pack("{s:s}", "subjects_filter", WIRE_FRAMES_SUBJECT "*"), &info, error);
    if (result < 0)
        return result;

    /* A stream that is made anew numbers its messages anew. */
    json_t *birth = json_incref(json_object_get(info, "created"));
    map_for_each(entry, &collector->recordings) {
        ((struct recording *)entry->value.pointer)->is_waiting = false;
        if (!json_equal(birth, collector->stream_birth))
            stop_intake(collector, entry->value.pointer);
    }
    json_decref(collector->stream_birth);
    collector->stream_birth = birth;
    json_object_foreach(json_object_get(json_object_get(info, "state"), "subjects"), subject, count)
    {
        const char *id = text_after(subject, WIRE_FRAMES_SUBJECT);

        if (id && strlen(id) == WIRE_ID_SIZE - 1 && !id[strspn(id, "0123456789abcdef")])
            note_waiting(collector, id);
        else if (id && !strpbrk(id, "*>"))
            result = result ?: drop_strays(collector, id, error);
    }
    json_decref(info);
    return result;
}

/* The busier a collector, the longer it leaves a new recording to the others. */
static uint64_t find_patience_ns(struct collector *collector)
{
    const char *folder = depot_path(collector->room.depot);
    struct statvfs disk;
    bool is_full = statvfs(folder, &disk) == 0 && disk.f_blocks &&
                   (uint64_t)disk.f_bavail * disk.f_frsize < FREE_BYTES_MIN;

    if (is_full && !collector->is_disk_full)
        collector_log("the disk of %s is full, so this collector takes no new recording", folder);
    collector->is_disk_full = is_full;
    return is_full ? UINT64_MAX
                   : PATIENCE_MAX_NS * collector->held_count / (collector->held_count + 2);
}

/* Returns how many messages it has read. */
static int serve_recording(struct collector *collector, struct recording *recording,
                           struct error *error)
{
    struct lease *lease = &recording->lease;

    if (!recording->is_waiting && !lease->is_held)
        return 0;

    int result = lease_pursue(lease, &collector->bus, recording->id, &collector->holder,
                              lease->is_held ? 0 : find_patience_ns(collector), error);
    if (!lease->is_held)
        stop_intake(collector, recording);
    if (lease->is_deserted && !recording->has_told_of_owner)
        collector_log("the frames of %s wait for the collector of another folder; start that, or "
                      "free them by deleting the key %s from the bucket " WIRE_OWNERS_BUCKET,
                      recording->id, recording->id);
    recording->has_told_of_owner |= lease->is_deserted;
    if (result < 0 || !lease->is_held || !recording->is_waiting ||
        clock_now_ns() < recording->retry_ns)
        return result;
    if (!recording->intake) {
        recording->intake = intake_create(&collector->room, recording->id);
        collector->held_count++;
    }
    result = intake_take_turn(recording->intake, &collector->bus, error);
    if (result != -INTAKE_NOT_STORED) {
        recording->retry_ns = 0;
        return result;
    }
    if (!recording->retry_ns)
        collector_log("%s; its frames wait in NATS", error->text);
    recording->retry_ns = clock_now_ns() + RETRY_NS;
    return 0;
}

/* A lease that cannot be released expires. */
static void forget_idle(struct collector *collector)
{
    ARRAY(struct recording *) idle = {0};
    bool can_release = collector->is_set_up;
    struct error ignored;

    map_for_each(entry, &collector->recordings) {
        struct recording *recording = entry->value.pointer;

        if (collector->is_ending || clock_now_ns() > recording->waiting_ns + IDLE_NS)
            array_append(&idle, recording);
    }
    for (size_t i = 0; i < idle.count; i++) {
        struct recording *recording = idle.items[i];

        stop_intake(collector, recording);
        can_release =
            can_release && lease_release(&recording->lease, &collector->bus, recording->id,
                                         &collector->holder, &ignored) == 0;
        map_remove(&collector->recordings, recording->id, strlen(recording->id));
        free(recording);
    }
    array_finish(&idle);
}

/* Returns 1 if there may be more to do at once. One recording's trouble spares the others. */
static int make_round(struct collector *collector, struct error *error)
{
    uint64_t start_ns = clock_now_ns();
    int failure = get_ready(collector, error) ?: survey(collector, error);
    bool is_busy = false;

    if (failure < 0)
        return failure;
    map_for_each(entry, &collector->recordings) {
        struct error trouble;
        int result = serve_recording(collector, entry->value.pointer, &trouble);

        if (result < 0) {
            failure = result;
            *error = trouble;
        }
        is_busy |= result > 0;
        pause_for(collector, 0);
        if (collector->is_ending || result == -ETIMEDOUT || result == -ECONNRESET)
            break;
    }
    return failure ?: is_busy && clock_now_ns() > start_ns + POLL_NS;
}

static void serve(struct collector *collector)
{
    struct error error;

    while (!collector->is_ending) {
        int result = make_round(collector, &error);

        if (result < 0 && !collector->is_failing)
            collector_log("cannot collect from %s: %s (it keeps trying)", collector->net->url,
                          error.text);
        if (result >= 0 && collector->is_failing && !collector->options->is_quiet)
            collector_log("Collecting from %s again.", collector->net->url);
        collector->is_failing = result < 0;
        collector->is_set_up &= result >= 0;
        /* Its server may be the one that is cut off from the rest, or has lost its replica. */
        if (result < 0)
            bus_close(&collector->bus);
        pause_for(collector, result < 0 ? RETRY_NS : result ? 0 : POLL_NS);
        forget_idle(collector);
    }
}

/* A cluster that has just started needs some seconds to choose its leaders. */
static int start(struct collector *collector, struct error *error)
{
    uint64_t deadline_ns = clock_now_ns() + START_WAIT_NS;
    struct error cause;
    int result;

    while ((result = get_ready(collector, &cause)) < 0 && !collector->is_ending &&
           clock_now_ns() < deadline_ns &&
           (result == -ETIMEDOUT || collector->bus.code == JSClusterNotAvailErr ||
            collector->bus.code == JSClusterNoPeersErr ||
            collector->bus.code == JSInsufficientResourcesErr))
        pause_for(collector, POLL_NS);
    if (result < 0)
        return error_set(error, EIO, "cannot collect from %s: %s", collector->net->url, cause.text);
    return announce(collector, error);
}

int collector_drain_nats(const struct collector_options *options, const struct net_options *net,
                         struct error *error)
{
    struct collector collector = {options, net, .server_count = bus_check(net, error)};
    int lock_fd = -1;

    if (collector.server_count < 0)
        return -EINVAL;

    int result = depot_create(options->folder, options->is_quiet, &collector.room.depot, error);
    if (result < 0)
        return result;
    collector.room.files_left =
        subtract_capped(kernel_raise_limit(RLIMIT_NOFILE, 1 << 20), DESCRIPTORS_RESERVED);
    collector.room.bytes_left = FIRST_FRAMES_BYTES_MAX;
    wire_spell_id(wire_random(), collector.holder.collector);
    /* Before nats.c starts its threads, which inherit this. */
    service_list_signals(&collector.signals);
    sigprocmask(SIG_BLOCK, &collector.signals, NULL);
    result = service_claim_folder(depot_path(collector.room.depot), true, &lock_fd, error);
    result = result ?: identify_folder(&collector, error) ?: start(&collector, error);
    if (result == 0)
        serve(&collector);

    map_finish(&collector.recordings);
    json_decref(collector.stream_birth);
    bus_close(&collector.bus);
    depot_destroy(collector.room.depot);
    if (lock_fd >= 0)
        close(lock_fd);
    return result;
}
