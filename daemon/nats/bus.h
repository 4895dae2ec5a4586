/*
 * A connection to NATS, and requests to JetStream over it. It does not reconnect, and so never
 * replays anything by itself. Errors do not name the URL.
 */
#pragma once

#include <errno.h>
#include <jansson.h>
#include <nats/nats.h>

#include "daemon/net/options.h"
#include "shared/util/error.h"

#define BUS_REFUSED EACCES
/* Nothing listens on the subject: there is no such stream, or it has no leader just now. */
#define BUS_NO_RESPONDER ENXIO
/* JetStream has answered with an error, whose number is in `code`. */
#define BUS_DECLINED EREMOTEIO

#define BUS_API "$JS.API.STREAM."

struct bus {
    natsConnection *connection;
    int code;
};

struct bus_request {
    const char *subject;
    const char *header; /* One at most. */
    const char *header_value;
    const void *data;
    size_t size;
};

/* Without using the network. Returns how many servers the URL names. */
int bus_check(const struct net_options *options, struct error *error);

/* To any one of the servers. */
int bus_connect(struct bus *bus, const struct net_options *options, struct error *error);
void bus_close(struct bus *bus);
bool bus_is_connected(const struct bus *bus);

/* The caller destroys the reply. */
int bus_request(struct bus *bus, const struct bus_request *request, natsMsg **reply,
                struct error *error);

/* `answer` may be null here and below. Else the caller releases it. */
int bus_read_answer(struct bus *bus, const char *text, size_t size, json_t **answer,
                    struct error *error);

/* Waits until a stream has stored the message. */
int bus_publish(struct bus *bus, const struct bus_request *request, json_t **answer,
                struct error *error);

/* A call of JetStream's API. It takes `question`. */
int bus_ask(struct bus *bus, const char *subject, json_t *question, json_t **answer,
            struct error *error);
