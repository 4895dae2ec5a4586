/* Stands in for both ends of NATS, in a build without nats.c. */
#include <errno.h>

#include "daemon/collector/collector.h"
#include "daemon/nats/wire.h"
#include "daemon/sinks/link.h"

static int refuse(UNUSED const struct net_options *options, struct error *error)
{
    return error_set(error, ENOTSUP,
                     "this perfd was built without libnats; build it with -Dnats=enabled");
}

const struct link_type nats_link = {.scheme = WIRE_SCHEME, .is_absent = true, .check = refuse};

int collector_drain_nats(UNUSED const struct collector_options *options,
                         const struct net_options *net, struct error *error)
{
    return refuse(net, error);
}
