/* The names of folders and files that come from another machine. */
#pragma once

#include <stdbool.h>

/* One plain part of a path that is not hidden, and ends in ".perfd". */
bool names_is_recording(const char *name);

/* Both return the nearest name that is allowed, allocated. */
char *names_of_recording(const char *folder_name);
char *names_of_host(const char *host);
