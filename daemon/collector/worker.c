/* Takes connections through TLS, and gives each a bounded turn when it has something to say. */
#include "daemon/collector/worker.h"

#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <pthread.h>
#include <string.h>
#include <sys/queue.h>
#include <unistd.h>

#include "daemon/collector/log.h"
#include "daemon/net/address.h"
#include "shared/util/memory.h"

/* From its start, for the token; and from its last whole packet. */
#define STRANGER_TIMEOUT_S 10
#define SILENCE_TIMEOUT_S 300
/* Closing a socket with unread data would take the refusal from the peer. */
#define REFUSED_TIMEOUT_S 5
#define TURN_BYTES (2 * (PACKET_HEADER_SIZE + PACKET_BODY_MAX))
#define PEER_SIZE 64

TAILQ_HEAD(connection_list, connection);

struct connection {
    struct worker *worker;
    TAILQ_ENTRY(connection) link;
    bool is_sender; /* Which of the worker's lists it is in. */
    int fd;
    struct event *event;
    struct event *timer;
    SSL *tls; /* Null before its first byte, and after a refusal. */
    bool is_refused;
    struct dialogue dialogue;
    uint8_t *rest; /* The start of a packet. */
    size_t rest_size;
    char peer[PEER_SIZE];
};

struct worker {
    struct reception *reception;
    SSL_CTX *tls;
    pthread_t thread;
    int pipe[2]; /* Carries descriptors' numbers. Its end stops the worker. */
    struct event_base *events;
    struct event *pipe_event;
    struct connection_list senders;
    struct connection_list strangers;
    size_t stranger_count;
    size_t strangers_max;
    packet_buffer replies;
    uint8_t input[TURN_BYTES];
};

static void enlist(struct connection *connection, bool is_sender, time_t timeout_s)
{
    struct worker *worker = connection->worker;

    connection->is_sender = is_sender;
    worker->stranger_count += !is_sender;
    TAILQ_INSERT_TAIL(is_sender ? &worker->senders : &worker->strangers, connection, link);
    evtimer_add(connection->timer, &(struct timeval){.tv_sec = timeout_s});
}

static void unlist(struct connection *connection)
{
    struct worker *worker = connection->worker;

    worker->stranger_count -= !connection->is_sender;
    TAILQ_REMOVE(connection->is_sender ? &worker->senders : &worker->strangers, connection, link);
}

static void end_dialogue(struct connection *connection)
{
    dialogue_finish(&connection->dialogue);
    SSL_free(connection->tls);
    free(connection->rest);
    connection->tls = NULL;
    connection->rest = NULL;
}

static void drop(struct connection *connection)
{
    end_dialogue(connection);
    unlist(connection);
    event_free(connection->event);
    event_free(connection->timer);
    close(connection->fd);
    free(connection);
}

static void refuse(struct connection *connection, const char *reason)
{
    collector_log("Refused %s: %s", connection->peer, reason);
    end_dialogue(connection);
    connection->is_refused = true;
    shutdown(connection->fd, SHUT_WR);
    unlist(connection);
    enlist(connection, false, REFUSED_TIMEOUT_S);
}

/* One that just goes away, as a probe of the port does, is worth no line. */
static void fail_in_tls(struct connection *connection)
{
    bool is_alert = ERR_GET_REASON(ERR_peek_error()) > SSL_AD_REASON_OFFSET;
    struct error reason;

    if (!tls_failed_in_protocol()) {
        drop(connection);
        return;
    }
    error_set(&reason, EPROTO,
              is_alert ? "the peer does not accept this collector's certificate (%s); give it the "
                         "present collector.conf"
                       : "the peer does not speak perfd's protocol over TLS 1.3 (%s)",
              tls_take_reason());
    refuse(connection, reason.text);
}

static void answer(struct connection *connection, size_t size)
{
    struct worker *worker = connection->worker;
    packet_buffer *replies = &worker->replies;
    struct error error;
    size_t written = 0;

    replies->count = 0;

    int taken = dialogue_take(&connection->dialogue, worker->input, size, replies, &error);
    /* Replies are small and awaited, so only a peer that reads none can fill the socket. */
    if (replies->count &&
        !SSL_write_ex(connection->tls, replies->items, replies->count, &written) && taken >= 0)
        taken = error_set(&error, EPROTO, "the peer does not take its receipts");
    if (taken < 0) {
        refuse(connection, error.text);
        return;
    }
    free(connection->rest);
    connection->rest_size = size - (size_t)taken;
    connection->rest =
        connection->rest_size ? memory_copy(worker->input + taken, connection->rest_size) : NULL;
    if (taken > 0) {
        unlist(connection);
        enlist(connection, true, SILENCE_TIMEOUT_S);
    }
}

