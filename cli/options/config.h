/* Config files: lines of `name = value`. */
#pragma once

#include "cli/options/setting.h"

#define CONFIG_SIZE_MAX (256 * KIB)

/* Both append to `settings`. An error names the file and the line. */
int config_read(const char *path, setting_list *settings, struct error *error);
int config_parse(const char *path, const char *text, size_t size, setting_list *settings,
                 struct error *error);
