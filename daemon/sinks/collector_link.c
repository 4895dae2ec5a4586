/* The link to `perfd collect`. It sends its token only once it knows the certificate. */
#include <errno.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/x509v3.h>
#include <string.h>
#include <unistd.h>

#include "daemon/net/address.h"
#include "daemon/net/packet.h"
#include "daemon/net/tls.h"
#include "daemon/sinks/link.h"
#include "shared/util/memory.h"

#define CONNECT_TIMEOUT_S 3
#define HANDSHAKE_TIMEOUT_S 10
/* A collector that has restarted reads each file's headers before it answers. */
#define ANSWER_TIMEOUT_S 60
#define UNACKNOWLEDGED_TIMEOUT_MS 15000
#define WRITE_BYTES (64 * KIB)
#define REPLY_BYTES_MAX (8 * KIB)

struct connection {
    struct link link;
    const struct net_options *options;
    int fd;
    SSL_CTX *context;
    SSL *tls;
    packet_buffer output;
    char fingerprint[NET_FINGERPRINT_SIZE]; /* Of the certificate that it showed. */
};

static void set_timeout(int fd, time_t timeout_s)
{
    struct timeval timeout = {.tv_sec = timeout_s};

    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout));
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout));
}

static int dial(struct connection *connection, const struct address *address, struct error *error)
{
    struct addrinfo *list = NULL;

    int result = address_resolve(address, &list, error);
    if (result < 0)
        return result;
    for (const struct addrinfo *each = list; each && connection->fd < 0; each = each->ai_next) {
        int fd = socket(each->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);

        set_timeout(fd, CONNECT_TIMEOUT_S);
        if (fd >= 0 && connect(fd, each->ai_addr, each->ai_addrlen) == 0) {
            connection->fd = fd;
            break;
        }
        result = error_set(error, EHOSTUNREACH,
                           "%s; start `perfd collect`, with a --listen that this node can reach",
                           errno == EINPROGRESS ? "it does not answer" : strerror(errno));
        if (fd >= 0)
            close(fd);
    }
    freeaddrinfo(list);
    if (connection->fd < 0)
        return result;
    setsockopt(connection->fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    setsockopt(connection->fd, IPPROTO_TCP, TCP_USER_TIMEOUT, &(int){UNACKNOWLEDGED_TIMEOUT_MS},
               sizeof(int));
    return 0;
}

static int check_fingerprint(X509_STORE_CTX *store, void *context)
{
    struct connection *connection = context;

    tls_fingerprint(X509_STORE_CTX_get0_cert(store), connection->fingerprint);
    if (strcmp(connection->fingerprint, connection->options->fingerprint) == 0)
        return 1;
    X509_STORE_CTX_set_error(store, X509_V_ERR_CERT_REJECTED);
    return 0;
}

static int prepare_tls(struct connection *connection, const char *host, struct error *error)
{
    const struct net_options *options = connection->options;
    SSL_CTX *context = connection->context = tls_create_context(TLS_client_method());

    if (!context)
        return error_set(error, LINK_REFUSED, "OpenSSL does not start: %s", tls_take_reason());
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    if (options->fingerprint)
        SSL_CTX_set_cert_verify_callback(context, check_fingerprint, connection);
    else if (!options->tls_ca)
        SSL_CTX_set_default_verify_paths(context);
    else if (!SSL_CTX_load_verify_locations(context, options->tls_ca, NULL))
        return error_set(error, LINK_REFUSED, "--tls-ca: cannot use '%s': %s", options->tls_ca,
                         tls_take_reason());

    connection->tls = memory_check(SSL_new(context));
    if (!X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(connection->tls), host)) {
        SSL_set1_host(connection->tls, host);
        SSL_set_tlsext_host_name(connection->tls, host);
    }
    SSL_set_fd(connection->tls, connection->fd);
    return 0;
}

static void forget_errors(void)
{
    ERR_clear_error();
    errno = 0;
}

static int shake_hands(struct connection *connection, struct error *error)
{
    set_timeout(connection->fd, HANDSHAKE_TIMEOUT_S);
    forget_errors();
    if (SSL_connect(connection->tls) == 1) {
        set_timeout(connection->fd, ANSWER_TIMEOUT_S);
        return 0;
    }

    long verdict = SSL_get_verify_result(connection->tls);
    if (verdict != X509_V_OK && connection->options->fingerprint)
        return error_set(error, LINK_REFUSED,
                         "its certificate has the fingerprint %s, and not the expected one; use "
                         "that collector's present collector.conf",
                         connection->fingerprint);
    if (verdict != X509_V_OK)
        return error_set(error, LINK_REFUSED,
                         "its certificate is not trusted (%s); give its collector.conf with "
                         "--config, or its authority with --tls-ca",
                         X509_verify_cert_error_string(verdict));
    if (tls_failed_in_protocol())
        return error_set(error, LINK_REFUSED,
                         "it does not speak TLS 1.3 (%s), so it is no perfd collector; check the "
                         "host and the port",
                         tls_take_reason());
    return error_set(error, ECONNRESET, "%s; check the host and the port", tls_take_reason());
}

