/* What the parts of the server share. */
#pragma once

#include "daemon/server/server.h"

enum connection_state {
    CONNECTION_NEW,
    CONNECTION_CLIENT,    /* It has said HELLO. */
    CONNECTION_LINGERING, /* It has said ENDED. */
    CONNECTION_FLUSHING,  /* Its totals are on their way to the sink. */
    CONNECTION_PASSING,   /* It waits for a drain that covers the time when it came. */
    CONNECTION_HELD,      /* The same, and then for its probes. */
    CONNECTION_ANSWERED,
};

struct connection {
    struct server *server;
    int fd;
    struct event *event;
    enum connection_state state;
    uint64_t accepted_ns;
    Perfd__V1__Process *child;
    uint64_t linger_until_ns;
    uint64_t awaited_count;
    pid_t passing_pid;
};

struct server {
    struct recorder *recorder;
    struct snapshots *snapshots;
    struct sink *remote;
    struct delivery *delivery; /* At the end. Its warning goes to one perfd-run. */
    int listener;
    struct event *event;
    ARRAY(struct connection *) connections;
    bool has_had_client;
    char *notice;
    uint64_t notice_count;
};

/* server.c */
void connection_close(struct connection *connection);

/* requests.c: acts on the next packet, if there is one. Returns whether the connection goes on. */
bool connection_take_packet(struct connection *connection);

/* answers.c: `with_warning` adds the oldest warning that no perfd-run has shown. */
void connection_reply(struct connection *connection, bool with_warning);
