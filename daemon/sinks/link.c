/* All links. */
#include "daemon/sinks/link.h"

#include <errno.h>

#include "shared/util/text.h"

static const struct link_type *const link_types[] = {&collector_link, &nats_link};

const struct link_type *link_find_type(const char *url)
{
    for (size_t i = 0; i < LENGTH(link_types); i++) {
        if (text_after(url, link_types[i]->scheme))
            return link_types[i];
    }
    return NULL;
}

int link_check(const struct net_options *options, struct error *error)
{
    const struct link_type *type = link_find_type(options->url);

    if (!type)
        return error_set(error, EINVAL, "'%s' is neither perfd://HOST:PORT nor nats://HOST:PORT",
                         options->url);
    return type->check(options, error);
}
