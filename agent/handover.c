/* The agent's side of the daemon's socket. */
#include "agent/handover.h"

#include <errno.h>
#include <sys/resource.h>

#include "agent/system.h"

#define DESCRIPTORS_TO_SPARE_ONE 64

/* Returns a connected socket or a negative errno. It need not have been accepted yet. */
static long connect_to_daemon(const char *socket_name)
{
    struct sockaddr_un address;
    socklen_t size = handover_address(socket_name, &address);

    if (!*socket_name)
        return -ENOENT;

    long fd = syscall(SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -errno;
    if (syscall(SYS_connect, fd, &address, size) < 0) {
        int code = errno;

        syscall(SYS_close, fd);
        return -code;
    }
    return fd;
}

/* Anyone can listen on an abstract socket. */
static bool peer_is_trusted(long connection)
{
    struct ucred peer = {.uid = (uid_t)-1};
    socklen_t size = sizeof(peer);

    syscall(SYS_getsockopt, connection, SOL_SOCKET, SO_PEERCRED, &peer, &size);
    return peer.uid == 0 || peer.uid == (uid_t)syscall(SYS_geteuid);
}

/* Returns 0, or why it could not connect. */
static int send_to_daemon(const char *socket_name, int fd, int error)
{
    struct handover_packet packet = {.type = HANDOVER_PACKET, .error = error};
    struct iovec data = {.iov_base = &packet, .iov_len = sizeof(packet)};
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(sizeof(int))];
    } control = {.header = {CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS}};
    struct msghdr message = {
        .msg_iov = &data,
        .msg_iovlen = 1,
        .msg_control = &control,
        .msg_controllen = fd < 0 ? 0 : sizeof(control),
    };

    long connection = connect_to_daemon(socket_name);
    if (connection < 0)
        return (int)connection;
    memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
    if (peer_is_trusted(connection))
        syscall(SYS_sendmsg, connection, &message, MSG_NOSIGNAL | MSG_DONTWAIT);
    syscall(SYS_close, connection);
    return 0;
}

void handover_send(struct segment *segment, const char *socket_name, int error)
{
    int result = send_to_daemon(socket_name, error ? -1 : segment->fd, error);

    /* The descriptor only lets a late daemon find the segment. The job may need it more. */
    if (!error && (result == -EMFILE || system_limit(RLIMIT_NOFILE) < DESCRIPTORS_TO_SPARE_ONE))
        segment_close(segment);
    if (result == -EMFILE)
        send_to_daemon(socket_name, -1, EMFILE);
}

bool handover_daemon_lives(const char *socket_name)
{
    long connection = connect_to_daemon(socket_name);

    /* EAGAIN is a full backlog: the daemon is there, and stopped. */
    if (connection < 0)
        return connection == -EAGAIN;

    /* Another user's daemon has not been given the segment. */
    bool is_ours = peer_is_trusted(connection);
    syscall(SYS_close, connection);
    return is_ours;
}
