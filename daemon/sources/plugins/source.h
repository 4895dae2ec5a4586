/* Lets another source run a built-in plugin, with the care that a user's gets. */
#pragma once

#include "daemon/options.h"

struct recorder;

/* Starts them. Returns a state for the functions of plugins_source. */
void *plugins_create(struct recorder *recorder, const struct plugin_option *options, size_t count);

/* Kills those that still run, and tells the user why. Their values so far are kept. */
void plugins_dismiss(void *state, const char *reason);
