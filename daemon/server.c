/* Accepts connections from this user's processes, and answers their requests. */
#include "daemon/server.h"

#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "daemon/control.h"
#include "daemon/job/describe.h"
#include "daemon/job/ending.h"
#include "daemon/sources/agent/segment.h"
#include "shared/util/file.h"
#include "shared/util/memory.h"

#define NAMES_PATIENCE_NS (2 * NS_PER_S)
#define ANSWER_INTERVAL_NS (2 * NS_PER_MS)
#define PACKET_DESCRIPTORS_MAX 4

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

struct packet {
    union {
        uint32_t type;
        struct handover_packet handover;
        struct control_request request;
    };
    size_t size;
    pid_t sender;
    int fd;
};

static void close_connection(struct connection *connection)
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

static void reply(struct connection *connection, bool with_warning)
{
    struct server *server = connection->server;
    struct recorder *recorder = server->recorder;
    struct control_reply answer = {.finished = recorder->node->finished};

    snprintf(answer.output, sizeof(answer.output), "%s", recorder->options->output);
    for (enum source_id id = 0; id < SOURCE_COUNT; id++) {
        const Perfd__V1__Source *row = recorder->source_rows[id];

        answer.working_sources |= (uint32_t)(row->state != PERFD__V1__SOURCE__STATE__OFF) << id;
        snprintf(answer.reasons[id], sizeof(answer.reasons[id]), "%s",
                 *row->reason ? row->reason
                              : "it is off; add it to --with of the job's first perfd-run");
    }
    if (with_warning && recorder->shown_warnings < recorder->warnings.count)
        snprintf(answer.warning, sizeof(answer.warning), "%s",
                 recorder->warnings.items[recorder->shown_warnings++]);
    if (server->remote)
        answer.send_wait_ns = recorder->options->net.wait_ns;
    if (server->delivery) {
        answer.delivery = *server->delivery;
        *server->delivery->warning = '\0';
    } else if (server->remote) {
        remote_sink_describe(server->remote, &answer.delivery);
    }
    send(connection->fd, &answer, sizeof(answer), MSG_NOSIGNAL | MSG_DONTWAIT);
}

static void take_end(struct connection *connection, const struct control_request *request)
{
    struct recorder *recorder = connection->server->recorder;
    Perfd__V1__Process *row = connection->child;
    struct process *process = row ? tasks_find_process(recorder, (pid_t)row->pid) : NULL;

    if (process && process->row == row) {
        process->has_wait_status = true;
        process->wait_status = request->wait_status;
        ending_notice(process);
    } else if (row) {
        ending_set_status(row, request->wait_status);
    }
    if (row)
        row->max_rss_bytes = MAX(row->max_rss_bytes, request->max_rss_bytes);
    if (*request->time_limit && memchr(request->time_limit, '\0', sizeof(request->time_limit)))
        recorder_set_fact(recorder, "exhausted_time_limit", request->time_limit);
    connection->state = CONNECTION_LINGERING;
    connection->linger_until_ns = clock_now_ns() + request->linger_ms * NS_PER_MS;
    recorder_drain_within(recorder, 0);
}

/* Returns whether the connection goes on. */
static bool take_request(struct connection *connection, const struct packet *packet)
{
    const struct control_request *request = &packet->request;

    if (packet->size != sizeof(*request) || request->version != CONTROL_VERSION) {
        /* A reply of the wrong size tells the client that the versions differ. */
        send(connection->fd, "?", 1, MSG_NOSIGNAL | MSG_DONTWAIT);
        return false;
    }
    if (request->type == CONTROL_HELLO && connection->state == CONNECTION_NEW) {
        connection->state = CONNECTION_CLIENT;
        connection->server->has_had_client = true;
        reply(connection, false);
    } else if (request->type == CONTROL_JOIN && connection->state == CONNECTION_CLIENT &&
               packet->sender > 0) {
        connection->child = recorder_join(connection->server->recorder, packet->sender)->row;
        reply(connection, true);
    } else if (request->type == CONTROL_ENDED && connection->state == CONNECTION_CLIENT) {
        take_end(connection, request);
    } else if (request->type == CONTROL_PASSING && connection->state == CONNECTION_NEW) {
        connection->state = CONNECTION_PASSING;
        connection->passing_pid = packet->sender;
        recorder_drain_within(connection->server->recorder, 0);
    } else {
        return false;
    }
    return true;
}

