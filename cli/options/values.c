/* The kinds of value that several options take. */
#include "cli/options/values.h"

#include <errno.h>
#include <inttypes.h>
#include <strings.h>

int option_parse_switch(const char *text, bool *on, struct error *error)
{
    static const char *const spellings[] = {"on", "off", "true", "false", "yes", "no", "1", "0"};

    for (size_t i = 0; i < LENGTH(spellings); i++) {
        if (strcasecmp(text, spellings[i]) == 0) {
            *on = i % 2 == 0;
            return 0;
        }
    }
    return error_set(error, EINVAL, "'%s' is neither on nor off", text);
}

int option_parse_number(const char *text, uint32_t min, uint32_t max, uint32_t *number,
                        struct error *error)
{
    uint64_t count;

    if (quantity_parse_count(text, &count, error) < 0 || count < min || count > max)
        return error_set(error, EINVAL, "'%s' is not a whole number from %" PRIu32 " to %" PRIu32,
                         text, min, max);
    *number = (uint32_t)count;
    return 0;
}

static int parse_source(const char *name, uint32_t *sources, struct error *error)
{
    struct text_nearest nearest = {.wrong = name};
    char known[256] = "";
    size_t used = 0;

    if (strcasecmp(name, "counters") == 0) {
        *sources |= REQUIRED_COUNTERS;
        return 0;
    }
    for (enum source_id id = 0; id < SOURCE_COUNT; id++) {
        if (strcasecmp(name, source_name(id)) == 0) {
            *sources |= 1U << id;
            return 0;
        }
        text_nearest_consider(&nearest, source_name(id));
        used += (size_t)snprintf(known + used, sizeof(known) - used, "%s%s", id ? ", " : "",
                                 source_name(id));
    }
    if (nearest.best)
        return error_set(error, EINVAL, "unknown source '%s'; did you mean %s?", name,
                         nearest.best);
    return error_set(error, EINVAL, "unknown source '%s'; the sources are %s", name, known);
}

int option_parse_sources(const char *text, uint32_t *sources, struct error *error)
{
    text_list names = {0};

    *sources = 0;
    text_split(&names, text, ',');
    int result = names.count ? 0 : parse_source(text, sources, error);
    for (size_t i = 0; result == 0 && i < names.count; i++)
        result = parse_source(names.items[i], sources, error);
    text_list_finish(&names);
    return result;
}
