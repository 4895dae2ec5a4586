/* A link carries one file's frames to another machine. Its calls block, each for a bounded time. */
#pragma once

#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

#include "daemon/net/options.h"
#include "shared/util/error.h"

/* A function fails with this where trying again soon is pointless, as with a wrong token. */
#define LINK_REFUSED EACCES

struct link_request {
    const struct net_options *options;
    const char *name;
    const uint8_t *first_frame;
    size_t first_frame_size;
    uint64_t resend_from; /* The sender has every frame from this number on. */
    uint64_t confirmed;   /* The `next` of its last receipt, or 0. */
};

struct link_receipt {
    uint64_t next;         /* The other side has on disk, or does not want, every earlier frame. */
    char folder[PATH_MAX]; /* Where the recording is there, if that is known. */
};

struct link {
    const struct link_type *type;
};

/* Errors give the cause and the remedy, but not the URL. After one, the link is only closed. */
struct link_type {
    const char *scheme;
    bool is_absent; /* From this build. Then it has only check(), which says how to get it. */
    /* Checks the options, without using the network. */
    int (*check)(const struct net_options *options, struct error *error);
    int (*open)(const struct link_request *request, struct link **link,
                struct link_receipt *receipt, struct error *error);
    /* Frames come in rising order from receipt->next on. They may wait for the next flush. */
    int (*send)(struct link *link, const uint8_t *frame, size_t size, struct error *error);
    /* Waits until all that was sent is on disk there. */
    int (*flush)(struct link *link, uint64_t *next, struct error *error);
    /*
     * Only for a relay, which cannot tell what the collector has: the `next` of what it has taken,
     * also after a failure.
     */
    uint64_t (*count_stored)(struct link *link);
    void (*close)(struct link *link);
};

extern const struct link_type collector_link, nats_link;

/* Returns null if no link has the URL's scheme. */
const struct link_type *link_find_type(const char *url);

int link_check(const struct net_options *options, struct error *error);
