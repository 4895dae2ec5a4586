/* The sink that streams to a collector. Its last three functions are for the main thread. */
#pragma once

#include <limits.h>
#include <stdbool.h>

#include "daemon/net/options.h"
#include "shared/util/error.h"

struct sink;

/* What became of a recording. */
struct delivery {
    char folder[PATH_MAX]; /* Where it is: here, or else at the collector. It may be empty. */
    bool has_arrived;
    char warning[2048];
};

/* `folder` gives the recording its name, and takes the local copy or what cannot be delivered. */
struct sink *remote_sink_create(const struct net_options *options, const char *folder,
                                const char *host);

/* Returns whether there is something that the user should be told at once. It comes only once. */
bool remote_sink_take_warning(struct sink *sink, struct error *warning);

/* As of now. */
void remote_sink_describe(struct sink *sink, struct delivery *delivery);

/* After the last frame: waits a bounded time, and leaves what has not arrived as a recording. */
void remote_sink_finish(struct sink *sink, struct delivery *delivery);
