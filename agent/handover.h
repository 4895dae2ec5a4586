/* The agent's side of the daemon's socket. Nothing here waits for the daemon. */
#pragma once

#include "agent/segment.h"

/* Sends the segment's descriptor; or with an `error`, a positive errno, why there is none. */
void handover_send(struct segment *segment, const char *socket_name, int error);

/* It costs a connection. */
bool handover_daemon_lives(const char *socket_name);
