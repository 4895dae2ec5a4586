/* Reads, spells and resolves addresses. */
#include "daemon/net/address.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "shared/util/quantity.h"
#include "shared/util/text.h"

int address_parse(const char *text, struct address *address, struct error *error)
{
    const char *colon = strrchr(text, ':');
    size_t length = colon ? (size_t)(colon - text) : 0;
    bool has_brackets = length >= 2 && text[0] == '[' && colon[-1] == ']';
    uint64_t port = 0;

    length -= has_brackets ? 2 : 0;
    if (!colon || length >= sizeof(address->host) ||
        strcspn(text + has_brackets, has_brackets ? "/ " : "/ :[]") < length ||
        quantity_parse_count(colon + 1, &port, error) < 0 || port > UINT16_MAX)
        return error_set(error, EINVAL, "'%s' is not HOST:PORT, such as login1:7373 or [::1]:7373",
                         text);
    snprintf(address->host, sizeof(address->host), "%.*s", (int)length, text + has_brackets);
    snprintf(address->port, sizeof(address->port), "%u", (unsigned)port);
    return 0;
}

int address_parse_url(const char *url, struct address *address, struct error *error)
{
    const char *rest = text_after(url, ADDRESS_SCHEME);

    if (!rest || address_parse(rest, address, error) < 0 || !*address->host ||
        strcmp(address->port, "0") == 0)
        return error_set(error, EINVAL,
                         "'%s' is not " ADDRESS_SCHEME "HOST:PORT; the collector's collector.conf "
                         "has it, for --config",
                         url);
    return 0;
}

void address_spell(const struct address *address, char text[ADDRESS_TEXT_SIZE])
{
    snprintf(text, ADDRESS_TEXT_SIZE, strchr(address->host, ':') ? "[%s]:%s" : "%s:%s",
             address->host, address->port);
}

void address_of_socket(int fd, bool of_peer, struct address *address)
{
    struct sockaddr_storage storage;
    struct sockaddr *name = (struct sockaddr *)&storage;
    socklen_t size = sizeof(storage);

    if ((of_peer ? getpeername(fd, name, &size) : getsockname(fd, name, &size)) < 0 ||
        getnameinfo(name, size, address->host, sizeof(address->host), address->port,
                    sizeof(address->port), NI_NUMERICHOST | NI_NUMERICSERV) != 0)
        *address = (struct address){"?", "?"};
}

int address_resolve(const struct address *address, struct addrinfo **list, struct error *error)
{
    const struct addrinfo wanted = {.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};

    int code = getaddrinfo(address->host, address->port, &wanted, list);
    if (code != 0)
        return error_set(error, EHOSTUNREACH, "cannot look up '%s': %s", address->host,
                         code == EAI_SYSTEM ? strerror(errno) : gai_strerror(code));
    return 0;
}
