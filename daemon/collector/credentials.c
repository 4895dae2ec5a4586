/* Makes what is missing, and then reads it as the site's would be. */
#include "daemon/collector/credentials.h"

#include <errno.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <string.h>
#include <unistd.h>

#include "daemon/net/token.h"
#include "shared/util/file.h"
#include "shared/util/text.h"

#define TOKEN_BYTES 32
/* Senders know it by its fingerprint, and do not look at its dates. */
#define VALID_DAYS (100 * 365)

static int save(const char *path, const void *data, size_t size, struct error *error)
{
    int result = file_replace_private(path, data, size);

    if (result < 0)
        return error_set(error, EIO, "cannot write %s: %s", path, strerror(-result));
    return 0;
}

static EVP_PKEY *make_key(void)
{
    EVP_PKEY_CTX *context = EVP_PKEY_CTX_new_id(EVP_PKEY_EC, NULL);
    EVP_PKEY *key = NULL;

    if (context && EVP_PKEY_keygen_init(context) > 0 &&
        EVP_PKEY_CTX_set_ec_paramgen_curve_nid(context, NID_X9_62_prime256v1) > 0)
        EVP_PKEY_keygen(context, &key);
    EVP_PKEY_CTX_free(context);
    return key;
}

static bool sign_own(X509 *certificate, EVP_PKEY *key)
{
    X509_NAME *name = X509_get_subject_name(certificate);

    return X509_set_version(certificate, 2) &&
           ASN1_INTEGER_set(X509_get_serialNumber(certificate), 1) &&
           X509_time_adj_ex(X509_getm_notBefore(certificate), -1, 0, NULL) &&
           X509_time_adj_ex(X509_getm_notAfter(certificate), VALID_DAYS, 0, NULL) &&
           X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC,
                                      (const unsigned char *)"perfd collect", -1, -1, 0) &&
           X509_set_issuer_name(certificate, name) && X509_set_pubkey(certificate, key) &&
           X509_sign(certificate, key, EVP_sha256());
}

static int make_certificate(const char *path, struct error *error)
{
    EVP_PKEY *key = make_key();
    X509 *certificate = X509_new();
    BIO *text = BIO_new(BIO_s_mem());
    char *data = NULL;
    int result;

    if (key && certificate && text && sign_own(certificate, key) &&
        PEM_write_bio_X509(text, certificate) &&
        PEM_write_bio_PrivateKey(text, key, NULL, NULL, 0, NULL, NULL)) {
        long size = BIO_get_mem_data(text, &data);

        result = save(path, data, (size_t)size, error);
    } else {
        result = error_set(error, EIO, "cannot make a certificate: %s", tls_take_reason());
    }
    BIO_free(text);
    X509_free(certificate);
    EVP_PKEY_free(key);
    return result;
}

static int make_token(const char *path, struct error *error)
{
    unsigned char bytes[TOKEN_BYTES];
    char text[2 * TOKEN_BYTES + 1];

    if (RAND_bytes(bytes, sizeof(bytes)) != 1)
        return error_set(error, EIO, "cannot make a token: %s", tls_take_reason());
    for (size_t i = 0; i < sizeof(bytes); i++)
        snprintf(text + 2 * i, 3, "%02x", bytes[i]);
    text[sizeof(text) - 1] = '\n';
    return save(path, text, sizeof(text), error);
}

static int use_certificate(struct credentials *credentials, const char *certificate,
                           const char *key, struct error *error)
{
    /* With none, OpenSSL would ask for one on the terminal. */
    SSL_CTX_set_default_passwd_cb_userdata(credentials->tls, "");
    if (SSL_CTX_use_certificate_chain_file(credentials->tls, certificate) != 1)
        return error_set(error, EIO, "cannot use the certificate %s: %s; it must be in PEM format",
                         certificate, tls_take_reason());
    if (SSL_CTX_use_PrivateKey_file(credentials->tls, key, SSL_FILETYPE_PEM) != 1 ||
        SSL_CTX_check_private_key(credentials->tls) != 1)
        return error_set(error, EIO,
                         "cannot use the key in %s: %s; --tls-key must name the certificate's, in "
                         "PEM format and with no password",
                         key, tls_take_reason());
    tls_fingerprint(SSL_CTX_get0_certificate(credentials->tls), credentials->fingerprint);
    return 0;
}

int credentials_init(struct credentials *credentials, const char *folder,
                     const struct net_options *options, struct error *error)
{
    *credentials = (struct credentials){.tls = tls_create_context(TLS_server_method())};
    if (!credentials->tls)
        return error_set(error, EIO, "OpenSSL does not start: %s", tls_take_reason());

    char *own_certificate = text_format("%s/collector.pem", folder);
    char *own_token = text_format("%s/collector.token", folder);
    const char *certificate = options->tls_cert ?: own_certificate;
    int result = 0;

    if (!options->tls_cert && access(own_certificate, F_OK) < 0)
        result = make_certificate(own_certificate, error);
    result =
        result ?: use_certificate(credentials, certificate, options->tls_key ?: certificate, error);
    if (result == 0 && !options->token && access(own_token, F_OK) < 0)
        result = make_token(own_token, error);
    if (result == 0 && options->token)
        credentials->token = text_copy(options->token);
    else if (result == 0)
        result = token_read(own_token, &credentials->token, error);
    free(own_certificate);
    free(own_token);
    return result;
}

void credentials_finish(struct credentials *credentials)
{
    SSL_CTX_free(credentials->tls);
    free(credentials->token);
}
