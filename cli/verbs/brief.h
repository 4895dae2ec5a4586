/* The few lines on standard error with which perfd-run and perfd attach end. */
#pragma once

#include "daemon/sinks/remote.h"

/* From the totals alone. With a `remedy` the whole job has ended, so absent ranks are missing. */
int brief_tell(const char *recording, const char *remedy, struct error *error);

/* The same for one that was streamed, as far as it can be read from here; and where it went. */
void brief_tell_delivery(const struct net_options *net, const struct delivery *delivery,
                         const char *remedy);
