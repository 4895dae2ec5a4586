/* Hosts and ports, as people write them. */
#pragma once

#include <netdb.h>
#include <stdbool.h>

#include "shared/util/error.h"

#define ADDRESS_SCHEME "perfd://"
#define ADDRESS_TEXT_SIZE (NI_MAXHOST + NI_MAXSERV + 3)

struct address {
    char host[NI_MAXHOST]; /* With no brackets. It may be empty. */
    char port[NI_MAXSERV];
};

/* "node7:4000", "[::1]:4000" or ":4000". */
int address_parse(const char *text, struct address *address, struct error *error);
/* The same behind ADDRESS_SCHEME, where it needs a host and a port that is not 0. */
int address_parse_url(const char *url, struct address *address, struct error *error);

void address_spell(const struct address *address, char text[ADDRESS_TEXT_SIZE]);

/* In numbers: a socket's own end, or its peer's. */
void address_of_socket(int fd, bool of_peer, struct address *address);

/* Free the list with freeaddrinfo(). */
int address_resolve(const struct address *address, struct addrinfo **list, struct error *error);
