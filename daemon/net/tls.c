/* Contexts, fingerprints and errors of OpenSSL. */
#include "daemon/net/tls.h"

#include <errno.h>
#include <openssl/err.h>
#include <string.h>

SSL_CTX *tls_create_context(const SSL_METHOD *method)
{
    /* A thread that still waits for the network may outlive main(). */
    SSL_CTX *context = OPENSSL_init_ssl(OPENSSL_INIT_NO_ATEXIT, NULL) ? SSL_CTX_new(method) : NULL;

    if (!context)
        return NULL;
    SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION);
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
    SSL_CTX_set_read_ahead(context, 1);
    SSL_CTX_set_num_tickets(context, 0);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
#ifdef SSL_OP_IGNORE_UNEXPECTED_EOF
    /* Receipts, and not the end of a connection, tell what has arrived. */
    SSL_CTX_set_options(context, SSL_OP_IGNORE_UNEXPECTED_EOF);
#endif
    return context;
}

void tls_fingerprint(const X509 *certificate, char text[NET_FINGERPRINT_SIZE])
{
    unsigned char digest[EVP_MAX_MD_SIZE];
    unsigned size = 0;

    *text = '\0';
    X509_digest(certificate, EVP_sha256(), digest, &size);
    for (size_t i = 0; i < size; i++)
        snprintf(text + 2 * i, 3, "%02x", digest[i]);
}

const char *tls_take_reason(void)
{
    unsigned long code = ERR_peek_error();
    int number = code && ERR_GET_LIB(code) == ERR_LIB_SYS ? ERR_GET_REASON(code) : errno;
    const char *reason = code ? ERR_reason_error_string(code) : NULL;

    ERR_clear_error();
    if (reason)
        return reason;
    if (number == EAGAIN || number == EINPROGRESS)
        return "it does not answer";
    return number ? strerror(number) : "it closed the connection";
}

bool tls_failed_in_protocol(void)
{
    unsigned long code = ERR_peek_error();

#ifdef SSL_R_UNEXPECTED_EOF_WHILE_READING
    if (ERR_GET_REASON(code) == SSL_R_UNEXPECTED_EOF_WHILE_READING)
        return false;
#endif
    return code && ERR_GET_LIB(code) != ERR_LIB_SYS;
}
