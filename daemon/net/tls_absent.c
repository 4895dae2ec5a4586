/* Stands in for the collector and the link to it, in a build without OpenSSL. */
#include <errno.h>

#include "daemon/collector/collector.h"
#include "daemon/net/address.h"
#include "daemon/sinks/link.h"

static int refuse(UNUSED const struct net_options *options, struct error *error)
{
    return error_set(error, ENOTSUP,
                     "this perfd was built without OpenSSL; build it with -Dtls=enabled");
}

const struct link_type collector_link = {
    .scheme = ADDRESS_SCHEME,
    .is_absent = true,
    .check = refuse,
};

int collector_listen(UNUSED const struct collector_options *options, const struct net_options *net,
                     struct error *error)
{
    return refuse(net, error);
}
