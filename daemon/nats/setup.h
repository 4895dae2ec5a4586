/* The two streams: that of the frames, and that of the recordings' owners. */
#pragma once

#include "daemon/nats/bus.h"

/* Makes those that are missing. Fails with -BUS_REFUSED over one that cannot serve. */
int setup_streams(struct bus *bus, int server_count, bool is_quiet, struct error *error);
