/* The client's side of daemon/control.h. No call waits for the daemon without a bound. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "daemon/control.h"
#include "shared/util/error.h"

struct client {
    int socket; /* -1 while there is no connection. Any failed call closes it. */
    pid_t daemon_pid;
    int send_wait_s; /* For how long the daemon may wait for a collector at the end. */
};

struct client_start {
    const struct daemon_options *options;
    /* Called only if this process is about to start the daemon. Its failure is the connection's. */
    int (*prepare)(void *context, struct error *error);
    void *context;
};

/*
 * Connects to the job's daemon on this node, and says HELLO. If there is no daemon, forks one that
 * is detached: in a session of its own, on any CPU, and holding nothing of the job's.
 */
int client_connect(struct client *client, const struct client_start *start,
                   struct control_reply *reply, struct error *error);
void client_close(struct client *client);

/* Says PASSING to the daemon of that name. If that fails, the caller has nothing to do about it. */
void client_pass_by(const char *name);

/* The child, between fork and exec, sends JOIN. Its parent then takes the reply. */
void client_send_join(const struct client *client);
int client_await_join(struct client *client, struct control_reply *reply, struct error *error);

/* While it listens, a notice from the daemon raises SIGIO, with the socket as `si_fd`. */
void client_listen(const struct client *client, bool listens);
void client_show_notices(struct client *client);

/* Sends ENDED with the request's other fields, and waits until the recording is up to date. */
int client_report_end(struct client *client, struct control_request request,
                      struct control_reply *reply, struct error *error);
