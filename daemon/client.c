/* Finds or starts the job's daemon, and talks to it. */
#include "daemon/client.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "daemon/daemon.h"
#include "shared/segment/clock.h"
#include "shared/util/file.h"
#include "shared/util/title.h"

#define ANSWER_TIMEOUT_S 10
#define PASSING_TIMEOUT_S 2
#define FLUSH_TIMEOUT_S 30
#define RETRY_INTERVAL_US 2000
#define CPU_COUNT_MAX 8192

static uint64_t deadline_after(int timeout_s)
{
    return clock_now_ns() + (uint64_t)timeout_s * NS_PER_S;
}

static int send_request(const struct client *client, struct control_request request)
{
    request.version = CONTROL_VERSION;
    if (send(client->socket, &request, sizeof(request), MSG_NOSIGNAL | MSG_DONTWAIT) < 0)
        return errno == EPIPE ? -ECONNRESET : -errno;
    return 0;
}

/* Waits in short steps, so that time spent stopped beside the daemon costs one step only. */
static int await_readable(int socket, int timeout_s)
{
    struct pollfd watched = {.fd = socket, .events = POLLIN};

    for (int step = 0; step < timeout_s; step++) {
        int count = TEMP_FAILURE_RETRY(poll(&watched, 1, 1000));

        if (count != 0)
            return count < 0 ? -errno : 0;
    }
    return -ETIMEDOUT;
}

static int receive_packet(struct client *client, int timeout_s, struct control_reply *reply)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct ucred))];
    struct msghdr message = {
        .msg_iov = &(struct iovec){reply, sizeof(*reply)},
        .msg_iovlen = 1,
        .msg_control = control,
        .msg_controllen = sizeof(control),
    };

    int result = await_readable(client->socket, timeout_s);
    if (result < 0)
        return result;

    ssize_t size = recvmsg(client->socket, &message, MSG_DONTWAIT);
    if (size <= 0)
        return size == 0 ? -ECONNRESET : -errno;
    if (size != sizeof(*reply) || message.msg_flags & MSG_TRUNC)
        return -EPROTO;

    /* SO_PEERCRED would name the perfd-run that made the listener, and not the daemon. */
    const struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    if (header && header->cmsg_type == SCM_CREDENTIALS) {
        struct ucred sender;

        memcpy(&sender, CMSG_DATA(header), sizeof(sender));
        client->daemon_pid = sender.pid;
    }
    reply->output[sizeof(reply->output) - 1] = '\0';
    reply->warning[sizeof(reply->warning) - 1] = '\0';
    reply->delivery.folder[sizeof(reply->delivery.folder) - 1] = '\0';
    reply->delivery.warning[sizeof(reply->delivery.warning) - 1] = '\0';
    client->send_wait_s = MAX(client->send_wait_s, (int)(reply->send_wait_ns / NS_PER_S));
    for (enum source_id id = 0; id < SOURCE_COUNT; id++)
        reply->reasons[id][sizeof(reply->reasons[id]) - 1] = '\0';
    return 0;
}

static int receive_reply(struct client *client, int timeout_s, struct control_reply *reply)
{
    int result;

    while ((result = receive_packet(client, timeout_s, reply)) == 0 && reply->is_notice)
        log_line("%s", reply->warning);
    return result;
}

static int fail(struct client *client, int result, struct error *error)
{
    client_close(client);
    switch (-result) {
    case ETIMEDOUT:
    case EAGAIN:
        return error_set(error, ETIMEDOUT, "the daemon does not answer");
    case ECONNRESET:
        return error_set(error, ECONNRESET, "the daemon has ended early");
    case EPROTO:
        return error_set(error, EPROTO, "the daemon belongs to another version of perfd");
    case ENOTUNIQ:
        return error_set(error, ENOTUNIQ, "another user holds the daemon's socket");
    default:
        return error_set(error, -result, "cannot reach or start the daemon: %s", strerror(-result));
    }
}

/* Packets on it carry their sender's credentials. */
static int open_socket(void)
{
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);

    if (fd < 0)
        return -errno;
    setsockopt(fd, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int));
    return fd;
}

/* Whoever binds the name starts the daemon. The others get -EADDRINUSE. */
static int open_listener(const char *name)
{
    struct sockaddr_un address;
    socklen_t size = handover_address(name, &address);
    int listener = open_socket();

    if (listener >= 0 &&
        (bind(listener, (struct sockaddr *)&address, size) < 0 || listen(listener, INT_MAX) < 0)) {
        int result = -errno;

        close(listener);
        return result;
    }
    return listener;
}

static int open_connection(struct client *client, const char *name)
{
    struct sockaddr_un address;
    socklen_t size = handover_address(name, &address);
    struct timeval timeout = {.tv_sec = ANSWER_TIMEOUT_S};
    struct ucred peer;

    int fd = open_socket();
    if (fd < 0)
        return fd;
    client->socket = fd;
    /* connect waits while the backlog is full. */
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout));
    if (connect(fd, (struct sockaddr *)&address, size) < 0 ||
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof(peer)}) < 0)
        return -errno;
    return peer.uid == geteuid() ? 0 : -ENOTUNIQ;
}

