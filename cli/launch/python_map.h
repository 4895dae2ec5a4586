/* Has a Python job write its perf map, where that is safe. */
#pragma once

#include "daemon/options.h"

/* Decides by the command, sets or clears the variable, and notes the outcome in the options. */
void python_map_export(char *const *command, struct daemon_options *options);

/* Clears the variable if perfd set it, since no daemon will remove the maps. */
void python_map_withdraw(void);
