/* Reads the options for sending and collecting. No error repeats what may be a secret. */
#include "cli/options/network.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "cli/options/values.h"
#include "daemon/net/address.h"
#include "daemon/net/token.h"
#include "shared/util/file.h"

#define SPOOL_BYTES_MIN (16 * KIB)
#define SENDERS_MAX 1000000
#define WAIT_MAX_NS (3600 * NS_PER_S)

static int replace(char **field, char *value)
{
    free(*field);
    *field = value;
    return 0;
}

static int set_url(char **field, const char *value, struct error *error)
{
    if (strchr(value, '@'))
        return error_set(error, EINVAL,
                         "others could read a password in a URL; use --token-file or --config");
    if (strcasecmp(value, "off") == 0)
        return replace(field, NULL);

    char *url = text_copy(value);
    if (text_ends_with(url, "/"))
        url[strlen(url) - 1] = '\0';
    for (char *letter = url; *letter && *letter != ':'; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    return replace(field, url);
}

int option_set_send_to(struct options *options, const char *value, struct error *error)
{
    return set_url(&options->daemon.net.url, value, error);
}

int option_set_nats(struct options *options, const char *value, struct error *error)
{
    return set_url(&options->collector.nats, value, error);
}

int option_set_token(struct options *options, const char *value, struct error *error)
{
    replace(&options->daemon.net.token, text_copy(value));
    return token_check(value, error);
}

int option_set_token_file(struct options *options, const char *value, struct error *error)
{
    replace(&options->daemon.net.token, NULL);
    return token_read(value, &options->daemon.net.token, error);
}

/* Also as `openssl x509 -fingerprint -sha256` prints it. */
int option_set_fingerprint(struct options *options, const char *value, struct error *error)
{
    const char *start = strchr(value, '=') ? strchr(value, '=') + 1 : value;
    char *digits = text_copy(start);
    size_t count = 0;

    start += strncasecmp(start, "sha256:", strlen("sha256:")) == 0 ? strlen("sha256:") : 0;
    for (; *start; start++) {
        if (*start != ':')
            digits[count++] = (char)tolower((unsigned char)*start);
    }
    digits[count] = '\0';
    replace(&options->daemon.net.fingerprint, digits);
    if (count != NET_FINGERPRINT_SIZE - 1 || strspn(digits, "0123456789abcdef") != count)
        return error_set(error, EINVAL,
                         "it is not the 64 hexadecimal digits of a certificate's SHA-256");
    return 0;
}

/* The daemon leaves the working folder. */
static int set_file(char **field, const char *value, struct error *error)
{
    char *path = access(value, R_OK) == 0 ? realpath(value, NULL) : NULL;

    if (!path)
        return error_set(error, EINVAL, "cannot read '%s': %s", value, strerror(errno));
    return replace(field, path);
}

int option_set_tls_ca(struct options *options, const char *value, struct error *error)
{
    return set_file(&options->daemon.net.tls_ca, value, error);
}

int option_set_tls_cert(struct options *options, const char *value, struct error *error)
{
    return set_file(&options->daemon.net.tls_cert, value, error);
}

int option_set_tls_key(struct options *options, const char *value, struct error *error)
{
    return set_file(&options->daemon.net.tls_key, value, error);
}

/* nats.c puts it into JSON as it is, and the collector between quotes into its config file. */
static int set_login(char **field, const char *value, struct error *error)
{
    bool is_plain = *value && strlen(value) <= NET_TOKEN_MAX && !strpbrk(value, "\"\\");

    for (const char *letter = value; *letter; letter++)
        is_plain &= !iscntrl((unsigned char)*letter);
    if (!is_plain)
        return error_set(error, EINVAL,
                         "it must be one line of 1 to %d bytes, with no double quote or backslash",
                         NET_TOKEN_MAX);
    return replace(field, text_copy(value));
}

int option_set_nats_user(struct options *options, const char *value, struct error *error)
{
    return set_login(&options->daemon.net.nats_user, value, error);
}

int option_set_nats_password(struct options *options, const char *value, struct error *error)
{
    return set_login(&options->daemon.net.nats_password, value, error);
}

int option_set_nats_password_file(struct options *options, const char *value, struct error *error)
{
    char *text = file_read(value, 2 * NET_TOKEN_MAX, NULL);

    if (!text)
        return error_set(error, EINVAL, "cannot read '%s': %s", value, strerror(errno));
    while (text_ends_with(text, "\n") || text_ends_with(text, "\r"))
        text[strlen(text) - 1] = '\0';

    int result = option_set_nats_password(options, text, error);
    free(text);
    return result;
}

int option_set_nats_creds(struct options *options, const char *value, struct error *error)
{
    return set_file(&options->daemon.net.nats_creds, value, error);
}

int option_set_spool_size(struct options *options, const char *value, struct error *error)
{
    int result = quantity_parse_size(value, &options->daemon.net.spool_bytes, error);

    if (result == 0 && options->daemon.net.spool_bytes < SPOOL_BYTES_MIN)
        return error_set(error, EINVAL, "'%s' is less than 16K", value);
    return result;
}

int option_set_send_wait(struct options *options, const char *value, struct error *error)
{
    int result = quantity_parse_time(value, &options->daemon.net.wait_ns, error);

    if (result == 0 && options->daemon.net.wait_ns > WAIT_MAX_NS)
        return error_set(error, EINVAL, "'%s' is more than 1h", value);
    return result;
}

int option_set_dir(struct options *options, const char *value, UNUSED struct error *error)
{
    return replace(&options->collector.folder, text_copy(value));
}

int option_set_listen(struct options *options, const char *value, struct error *error)
{
    struct address address;

    replace(&options->collector.listen, text_copy(value));
    return address_parse(value, &address, error);
}

int option_set_advertise(struct options *options, const char *value, struct error *error)
{
    for (const char *letter = value; *letter; letter++) {
        bool is_ipv6 = strchr(value, ':') != strrchr(value, ':');

        if (!isalnum((unsigned char)*letter) && !strchr(is_ipv6 ? ":.%" : "-._", *letter))
            return error_set(error, EINVAL, "'%s' is not a host's name or address, with no port",
                             value);
    }
    return replace(&options->collector.advertise, text_copy(value));
}

int option_set_max_senders(struct options *options, const char *value, struct error *error)
{
    return option_parse_number(value, 1, SENDERS_MAX, &options->collector.senders_max, error);
}

void options_finish_network(struct options *options)
{
    net_options_finish(&options->daemon.net);
    replace(&options->collector.folder, NULL);
    replace(&options->collector.listen, NULL);
    replace(&options->collector.nats, NULL);
    replace(&options->collector.advertise, NULL);
}