static void reset_signals(void)
{
    sigset_t none;

    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

/* The kernel cuts the set down to the CPUs that the job's control group allows. */
static void drop_cpu_binding(void)
{
    cpu_set_t all[CPU_COUNT_MAX / CPU_SETSIZE];

    memset(all, 0xff, sizeof(all));
    sched_setaffinity(0, sizeof(all), all);
}

static _Noreturn void become_daemon(const struct daemon_options *options, int listener)
{
    /* A launcher waits for whoever holds a descriptor that it gave out. */
    file_close_others(listener);
    title_set("perfd-daemon", NULL);
    drop_cpu_binding();
    reset_signals();
    _exit(chdir("/") < 0 || daemon_run(options, listener) < 0 ? EXIT_FAILURE : EXIT_SUCCESS);
}

/* It forks twice, because Slurm also kills the children of a task that left its session. */
static int fork_daemon(const struct daemon_options *options, int listener)
{
    pid_t middle = fork();

    if (middle < 0)
        return -errno;
    if (middle == 0) {
        if (setsid() >= 0 && fork() == 0)
            become_daemon(options, listener);
        _exit(EXIT_SUCCESS);
    }
    TEMP_FAILURE_RETRY(waitpid(middle, NULL, 0));
    return 0;
}

static int greet(struct client *client, struct control_reply *reply)
{
    int result = send_request(client, (struct control_request){.type = CONTROL_HELLO});

    return result < 0 ? result : receive_reply(client, ANSWER_TIMEOUT_S, reply);
}

static int start_daemon(struct client *client, const struct client_start *start, int listener,
                        struct control_reply *reply, struct error *error)
{
    int result = start->prepare(start->context, error);
    if (result < 0) {
        close(listener);
        return result;
    }

    result = open_connection(client, start->options->agent.socket);
    if (result == 0)
        result = fork_daemon(start->options, listener);
    close(listener);
    if (result == 0)
        result = greet(client, reply);
    return result < 0 ? fail(client, result, error) : 0;
}

int client_connect(struct client *client, const struct client_start *start,
                   struct control_reply *reply, struct error *error)
{
    const char *name = start->options->agent.socket;
    uint64_t deadline_ns = deadline_after(ANSWER_TIMEOUT_S);

    *client = (struct client){.socket = -1};
    for (;;) {
        int listener = open_listener(name);
        if (listener >= 0)
            return start_daemon(client, start, listener, reply, error);

        int result = listener == -EADDRINUSE ? open_connection(client, name) : listener;
        if (result == 0)
            result = greet(client, reply);
        if (result == 0)
            return 0;

        /* The name's holder does not listen yet, has given up, or is a daemon that is ending. */
        bool passing = result == -ECONNREFUSED || result == -ECONNRESET || result == -EINTR;
        if (!passing || clock_now_ns() > deadline_ns)
            return fail(client, result, error);
        client_close(client);
        usleep(RETRY_INTERVAL_US);
    }
}

void client_close(struct client *client)
{
    if (client->socket >= 0)
        close(client->socket);
    client->socket = -1;
}

void client_pass_by(const char *name)
{
    struct client client = {.socket = -1};

    if (open_connection(&client, name) == 0 &&
        send_request(&client, (struct control_request){.type = CONTROL_PASSING}) == 0)
        await_readable(client.socket, PASSING_TIMEOUT_S);
    client_close(&client);
}

/* If sending fails, so does the wait for the reply. */
void client_send_join(const struct client *client)
{
    send_request(client, (struct control_request){.type = CONTROL_JOIN});
}

int client_await_join(struct client *client, struct control_reply *reply, struct error *error)
{
    int result = receive_reply(client, ANSWER_TIMEOUT_S, reply);

    return result < 0 ? fail(client, result, error) : 0;
}

void client_listen(const struct client *client, bool listens)
{
    if (client->socket < 0)
        return;
    fcntl(client->socket, F_SETOWN, getpid());
    fcntl(client->socket, F_SETSIG, SIGIO);
    fcntl(client->socket, F_SETFL, listens ? O_ASYNC : 0);
}

void client_show_notices(struct client *client)
{
    struct control_reply notice;

    while (client->socket >= 0 && poll(&(struct pollfd){client->socket, POLLIN, 0}, 1, 0) > 0 &&
           receive_packet(client, 1, &notice) == 0)
        log_line("%s", notice.warning);
}

int client_report_end(struct client *client, struct control_request request,
                      struct control_reply *reply, struct error *error)
{
    request.type = CONTROL_ENDED;

    int result = send_request(client, request);
    if (result == 0)
        result = receive_reply(client, FLUSH_TIMEOUT_S + client->send_wait_s, reply);
    return result < 0 ? fail(client, result, error) : 0;
}
