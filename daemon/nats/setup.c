/* Makes the streams as large and as safe as the servers allow, or checks the site's. */
#include "daemon/nats/setup.h"

#include <string.h>

#include "daemon/collector/log.h"
#include "daemon/nats/wire.h"

#define REPLICAS_MAX 3
#define DUPLICATE_WINDOW_NS (30 * NS_PER_S)
#define OWNER_AGE_NS (30 * 24 * 3600 * NS_PER_S)
#define STREAM_BYTES_MIN MIB

struct plan {
    const char *name;
    const char *subject;
    const char *info_subject;
    const char *create_subject;
    uint64_t bytes_max;
    uint64_t age_ns;
    int messages_per_subject;
};

#define NAMES(stream, subject) stream, subject, BUS_API "INFO." stream, BUS_API "CREATE." stream

/* A server reserves what a stream may take, so frames can never crowd the owners out. */
static const struct plan owners_plan = {NAMES(WIRE_OWNERS_STREAM, WIRE_OWNERS_SUBJECT ">"),
                                        32 * MIB, OWNER_AGE_NS, 1};
static const struct plan frames_plan = {NAMES(WIRE_FRAMES_STREAM, WIRE_FRAMES_SUBJECT "*"),
                                        16 * GIB, 0, -1};

static bool lacks_room(const struct bus *bus)
{
    return bus->code == JSStorageResourcesExceededErr || bus->code == JSClusterNoPeersErr ||
           bus->code == JSInsufficientResourcesErr ||
           bus->code == JSStreamMaxStreamBytesExceededErr;
}

static int create(struct bus *bus, const struct plan *plan, int replicas, json_t **info,
                  struct error *error)
{
    int result = 0;

    for (uint64_t bytes = plan->bytes_max; bytes >= STREAM_BYTES_MIN; bytes /= 2) {
        json_t *config =
            json_pack("{s:s,s:[s],s:s,s:s,s:s,s:i,s:I,s:I,s:I,s:i}", "name", plan->name, "subjects",
                      plan->subject, "retention", "limits", "storage", "file", "discard", "new",
                      "num_replicas", replicas, "max_bytes", (json_int_t)bytes, "max_age",
                      (json_int_t)plan->age_ns, "duplicate_window", (json_int_t)DUPLICATE_WINDOW_NS,
                      "max_msgs_per_subject", plan->messages_per_subject);

        result = bus_ask(bus, plan->create_subject, config, info, error);
        if (result == 0 || !lacks_room(bus))
            break;
    }
    return result;
}

static int find_or_create(struct bus *bus, const struct plan *plan, int server_count, bool is_quiet,
                          json_t **info, struct error *error)
{
    int result = bus_ask(bus, plan->info_subject, json_object(), info, error);
    int replicas = REPLICAS_MAX;
    json_int_t bytes = 0;

    if (bus->code != JSStreamNotFoundErr)
        return result;
    result = create(bus, plan, replicas, info, error);
    /* If three servers are named, the third may only be late. */
    if (lacks_room(bus) && server_count < REPLICAS_MAX)
        result = create(bus, plan, replicas = 2, info, error);
    if (bus->code == JSStreamReplicasNotSupportedErr)
        result = create(bus, plan, replicas = 1, info, error);
    /* Another collector was faster. */
    if (bus->code == JSStreamNameExistErr)
        return bus_ask(bus, plan->info_subject, json_object(), info, error);
    if (result == 0 && !is_quiet && plan == &frames_plan &&
        json_unpack(*info, "{s:{s:I}}", "config", "max_bytes", &bytes) == 0)
        collector_log("Made the stream %s, for %ju MiB on %d server%s.", plan->name,
                      (uintmax_t)bytes / MIB, replicas, replicas > 1 ? "s" : "");
    return result;
}

static bool has_text(const json_t *config, const char *key, const char *text)
{
    return strcmp(json_string_value(json_object_get(config, key)) ?: "", text) == 0;
}

static bool has_limit(const json_t *config, const char *key)
{
    return json_integer_value(json_object_get(config, key)) > 0;
}

static int check(const struct plan *plan, const json_t *config, struct error *error)
{
    bool is_of_frames = plan == &frames_plan;
    const char *fault = NULL;

    if (has_text(config, "retention", "interest"))
        fault = "interest retention";
    else if (json_is_true(json_object_get(config, "no_ack")))
        fault = "no_ack";
    else if (is_of_frames && json_is_true(json_object_get(config, "deny_delete")))
        fault = "deny_delete";
    if (fault)
        return error_set(error, BUS_REFUSED,
                         "the stream %s has %s, which perfd cannot work with; change that, or "
                         "delete the stream",
                         plan->name, fault);
    if (is_of_frames && (has_limit(config, "max_age") ||
                         (has_limit(config, "max_msgs_per_subject") &&
                          !json_is_true(json_object_get(config, "discard_new_per_subject"))) ||
                         (has_text(config, "discard", "old") &&
                          (has_limit(config, "max_bytes") || has_limit(config, "max_msgs")))))
        collector_log("the stream %s may discard frames before they are collected; give it "
                      "`discard: new`, and no limit by age or by subject",
                      plan->name);
    return 0;
}

static int set_up(struct bus *bus, const struct plan *plan, int server_count, bool is_quiet,
                  struct error *error)
{
    json_t *info = NULL;
    struct error cause;

    int result = find_or_create(bus, plan, server_count, is_quiet, &info, &cause);
    if (result < 0)
        return error_set(error, -result, "cannot set up the stream %s: %s", plan->name, cause.text);
    result = check(plan, json_object_get(info, "config"), error);
    json_decref(info);
    return result;
}

int setup_streams(struct bus *bus, int server_count, bool is_quiet, struct error *error)
{
    return set_up(bus, &owners_plan, server_count, is_quiet, error)
               ?: set_up(bus, &frames_plan, server_count, is_quiet, error);
}
