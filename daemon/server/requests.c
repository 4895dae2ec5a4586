/* Receives a connection's packets, from agents and from perfd-run, and acts on them. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "daemon/control.h"
#include "daemon/job/ending.h"
#include "daemon/server/state.h"
#include "daemon/sources/agent/segment.h"
#include "shared/util/file.h"

#define PACKET_DESCRIPTORS_MAX 4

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
        connection_reply(connection, false);
    } else if (request->type == CONTROL_JOIN && connection->state == CONNECTION_CLIENT &&
               packet->sender > 0) {
        connection->child = recorder_join(connection->server->recorder, packet->sender)->row;
        connection_reply(connection, true);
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

static void take_handover(const struct connection *connection, struct packet *packet)
{
    struct recorder *recorder = connection->server->recorder;
    /* With neither a descriptor nor an error, the daemon had no number left for it. */
    int error = packet->handover.error ? packet->handover.error : EMFILE;

    /* If the very last were kept, no later agent could be told not to wait. */
    if (file_is_among_last(packet->fd)) {
        segment_abandon(packet->fd);
        close(packet->fd);
        packet->fd = -1;
    }
    queue_handover(recorder,
                   (struct handover){packet->sender, packet->fd, error, connection->accepted_ns});
    recorder_drain_within(recorder, 0);
}

bool connection_take_packet(struct connection *connection)
{
    struct packet packet;

    if (receive(connection->fd, &packet) == -EAGAIN)
        return true;
    if (packet.size == sizeof(packet.handover) && packet.type == HANDOVER_PACKET &&
        packet.sender > 0) {
        take_handover(connection, &packet);
        return false;
    }
    if (packet.fd >= 0)
        close(packet.fd);
    if (packet.size == sizeof(packet.type) && packet.type == HANDOVER_HOLD && packet.sender > 0 &&
        connection->state == CONNECTION_NEW) {
        connection->state = CONNECTION_HELD;
        connection->passing_pid = packet.sender;
        recorder_drain_within(connection->server->recorder, 0);
        return true;
    }
    return packet.size > 0 && take_request(connection, &packet);
}
