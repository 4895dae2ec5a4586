/* What both ends of a TLS connection need of OpenSSL. */
#pragma once

#include <openssl/ssl.h>

#include "daemon/net/options.h"

/* For TLS 1.3 alone. Returns null if OpenSSL cannot start. */
SSL_CTX *tls_create_context(const SSL_METHOD *method);

void tls_fingerprint(const X509 *certificate, char text[NET_FINGERPRINT_SIZE]);

/* Why this thread's last call of OpenSSL failed. It clears the thread's errors. */
const char *tls_take_reason(void);

/* Whether that call failed over what the peer said, and not because it said nothing more. */
bool tls_failed_in_protocol(void);