static void take_turn(struct connection *connection)
{
    uint8_t *input = connection->worker->input;
    size_t size = connection->rest_size;
    size_t part = 0;

    if (size)
        memcpy(input, connection->rest, size);
    ERR_clear_error();
    while (size < TURN_BYTES &&
           SSL_read_ex(connection->tls, input + size, TURN_BYTES - size, &part))
        size += part;

    bool has_failed = size < TURN_BYTES && SSL_get_error(connection->tls, 0) != SSL_ERROR_WANT_READ;
    /*
     * OpenSSL may hold more than the socket shows, and a timer lets the others go first. With a
     * time of 0, libevent would drop the whole event when that fires.
     */
    if (size == TURN_BYTES)
        event_add(connection->event, &(struct timeval){.tv_usec = 1});
    if (size > connection->rest_size && !(has_failed && connection->is_sender))
        answer(connection, size);
    if (has_failed && !connection->is_refused)
        fail_in_tls(connection);
}

static void on_readable(evutil_socket_t fd, UNUSED short what, void *context)
{
    struct connection *connection = context;
    struct worker *worker = connection->worker;

    event_remove_timer(connection->event);
    if (connection->is_refused) {
        ssize_t size = read(fd, worker->input, TURN_BYTES);

        if (size == 0 || (size < 0 && errno != EAGAIN))
            drop(connection);
        return;
    }
    if (!connection->tls) {
        connection->tls = memory_check(SSL_new(worker->tls));
        SSL_set_fd(connection->tls, fd);
        SSL_set_accept_state(connection->tls);
    }
    take_turn(connection);
}

static void on_timeout(UNUSED evutil_socket_t fd, UNUSED short what, void *context)
{
    struct connection *connection = context;

    if (connection->is_sender)
        collector_log("Dropped %s: it has been silent for %d s", connection->peer,
                      SILENCE_TIMEOUT_S);
    else if (!connection->is_refused)
        collector_log("Refused %s: it gave no token in %d s", connection->peer, STRANGER_TIMEOUT_S);
    drop(connection);
}

static void add_connection(struct worker *worker, int fd)
{
    struct connection *connection = memory_new(1, sizeof(*connection));
    char peer[ADDRESS_TEXT_SIZE];
    struct address address;

    if (worker->stranger_count >= worker->strangers_max)
        drop(TAILQ_FIRST(&worker->strangers));
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    address_of_socket(fd, true, &address);
    address_spell(&address, peer);
    snprintf(connection->peer, sizeof(connection->peer), "%.*s", PEER_SIZE - 1, peer);
    connection->worker = worker;
    connection->fd = fd;
    connection->dialogue.reception = worker->reception;
    connection->event =
        memory_check(event_new(worker->events, fd, EV_READ | EV_PERSIST, on_readable, connection));
    connection->timer = memory_check(evtimer_new(worker->events, on_timeout, connection));
    event_add(connection->event, NULL);
    enlist(connection, false, STRANGER_TIMEOUT_S);
}

static void on_pipe(evutil_socket_t pipe_end, UNUSED short what, void *context)
{
    struct worker *worker = context;
    int fd = -1;

    if (read(pipe_end, &fd, sizeof(fd)) == sizeof(fd))
        add_connection(worker, fd);
    else
        event_base_loopbreak(worker->events);
}

static void drop_all(const struct connection_list *list)
{
    for (struct connection *next, *each = TAILQ_FIRST(list); each; each = next) {
        next = TAILQ_NEXT(each, link);
        drop(each);
    }
}

static void *run(void *context)
{
    struct worker *worker = context;

    event_base_dispatch(worker->events);
    drop_all(&worker->senders);
    drop_all(&worker->strangers);
    return NULL;
}

static void release(struct worker *worker)
{
    if (worker->pipe_event)
        event_free(worker->pipe_event);
    if (worker->events)
        event_base_free(worker->events);
    close(worker->pipe[0]);
    array_finish(&worker->replies);
    free(worker);
}

int worker_create(struct reception *reception, SSL_CTX *tls, size_t strangers_max,
                  struct worker **created)
{
    struct worker *worker = memory_new(1, sizeof(*worker));

    worker->reception = reception;
    worker->tls = tls;
    worker->strangers_max = strangers_max;
    TAILQ_INIT(&worker->senders);
    TAILQ_INIT(&worker->strangers);
    if (pipe2(worker->pipe, O_CLOEXEC) < 0) {
        free(worker);
        return -EMFILE;
    }
    fcntl(worker->pipe[1], F_SETFL, O_NONBLOCK);
    worker->events = event_base_new();
    if (worker->events) {
        worker->pipe_event = memory_check(
            event_new(worker->events, worker->pipe[0], EV_READ | EV_PERSIST, on_pipe, worker));
        event_add(worker->pipe_event, NULL);
    }

    int code = worker->events ? pthread_create(&worker->thread, NULL, run, worker) : EMFILE;
    if (code) {
        close(worker->pipe[1]);
        release(worker);
        return -code;
    }
    *created = worker;
    return 0;
}

void worker_destroy(struct worker *worker)
{
    close(worker->pipe[1]);
    pthread_join(worker->thread, NULL);
    release(worker);
}

void worker_adopt(struct worker *worker, int fd)
{
    if (write(worker->pipe[1], &fd, sizeof(fd)) != sizeof(fd))
        close(fd);
}
