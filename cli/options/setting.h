/* A value that someone gave an option, before it is read. */
#pragma once

#include "cli/options/table.h"

/* From the weakest to the strongest. */
enum origin {
    ORIGIN_FILE,
    ORIGIN_ENVIRONMENT,
    ORIGIN_FLAG,
    ORIGIN_COUNT,
};

struct setting {
    const struct option_type *type;
    enum origin origin;
    char *place; /* For messages: "--rate", "PERFD_RATE" or "perfd.conf:3: rate". */
    char *value;
};

typedef ARRAY(struct setting) setting_list;

static inline void setting_list_finish(setting_list *settings)
{
    array_for_each(setting, settings) {
        free(setting->place);
        free(setting->value);
    }
    array_finish(settings);
}
