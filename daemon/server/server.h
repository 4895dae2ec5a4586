/* The daemon's socket: segments from agents, and perfd-run's requests of daemon/control.h. */
#pragma once

#include "daemon/snapshots.h"

struct server;

/* Takes over the listener. */
struct server *server_create(struct snapshots *snapshots, struct sink *remote, int listener);
/* Tells the clients that still wait that the recording is finished. */
void server_destroy(struct server *server, struct delivery *delivery);

/* Takes in all that has arrived, without waiting. */
void server_poll(struct server *server);

/* After a drain: answers the clients that wait for the recording, where it is time to. */
void server_answer(struct server *server);

/* Has one perfd-run show this while its job runs, once snapshots_stored() says so of `count`. */
void server_announce(struct server *server, const char *text, uint64_t count);
/* Whether a perfd-run is listening, and no other notice waits. */
bool server_can_announce(const struct server *server);

/* Is there a perfd-run whose job has yet to start or end? */
bool server_is_needed(const struct server *server);

/* From here on, a perfd-run that comes starts another daemon. */
void server_stop_listening(struct server *server);
