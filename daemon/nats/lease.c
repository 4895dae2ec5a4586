/* An entry is "FOLDER COLLECTOR", and is written only over the revision that was read. */
#include "daemon/nats/lease.h"

#include <inttypes.h>
#include <string.h>

#include "daemon/nats/stream.h"
#include "shared/segment/clock.h"
#include "shared/util/text.h"

#define RENEWAL_NS NS_PER_S
#define EXPIRY_NS (5 * NS_PER_S)
#define NOBODY "-"

static int write_entry(struct lease *lease, struct bus *bus, const char *id, const char *folder,
                       const char *collector, struct error *error)
{
    char *subject = text_format(WIRE_OWNERS_SUBJECT "%s", id);
    char *revision = text_format("%" PRIu64, lease->revision);
    char *entry = text_format("%s %s", folder, collector);
    struct bus_request request = {subject, "Nats-Expected-Last-Subject-Sequence", revision, entry,
                                  strlen(entry)};
    uint64_t start_ns = clock_now_ns();
    json_t *answer = NULL;

    int result = bus_publish(bus, &request, &answer, error);
    if (result == 0)
        *lease = (struct lease){true, (uint64_t)json_integer_value(json_object_get(answer, "seq")),
                                start_ns, start_ns + RENEWAL_NS, false};
    json_decref(answer);
    free(subject);
    free(revision);
    free(entry);
    return result;
}

/* For how long the entry must have stood before this collector may write its own. */
static uint64_t find_wait_ns(const char *entry, const struct lease_holder *holder,
                             uint64_t patience_ns)
{
    const char *rest = text_after(entry, holder->folder);
    const char *collector = rest ? text_after(rest, " ") : NULL;

    /* `nats kv del` leaves an empty one. */
    if (!*entry)
        return patience_ns;
    if (!collector)
        return UINT64_MAX;
    return strcmp(collector, NOBODY) == 0 || strcmp(collector, holder->collector) == 0 ? 0
                                                                                       : EXPIRY_NS;
}

static int look(struct lease *lease, struct bus *bus, const char *id,
                const struct lease_holder *holder, uint64_t patience_ns, struct error *error)
{
    struct stream_message entry = {0};
    int result = stream_read_owner(bus, id, &entry, error);
    uint64_t now_ns = clock_now_ns();

    array_append(&entry.data, 0);

    uint64_t wait_ns = find_wait_ns((const char *)entry.data.items, holder, patience_ns);
    bool is_foreign = entry.data.items[0] && wait_ns == UINT64_MAX;
    array_finish(&entry.data);
    if (result < 0)
        return result;
    if (entry.sequence != lease->revision || !lease->since_ns)
        lease->since_ns = now_ns;
    lease->revision = entry.sequence;
    lease->is_held = false;
    lease->is_deserted = is_foreign && now_ns - lease->since_ns >= EXPIRY_NS;
    if (now_ns - lease->since_ns >= wait_ns)
        return write_entry(lease, bus, id, holder->folder, holder->collector, error);
    lease->next_look_ns = now_ns + MIN(wait_ns - (now_ns - lease->since_ns), RENEWAL_NS);
    return 0;
}

int lease_pursue(struct lease *lease, struct bus *bus, const char *id,
                 const struct lease_holder *holder, uint64_t patience_ns, struct error *error)
{
    int result = 0;

    if (clock_now_ns() < lease->next_look_ns)
        return 0;
    if (lease->is_held)
        result = write_entry(lease, bus, id, holder->folder, holder->collector, error);
    /* The entry may be this collector's own, whose receipt was lost. */
    if (!lease->is_held || (result < 0 && bus->code == JSStreamWrongLastSequenceErr))
        result = look(lease, bus, id, holder, patience_ns, error);
    return result < 0 && bus->code == JSStreamWrongLastSequenceErr ? 0 : result;
}

int lease_release(struct lease *lease, struct bus *bus, const char *id,
                  const struct lease_holder *holder, struct error *error)
{
    int result = lease->is_held ? write_entry(lease, bus, id, holder->folder, NOBODY, error) : 0;

    *lease = (struct lease){0};
    return result < 0 && bus->code == JSStreamWrongLastSequenceErr ? 0 : result;
}
