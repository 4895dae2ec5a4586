/* Reads what perfd-run has put into the environment. */
#pragma once

#include "shared/segment/handover.h"

/* With no perfd-run it gives the defaults. It also configures the meters, and keeps errno. */
void settings_read(struct agent_settings *settings);
