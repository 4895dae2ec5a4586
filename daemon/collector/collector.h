/* The collector's entry points. Each serves until SIGINT, SIGTERM or SIGHUP. */
#pragma once

#include "daemon/net/options.h"
#include "shared/util/error.h"

#define COLLECTOR_CONFIG_NAME "collector.conf"

struct collector_options {
    char *folder;
    char *listen;    /* Null for the default, like the next. */
    char *advertise; /* The host by which senders reach it. */
    char *nats;      /* The servers, as a URL. */
    uint32_t senders_max;
    bool is_quiet;
};

/* Takes senders over TLS. Once it is ready, it writes its config file for them. */
int collector_listen(const struct collector_options *options, const struct net_options *net,
                     struct error *error);

/* Takes its share of the recordings in JetStream at net->url, and writes that file too. */
int collector_drain_nats(const struct collector_options *options, const struct net_options *net,
                         struct error *error);
