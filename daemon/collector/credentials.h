/* A collector's certificate and token: the site's, or its own, which it keeps in its folder. */
#pragma once

#include "daemon/net/tls.h"
#include "shared/util/error.h"

struct credentials {
    SSL_CTX *tls;
    char *token;
    char fingerprint[NET_FINGERPRINT_SIZE];
};

/* Finish them even on failure. */
int credentials_init(struct credentials *credentials, const char *folder,
                     const struct net_options *options, struct error *error);
void credentials_finish(struct credentials *credentials);