static int read_exactly(struct connection *connection, uint8_t *bytes, size_t size,
                        struct error *error)
{
    for (size_t done = 0, part = 0; done < size; done += part) {
        forget_errors();
        if (!SSL_read_ex(connection->tls, bytes + done, size - done, &part))
            return error_set(error, ECONNRESET, "the connection broke: %s", tls_take_reason());
    }
    return 0;
}

static int refuse_speech(struct error *error)
{
    return error_set(error, LINK_REFUSED,
                     "it does not speak perfd's protocol; check the host and the port");
}

static int take_refusal(const uint8_t *body, size_t size, struct error *error)
{
    Perfd__Collector__V1__Refusal *refusal =
        perfd__collector__v1__refusal__unpack(NULL, size, body);

    if (!refusal)
        return refuse_speech(error);

    int result = error_set(error, refusal->may_pass ? EAGAIN : LINK_REFUSED, "it refuses: %s",
                           refusal->reason);
    perfd__collector__v1__refusal__free_unpacked(refusal, NULL);
    return result;
}

static int read_receipt(struct connection *connection, struct link_receipt *receipt,
                        struct error *error)
{
    uint8_t header[PACKET_HEADER_SIZE];
    uint8_t body[REPLY_BYTES_MAX];

    int result = read_exactly(connection, header, sizeof(header), error);
    if (result < 0)
        return result;

    size_t size = packet_body_size(header);
    if (size > sizeof(body) ||
        (packet_kind(header) != PACKET(RECEIPT) && packet_kind(header) != PACKET(REFUSAL)))
        return refuse_speech(error);
    result = read_exactly(connection, body, size, error);
    if (result < 0 || packet_kind(header) == PACKET(REFUSAL))
        return result ?: take_refusal(body, size, error);

    Perfd__Collector__V1__Receipt *message =
        perfd__collector__v1__receipt__unpack(NULL, size, body);
    if (!message)
        return refuse_speech(error);
    receipt->next = message->next;
    snprintf(receipt->folder, sizeof(receipt->folder), "%s", message->folder);
    perfd__collector__v1__receipt__free_unpacked(message, NULL);
    return 0;
}

static int write_output(struct connection *connection, struct error *error)
{
    size_t size = connection->output.count;

    connection->output.count = 0;
    forget_errors();
    if (!SSL_write_ex(connection->tls, connection->output.items, size, &size))
        return error_set(error, ECONNRESET, "the connection broke: %s", tls_take_reason());
    return 0;
}

static void collector_close(struct link *link)
{
    struct connection *connection = (struct connection *)link;

    SSL_free(connection->tls);
    SSL_CTX_free(connection->context);
    if (connection->fd >= 0)
        close(connection->fd);
    array_finish(&connection->output);
    free(connection);
}

static int greet(struct connection *connection, const struct link_request *request,
                 struct link_receipt *receipt, struct error *error)
{
    Perfd__Collector__V1__Hello hello = PERFD__COLLECTOR__V1__HELLO__INIT;
    Perfd__Collector__V1__Open open = PERFD__COLLECTOR__V1__OPEN__INIT;

    hello.version = PACKET_VERSION;
    hello.token = request->options->token;
    open.name = (char *)request->name;
    open.first_frame =
        (ProtobufCBinaryData){request->first_frame_size, (uint8_t *)request->first_frame};
    open.resend_from = request->resend_from;
    packet_add_message(&connection->output, PACKET(HELLO), &hello.base);
    packet_add_message(&connection->output, PACKET(OPEN), &open.base);
    return write_output(connection, error) ?: read_receipt(connection, receipt, error);
}

static int collector_open(const struct link_request *request, struct link **link,
                          struct link_receipt *receipt, struct error *error)
{
    struct connection *connection = memory_new(1, sizeof(*connection));
    struct address address;

    *connection = (struct connection){{&collector_link}, request->options, .fd = -1};

    int result = address_parse_url(request->options->url, &address, error);
    result = result ?: dial(connection, &address, error);
    result = result ?: prepare_tls(connection, address.host, error);
    result = result ?: shake_hands(connection, error);
    result = result ?: greet(connection, request, receipt, error);
    if (result < 0)
        collector_close(&connection->link);
    else
        *link = &connection->link;
    return result;
}

static int collector_send(struct link *link, const uint8_t *frame, size_t size, struct error *error)
{
    struct connection *connection = (struct connection *)link;

    memcpy(packet_add(&connection->output, PACKET(FRAME), size), frame, size);
    return connection->output.count < WRITE_BYTES ? 0 : write_output(connection, error);
}

static int collector_flush(struct link *link, uint64_t *next, struct error *error)
{
    struct connection *connection = (struct connection *)link;
    struct link_receipt receipt = {0};

    packet_add(&connection->output, PACKET(FLUSH), 0);

    int result = write_output(connection, error) ?: read_receipt(connection, &receipt, error);
    *next = receipt.next;
    return result;
}

static int collector_check(const struct net_options *options, struct error *error)
{
    struct address address;

    if (address_parse_url(options->url, &address, error) < 0)
        return -EINVAL;
    if (!options->token)
        return error_set(error, EINVAL,
                         "a collector needs its token; give its collector.conf with --config, or "
                         "use --token-file");
    return 0;
}

const struct link_type collector_link = {
    .scheme = ADDRESS_SCHEME,
    .check = collector_check,
    .open = collector_open,
    .send = collector_send,
    .flush = collector_flush,
    .close = collector_close,
};
