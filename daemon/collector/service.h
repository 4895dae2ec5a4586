/* What every kind of collector does to start and to end. */
#pragma once

#include <signal.h>
#include <stdbool.h>

#include "shared/util/error.h"

/* Holds the folder until *lock_fd, which may be -1, is closed. Only those that share may share. */
int service_claim_folder(const char *folder, bool shares, int *lock_fd, struct error *error);

/* Writes the config file for senders. Unless `place` is null, it logs "Collecting PLACE." */
int service_announce(const char *folder, const char *settings, const char *place,
                     struct error *error);

/* The signals that end it. */
void service_list_signals(sigset_t *signals);