static void read_controls(struct msghdr *message, struct packet *packet)
{
    for (struct cmsghdr *header = CMSG_FIRSTHDR(message); header;
         header = CMSG_NXTHDR(message, header)) {
        if (header->cmsg_type == SCM_CREDENTIALS) {
            struct ucred sender;

            memcpy(&sender, CMSG_DATA(header), sizeof(sender));
            packet->sender = sender.pid;
        }
        for (size_t at = 0; header->cmsg_type == SCM_RIGHTS && CMSG_LEN(at) < header->cmsg_len;
             at += sizeof(int)) {
            if (packet->fd >= 0)
                close(packet->fd);
            memcpy(&packet->fd, CMSG_DATA(header) + at, sizeof(int));
        }
    }
}

/* Returns -EAGAIN if there is no packet yet, and another error if there will be none. */
static int receive(int fd, struct packet *packet)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct ucred)) +
                                          CMSG_SPACE(PACKET_DESCRIPTORS_MAX * sizeof(int))];
    struct msghdr message = {
        .msg_iov = &(struct iovec){&packet->request, sizeof(packet->request)},
        .msg_iovlen = 1,
        .msg_control = control,
        .msg_controllen = sizeof(control),
    };

    *packet = (struct packet){.fd = -1};

    ssize_t size = recvmsg(fd, &message, MSG_DONTWAIT | MSG_TRUNC | MSG_CMSG_CLOEXEC);
    if (size < 0)
        return -errno;
    read_controls(&message, packet);
    packet->size = (size_t)size;
    return 0;
}

/* A process sends one segment for each program that it runs, and they must stay in that order. */
static void queue_handover(struct recorder *recorder, struct handover handover)
{
    size_t index = recorder->handovers.count;
    struct handover *items = array_resize(&recorder->handovers, index + 1);

    for (; index > 0 && items[index - 1].received_ns > handover.received_ns; index--)
        items[index] = items[index - 1];
    items[index] = handover;
}

