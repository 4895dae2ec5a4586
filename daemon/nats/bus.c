/* Servers, credentials, and what the failures of nats.c mean. */
#include "daemon/nats/bus.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

#include "daemon/nats/handshake.h"
#include "daemon/nats/wire.h"
#include "daemon/net/address.h"
#include "shared/util/file.h"
#include "shared/util/memory.h"
#include "shared/util/text.h"

#define DEFAULT_PORT "4222"
#define CONNECT_TIMEOUT_MS (HANDSHAKE_TIMEOUT_S * INT64_C(1000))
#define ANSWER_TIMEOUT_MS 4000
#define WRITE_TIMEOUT_MS 5000
#define PING_INTERVAL_MS 5000
#define PINGS_UNANSWERED_MAX 2
#define HANG_UPS_MAX 3
#define CREDENTIALS_BYTES_MAX (64 * KIB)
#define OPENSSL_NO_ATEXIT 0x80000

typedef ARRAY(struct address) address_list;

static int read_server(const char *text, struct address *address, struct error *error)
{
    const char *place = text_after(text, WIRE_SCHEME) ?: text;
    bool has_port = strchr(place, ':') && !text_ends_with(place, "]");
    char *whole = text_format("%s%s", place, has_port ? "" : ":" DEFAULT_PORT);
    bool is_right = address_parse(whole, address, error) == 0 && *address->host &&
                    strcmp(address->port, "0") != 0;

    free(whole);
    return is_right ? 0 : -EINVAL;
}

static int read_servers(const char *url, address_list *servers, struct error *error)
{
    text_list parts = {0};
    int result = text_after(url, WIRE_SCHEME) ? 0 : -EINVAL;

    text_split(&parts, url, ',');
    array_for_each(part, &parts)
        result = result ?: read_server(*part, array_push(servers), error);
    text_list_finish(&parts);
    if (result < 0)
        return error_set(error, EINVAL,
                         "'%s' is not " WIRE_SCHEME "HOST:PORT, or several of them with commas",
                         url);
    return 0;
}

static bool holds_jwt(const char *path)
{
    char *text = file_read(path, CREDENTIALS_BYTES_MAX, NULL);
    bool has_jwt = text && strstr(text, "USER JWT");

    free(text);
    return has_jwt;
}

static int check_credentials(const struct net_options *options, struct error *error)
{
    if (options->fingerprint)
        return error_set(error, EINVAL,
                         "--fingerprint is only for " ADDRESS_SCHEME "; for NATS, use --tls-ca");
    if (options->tls_key && !options->tls_cert)
        return error_set(error, EINVAL, "--tls-key needs --tls-cert");
    if (!!options->token + !!options->nats_password + !!options->nats_creds > 1)
        return error_set(error, EINVAL,
                         "NATS takes only one of a token, a password and --nats-creds");
    /* nats.c puts it into JSON as it is. */
    if (options->token && strchr(options->token, '\\'))
        return error_set(error, EINVAL, "a token for NATS may have no backslash");
    if (options->nats_password && !options->nats_user)
        return error_set(error, EINVAL, "a password for NATS needs --nats-user");
    if (options->nats_user && !options->nats_password && !options->nats_creds)
        return error_set(error, EINVAL, "--nats-user needs --nats-password-file or --nats-creds");
    if (options->nats_creds && !options->nats_user && !holds_jwt(options->nats_creds))
        return error_set(error, EINVAL,
                         "--nats-creds: '%s' holds no user JWT; if it is an NKey's seed, give the "
                         "public key with --nats-user",
                         options->nats_creds);
    return 0;
}

int bus_check(const struct net_options *options, struct error *error)
{
    address_list servers = {0};
    int result = read_servers(options->url, &servers, error) ?: check_credentials(options, error);
    int count = (int)servers.count;

    array_finish(&servers);
    return result ?: count;
}

/* nats.c starts it with "(file.c:123): ". */
static const char *last_cause(natsStatus status)
{
    const char *text = nats_GetLastError(NULL);
    const char *rest = text ? strstr(text, "): ") : NULL;

    return rest ? rest + strlen("): ") : natsStatus_GetText(status);
}

/* Without one, nats.c prints to the job's standard error. */
static void ignore_error(UNUSED natsConnection *connection, UNUSED natsSubscription *subscription,
                         UNUSED natsStatus status, UNUSED void *context)
{
}

/* The threads of nats.c outlive main(), and use its OpenSSL, which perfd may not be linked to. */
static void keep_openssl_at_exit(void)
{
    int (*start)(uint64_t, const void *) = dlsym(RTLD_DEFAULT, "OPENSSL_init_crypto");

    if (start)
        start(OPENSSL_NO_ATEXIT, NULL);
}

