/* How the options for sending and collecting are read. Each is the `set` of a row in table.c. */
#pragma once

#include "cli/options/table.h"

option_setter option_set_send_to, option_set_token, option_set_token_file, option_set_fingerprint,
    option_set_tls_ca, option_set_tls_cert, option_set_tls_key, option_set_spool_size,
    option_set_send_wait, option_set_dir, option_set_listen, option_set_advertise, option_set_nats,
    option_set_nats_user, option_set_nats_password, option_set_nats_password_file,
    option_set_nats_creds, option_set_max_senders;

void options_finish_network(struct options *options);
