/* Connects within a bounded time, whatever the server does. */
#pragma once

#include <nats/nats.h>

#define HANDSHAKE_TIMEOUT_S 3

/* As natsConnection_Connect(), for settings that name one server, with that port. */
natsStatus handshake_connect(natsConnection **connection, natsOptions *settings, const char *port);