static natsStatus set_timing(natsOptions *settings)
{
    return natsOptions_SetAllowReconnect(settings, false)
               ?: natsOptions_SetFailRequestsOnDisconnect(settings, true)
               ?: natsOptions_SetTimeout(settings, CONNECT_TIMEOUT_MS)
               ?: natsOptions_SetWriteDeadline(settings, WRITE_TIMEOUT_MS)
               ?: natsOptions_SetPingInterval(settings, PING_INTERVAL_MS)
               ?: natsOptions_SetMaxPingsOut(settings, PINGS_UNANSWERED_MAX)
               ?: natsOptions_SetSendAsap(settings, true);
}

static natsStatus set_credentials(natsOptions *settings, const struct net_options *options)
{
    if (options->nats_creds && holds_jwt(options->nats_creds))
        return natsOptions_SetUserCredentialsFromFiles(settings, options->nats_creds, NULL);
    if (options->nats_creds)
        return natsOptions_SetNKeyFromSeed(settings, options->nats_user, options->nats_creds);
    if (options->nats_user)
        return natsOptions_SetUserInfo(settings, options->nats_user, options->nats_password);
    return options->token ? natsOptions_SetToken(settings, options->token) : NATS_OK;
}

static natsStatus set_tls(natsOptions *settings, const struct net_options *options,
                          const char *host)
{
    if (!options->tls_ca && !options->tls_cert)
        return NATS_OK;

    /* Not every build of nats.c checks the name unasked. */
    natsStatus status =
        natsOptions_SetSecure(settings, true) ?: natsOptions_SetExpectedHostname(settings, host);
    if (status == NATS_OK && options->tls_ca)
        status = natsOptions_LoadCATrustedCertificates(settings, options->tls_ca);
    if (status == NATS_OK && options->tls_cert)
        status = natsOptions_LoadCertificatesChain(settings, options->tls_cert,
                                                   options->tls_key ?: options->tls_cert);
    return status;
}

/* In TLS 1.3 a client's certificate is refused after the handshake, and nats.c drops the alert. */
static bool has_hung_up(natsStatus status)
{
    const char *cause = last_cause(status);

    return (status == NATS_PROTOCOL_ERROR && strstr(cause, "Expected 'PONG', got ''")) ||
           (status == NATS_IO_ERROR && strstr(cause, "SSL_write"));
}

static int explain_connecting(natsStatus status, struct error *error)
{
    const char *cause = status == NATS_TIMEOUT ? "it is silent" : last_cause(status);

    if (status == NATS_CONNECTION_AUTH_FAILED || strcasestr(cause, "authoriz") ||
        strcasestr(cause, "authentication expired"))
        return error_set(error, BUS_REFUSED,
                         "NATS refuses the credentials; give a collector's collector.conf with "
                         "--config, or check --token-file, --nats-user and --nats-creds");
    if (strstr(cause, "alert") && strstr(cause, "certificate"))
        return error_set(error, BUS_REFUSED,
                         "NATS wants a certificate that it trusts (%s); check --tls-cert", cause);
    if (status == NATS_SSL_ERROR && (strstr(cause, "cert=") || strstr(cause, "certificate")))
        return error_set(error, BUS_REFUSED,
                         "its certificate is not trusted (%s); give its authority with --tls-ca, "
                         "and the host by a name that the certificate has",
                         cause);
    if (status == NATS_SECURE_CONNECTION_WANTED)
        return error_set(error, BUS_REFUSED,
                         "it does not require TLS; set that up in nats-server, or drop --tls-ca "
                         "and --tls-cert");
    if (status == NATS_PROTOCOL_ERROR && strstr(cause, "INFO"))
        return error_set(error, BUS_REFUSED, "it is no NATS server; check the host and the port");
    if (status == NATS_ERR)
        return error_set(error, ECONNRESET, "NATS ends the connection: %s", cause);
    return error_set(error, EHOSTUNREACH,
                     "no NATS server answers (%s); start `nats-server -js`, or check the host and "
                     "the port",
                     cause);
}

static int shake_hands(struct bus *bus, natsOptions *settings, const struct address *address,
                       struct error *error)
{
    /* A server that is going down hangs up too, but only once. */
    for (int attempt = 0; attempt < HANG_UPS_MAX; attempt++) {
        natsStatus status = handshake_connect(&bus->connection, settings, address->port);

        if (!has_hung_up(status))
            return status == NATS_OK ? 0 : explain_connecting(status, error);
    }
    return error_set(error, BUS_REFUSED,
                     "NATS hangs up without a word, as it does when it wants a certificate that it "
                     "trusts; check --tls-cert");
}

