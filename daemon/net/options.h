/* Where recordings go, and how the two sides know each other. Whatever is not given is null. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define NET_TOKEN_MAX 1024
#define NET_FINGERPRINT_SIZE 65

struct net_options {
    char *url;
    char *token;
    char *fingerprint; /* SHA-256 of the collector's certificate, in lower-case hexadecimal. */
    char *tls_ca;      /* Absolute paths, like the next two. */
    char *tls_cert;
    char *tls_key;
    char *nats_user;
    char *nats_password;
    char *nats_creds; /* An absolute path. */
    uint64_t spool_bytes;
    uint64_t wait_ns;
    bool keeps_copy;
    char *repetition; /* The flags with which `perfd send` reaches the same place. */
};

void net_options_copy(struct net_options *to, const struct net_options *from);
void net_options_finish(struct net_options *options);
