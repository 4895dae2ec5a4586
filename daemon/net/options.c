/* The options own their texts. */
#include "daemon/net/options.h"

#include "shared/util/text.h"

static void change_texts(struct net_options *options, char *(*change)(char *text))
{
    char **const texts[] = {&options->url,       &options->token,         &options->fingerprint,
                            &options->tls_ca,    &options->tls_cert,      &options->tls_key,
                            &options->nats_user, &options->nats_password, &options->nats_creds,
                            &options->repetition};

    for (size_t i = 0; i < LENGTH(texts); i++)
        *texts[i] = change(*texts[i]);
}

static char *copy(char *text)
{
    return text ? text_copy(text) : NULL;
}

static char *release(char *text)
{
    free(text);
    return NULL;
}

void net_options_copy(struct net_options *to, const struct net_options *from)
{
    *to = *from;
    change_texts(to, copy);
}

void net_options_finish(struct net_options *options)
{
    change_texts(options, release);
}
