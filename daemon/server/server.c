/* Accepts connections from this user's processes, and closes them. */
#include "daemon/server/server.h"

#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include "daemon/server/state.h"
#include "shared/util/memory.h"

void connection_close(struct connection *connection)
{
    struct server *server = connection->server;

    for (size_t i = 0; i < server->connections.count; i++) {
        if (server->connections.items[i] == connection)
            array_swap_remove(&server->connections, i);
    }
    if (connection->state != CONNECTION_NEW)
        recorder_drain_within(server->recorder, 0);
    event_free(connection->event);
    close(connection->fd);
    free(connection);
}

static void on_readable(UNUSED evutil_socket_t fd, UNUSED short what, void *connection)
{
    if (!connection_take_packet(connection))
        connection_close(connection);
}

static bool peer_is_own_user(int fd)
{
    struct ucred peer;

    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof(peer)}) == 0 &&
           peer.uid == geteuid();
}

static void accept_connections(struct server *server)
{
    for (int fd; (fd = accept4(server->listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;) {
        if (!peer_is_own_user(fd)) {
            close(fd);
            continue;
        }

        struct connection *connection = memory_new(1, sizeof(*connection));
        *connection = (struct connection){server, fd, .accepted_ns = clock_now_ns()};
        connection->event = memory_check(
            event_new(server->recorder->events, fd, EV_READ | EV_PERSIST, on_readable, connection));
        event_add(connection->event, NULL);
        array_append(&server->connections, connection);
        /* A long backlog would otherwise take the descriptors that its segments need. */
        on_readable(fd, EV_READ, connection);
    }
    /* With no descriptor left, the listener would wake the loop without end. Drains try again. */
    if (errno == EMFILE || errno == ENFILE) {
        event_del(server->event);
        recorder_note(server->recorder, NULL,
                      "The daemon ran out of descriptors, so some processes and names may be "
                      "missing; raise `ulimit -n`");
    } else if (!event_pending(server->event, EV_READ, NULL)) {
        event_add(server->event, NULL);
    }
}

void server_poll(struct server *server)
{
    /* An accept that finds nothing has still made a socket, which is slow. */
    if (poll(&(struct pollfd){.fd = server->listener, .events = POLLIN}, 1, 0) != 0 ||
        !event_pending(server->event, EV_READ, NULL))
        accept_connections(server);
    for (size_t i = server->connections.count; i-- > 0;) {
        struct connection *connection = server->connections.items[i];

        if (connection->state == CONNECTION_NEW)
            on_readable(connection->fd, EV_READ, connection);
    }
}

static void on_connection(UNUSED evutil_socket_t fd, UNUSED short what, void *server)
{
    server_poll(server);
}

struct server *server_create(struct snapshots *snapshots, struct sink *remote, int listener)
{
    struct server *server = memory_new(1, sizeof(*server));

    *server = (struct server){snapshots->recorder, snapshots, remote, .listener = listener};
    fcntl(listener, F_SETFL, O_NONBLOCK);
    server->event = memory_check(
        event_new(server->recorder->events, listener, EV_READ | EV_PERSIST, on_connection, server));
    event_add(server->event, NULL);
    return server;
}

bool server_is_needed(const struct server *server)
{
    array_for_each(connection, &server->connections) {
        /* The first perfd-run has connected before the daemon starts, but may be slow to speak. */
        if ((*connection)->state == CONNECTION_CLIENT ||
            ((*connection)->state == CONNECTION_NEW && !server->has_had_client))
            return true;
    }
    return false;
}

void server_stop_listening(struct server *server)
{
    event_free(server->event);
    close(server->listener);
    for (size_t i = server->connections.count; i-- > 0;) {
        if (server->connections.items[i]->state == CONNECTION_NEW)
            connection_close(server->connections.items[i]);
    }
}

void server_destroy(struct server *server, struct delivery *delivery)
{
    server->delivery = delivery;
    for (size_t i = server->connections.count; i-- > 0;) {
        struct connection *connection = server->connections.items[i];

        if (connection->state != CONNECTION_ANSWERED)
            connection_reply(connection, true);
        connection_close(connection);
    }
    array_finish(&server->connections);
    free(server->notice);
    free(server);
}