static int connect_to(struct bus *bus, const struct net_options *options,
                      const struct address *address, struct error *error)
{
    char place[ADDRESS_TEXT_SIZE];
    natsOptions *settings = NULL;

    address_spell(address, place);

    char *url = text_format(WIRE_SCHEME "%s", place);
    natsStatus status = natsOptions_Create(&settings);
    status = status ?: natsOptions_SetURL(settings, url) ?: natsOptions_SetName(settings, "perfd");
    status = status ?: natsOptions_SetIgnoreDiscoveredServers(settings, true);
    status = status ?: natsOptions_SetErrorHandler(settings, ignore_error, NULL);
    status = status ?: set_timing(settings) ?: set_credentials(settings, options);
    status = status ?: set_tls(settings, options, address->host);

    int result = status == NATS_OK
                     ? shake_hands(bus, settings, address, error)
                     : error_set(error, BUS_REFUSED, "cannot set up a connection to NATS: %s",
                                 last_cause(status));
    natsOptions_Destroy(settings);
    free(url);
    return result;
}

/* Left to nats.c, a server that is down would hide another's refusal. */
int bus_connect(struct bus *bus, const struct net_options *options, struct error *error)
{
    address_list servers = {0};
    uint32_t first = (uint32_t)wire_random();
    struct error ignored;

    *bus = (struct bus){0};
    keep_openssl_at_exit();

    int result = read_servers(options->url, &servers, error);
    for (size_t i = 0; result != -EINVAL && !bus->connection && i < servers.count; i++) {
        bool is_refused = result == -BUS_REFUSED;
        int outcome = connect_to(bus, options, &servers.items[(first + i) % servers.count],
                                 is_refused ? &ignored : error);

        result = is_refused && outcome < 0 ? result : outcome;
    }
    array_finish(&servers);
    return result;
}

void bus_close(struct bus *bus)
{
    natsConnection_Destroy(bus->connection);
    bus->connection = NULL;
}

bool bus_is_connected(const struct bus *bus)
{
    return bus->connection && !natsConnection_IsClosed(bus->connection);
}

static int explain_request(const struct bus *bus, natsStatus status, struct error *error)
{
    const char *text = NULL;

    if (status == NATS_NO_RESPONDERS)
        return error_set(error, BUS_NO_RESPONDER,
                         "JetStream does not answer; start nats-server with -js, and most of a "
                         "cluster's servers");
    if (natsConnection_GetLastError(bus->connection, &text) == NATS_NOT_PERMITTED)
        return error_set(error, BUS_REFUSED, "NATS refuses: %s; give this user that permission",
                         text);
    if (status == NATS_TIMEOUT)
        return error_set(error, ETIMEDOUT, "JetStream does not answer in time");
    return error_set(error, ECONNRESET, "the connection broke: %s", natsStatus_GetText(status));
}

int bus_request(struct bus *bus, const struct bus_request *request, natsMsg **reply,
                struct error *error)
{
    natsMsg *message = NULL;
    natsStatus status =
        natsMsg_Create(&message, request->subject, NULL, request->data, (int)request->size);

    bus->code = 0;
    if (status == NATS_OK && request->header)
        status = natsMsgHeader_Set(message, request->header, request->header_value);
    status =
        status ?: natsConnection_RequestMsg(reply, bus->connection, message, ANSWER_TIMEOUT_MS);
    natsMsg_Destroy(message);
    return status == NATS_OK ? 0 : explain_request(bus, status, error);
}

/* Jansson refuses a null byte, which anybody who may publish can put into a subject. */
static json_t *parse(const char *text, size_t size)
{
    char *copy = text_format("%.*s", (int)size, text ?: "");

    for (char *at = copy; (at = strstr(at, "\\u0000"));)
        at[strlen("\\u000")] = '1';

    json_t *root = json_loads(copy, 0, NULL);
    free(copy);
    return root;
}

int bus_read_answer(struct bus *bus, const char *text, size_t size, json_t **answer,
                    struct error *error)
{
    json_t *root = parse(text, size);
    const char *description = "";
    int result = 0;

    if (!json_is_object(root))
        result = error_set(error, EPROTO, "something other than JetStream answers");
    else if (json_unpack(root, "{s:{s?i,s?s}}", "error", "err_code", &bus->code, "description",
                         &description) == 0 ||
             json_object_get(root, "error"))
        result = error_set(error, BUS_DECLINED, "JetStream refuses: %s", description);
    if (result == 0 && answer)
        *answer = root;
    else
        json_decref(root);
    return result;
}

int bus_publish(struct bus *bus, const struct bus_request *request, json_t **answer,
                struct error *error)
{
    natsMsg *reply = NULL;
    int result = bus_request(bus, request, &reply, error);

    result = result
                 ?: bus_read_answer(bus, natsMsg_GetData(reply),
                                    (size_t)natsMsg_GetDataLength(reply), answer, error);
    natsMsg_Destroy(reply);
    return result;
}

int bus_ask(struct bus *bus, const char *subject, json_t *question, json_t **answer,
            struct error *error)
{
    char *text = memory_check(json_dumps(question, JSON_COMPACT));
    struct bus_request request = {subject, .data = text, .size = strlen(text)};
    int result = bus_publish(bus, &request, answer, error);

    json_decref(question);
    free(text);
    return result;
}
