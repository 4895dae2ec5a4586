/*
 * A thread with an event loop that serves connections. It never waits for a peer. It does wait for
 * the disk, so there are many.
 */
#pragma once

#include "daemon/collector/dialogue.h"
#include "daemon/net/tls.h"

struct worker;

/* Past `strangers_max` connections that have given no token, the oldest makes way. */
int worker_create(struct reception *reception, SSL_CTX *tls, size_t strangers_max,
                  struct worker **worker);
/* Closes its connections. */
void worker_destroy(struct worker *worker);

/* Takes over a socket that does not block. */
void worker_adopt(struct worker *worker, int fd);