static void on_readable(UNUSED evutil_socket_t fd, UNUSED short what, void *context)
{
    struct connection *connection = context;
    struct recorder *recorder = connection->server->recorder;
    struct packet packet;

    int result = receive(connection->fd, &packet);
    if (result == -EAGAIN)
        return;
    if (packet.size == sizeof(packet.handover) && packet.type == HANDOVER_PACKET &&
        packet.sender > 0) {
        /* With neither a descriptor nor an error, the daemon had no number left for it. */
        int error = packet.handover.error ? packet.handover.error : EMFILE;

        /* If the very last were kept, no later agent could be told not to wait. */
        if (file_is_among_last(packet.fd)) {
            segment_abandon(packet.fd);
            close(packet.fd);
            packet.fd = -1;
        }
        queue_handover(recorder,
                       (struct handover){packet.sender, packet.fd, error, connection->accepted_ns});
        recorder_drain_within(recorder, 0);
        close_connection(connection);
        return;
    }
    if (packet.fd >= 0)
        close(packet.fd);
    if (packet.size == sizeof(packet.type) && packet.type == HANDOVER_HOLD && packet.sender > 0 &&
        connection->state == CONNECTION_NEW) {
        connection->state = CONNECTION_HELD;
        connection->passing_pid = packet.sender;
        recorder_drain_within(recorder, 0);
        return;
    }
    if (packet.size == 0 || !take_request(connection, &packet))
        close_connection(connection);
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

static bool is_ready_to_flush(const struct connection *connection, uint64_t now_ns)
{
    const struct recorder *recorder = connection->server->recorder;

    return connection->state == CONNECTION_LINGERING && now_ns >= connection->linger_until_ns &&
           (!connection->child || connection->child->end_ns) &&
           (!recorder->dictionary.awaited_count ||
            now_ns >= connection->linger_until_ns + NAMES_PATIENCE_NS);
}

bool server_can_announce(const struct server *server)
{
    array_for_each(item, &server->connections) {
        if ((*item)->state == CONNECTION_CLIENT && (*item)->child)
            return !server->notice;
    }
    return false;
}

void server_announce(struct server *server, const char *text, uint64_t count)
{
    free(server->notice);
    server->notice = text_copy(text);
    server->notice_count = count;
}

static void send_notice(struct server *server)
{
    struct control_reply notice = {.is_notice = true};

    if (!snapshots_stored(server->snapshots, server->notice_count)) {
        recorder_drain_within(server->recorder, RECORDER_GLANCE_NS);
        return;
    }
    snprintf(notice.warning, sizeof(notice.warning), "%s", server->notice);
    array_for_each(item, &server->connections) {
        if ((*item)->state == CONNECTION_CLIENT && (*item)->child &&
            send((*item)->fd, &notice, sizeof(notice), MSG_NOSIGNAL | MSG_DONTWAIT) > 0)
            break;
    }
    free(server->notice);
    server->notice = NULL;
}

static void answer_passing(struct connection *connection)
{
    struct recorder *recorder = connection->server->recorder;

    if (recorder->counter_time.ns < connection->accepted_ns) {
        recorder_drain_within(recorder, 0);
        return;
    }

    struct process *process = tasks_find_process(recorder, connection->passing_pid);
    if (process)
        describe_process(process);
    connection->state = CONNECTION_ANSWERED;
    reply(connection, false);
}

static bool has_hung_up(const struct connection *connection)
{
    return poll(&(struct pollfd){.fd = connection->fd, .events = POLLIN}, 1, 0) != 0;
}

static void release_held(struct server *server)
{
    struct recorder *recorder = server->recorder;

    for (size_t i = server->connections.count; i-- > 0;) {
        struct connection *connection = server->connections.items[i];

        if (connection->state != CONNECTION_HELD)
            continue;
        if (recorder->counter_time.ns < connection->accepted_ns) {
            recorder_drain_within(recorder, 0);
            continue;
        }
        /* One that has hung up has lost its patience, and may have ended. */
        if (!has_hung_up(connection)) {
            struct process *process =
                tasks_discover_process(recorder, connection->passing_pid, connection->accepted_ns);

            SOURCES_EACH(recorder, hold, process);
            if (has_hung_up(connection))
                recorder_note(recorder, source_name(SOURCE_PROBE),
                              "A process stopped waiting for its probes, so its first calls may be "
                              "missing; probe fewer functions");
        }
        close_connection(connection);
    }
}

void server_answer(struct server *server)
{
    uint64_t now_ns = clock_now_ns();
    uint64_t count = 0;

    if (server->notice)
        send_notice(server);
    release_held(server);
    array_for_each(item, &server->connections) {
        struct connection *connection = *item;

        if (connection->state == CONNECTION_PASSING)
            answer_passing(connection);
        if (is_ready_to_flush(connection, now_ns)) {
            count = count ? count : snapshots_write_now(server->snapshots, false);
            connection->awaited_count = count;
            connection->state = CONNECTION_FLUSHING;
        }
        if (connection->state == CONNECTION_FLUSHING &&
            snapshots_stored(server->snapshots, connection->awaited_count)) {
            connection->state = CONNECTION_ANSWERED;
            reply(connection, true);
        }
        if (connection->state == CONNECTION_LINGERING || connection->state == CONNECTION_FLUSHING)
            recorder_drain_within(server->recorder, ANSWER_INTERVAL_NS);
    }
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
            close_connection(server->connections.items[i]);
    }
}

void server_destroy(struct server *server, struct delivery *delivery)
{
    server->delivery = delivery;
    for (size_t i = server->connections.count; i-- > 0;) {
        struct connection *connection = server->connections.items[i];

        if (connection->state != CONNECTION_ANSWERED)
            reply(connection, true);
        close_connection(connection);
    }
    array_finish(&server->connections);
    free(server->notice);
    free(server);
}
