/* Waits for a moment at which one of a process's threads can be lent to dlopen. */
#pragma once

#include "daemon/attach/survey.h"
#include "daemon/sources/sample/stop.h"

/* Returns with that thread stopped. Fails with -ESRCH if the process has ended. */
int moment_find(struct survey *survey, struct stop *stop, struct error *reason);
