/* Numbers, sizes, times and lists of ranks, as people type them. */
#include "shared/util/quantity.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <strings.h>

#include "shared/util/text.h"

struct unit {
    const char *spellings[6];
    uint64_t factor;
};

static const struct unit size_units[] = {
    {{"", "b", "bytes"}, 1},   {{"k", "kb", "kib"}, KIB},      {{"m", "mb", "mib"}, MIB},
    {{"g", "gb", "gib"}, GIB}, {{"t", "tb", "tib"}, KIB *GIB}, {{NULL}, 0},
};

static const struct unit time_units[] = {
    {{"ns"}, 1},
    {{"us", "µs"}, NS_PER_US},
    {{"ms", "msec"}, NS_PER_MS},
    {{"", "s", "sec", "second", "seconds"}, NS_PER_S},
    {{"m", "min", "minute", "minutes"}, 60 * NS_PER_S},
    {{"h", "hour", "hours"}, 3600 * NS_PER_S},
    {{NULL}, 0},
};

static bool parse_with_unit(const char *text, const struct unit *units, uint64_t *value)
{
    char *end;
    double number = strtod(text, &end);

    /* strtod also takes signs, "inf" and hexadecimal. */
    if (end == text || strspn(text, "0123456789.eE+-") < (size_t)(end - text) || *text == '-')
        return false;
    end += strspn(end, " \t");
    for (; units->factor; units++) {
        for (const char *const *spelling = units->spellings; *spelling; spelling++) {
            double scaled = number * (double)units->factor + 0.5;

            if (strcasecmp(end, *spelling) == 0 && scaled < (double)(INT64_MAX / 2)) {
                *value = (uint64_t)scaled;
                return true;
            }
        }
    }
    return false;
}

int quantity_parse_count(const char *text, uint64_t *count, struct error *error)
{
    char *end;

    errno = 0;
    *count = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end || errno)
        return error_set(error, EINVAL, "'%s' is not a whole number", text);
    return 0;
}

int quantity_parse_size(const char *text, uint64_t *bytes, struct error *error)
{
    if (!parse_with_unit(text, size_units, bytes))
        return error_set(error, EINVAL, "'%s' is not a size such as 512K, 4M or 1.5G", text);
    return 0;
}

int quantity_parse_time(const char *text, uint64_t *time_ns, struct error *error)
{
    if (!parse_with_unit(text, time_units, time_ns))
        return error_set(error, EINVAL, "'%s' is not a time such as 200ms, 1.5s, 5m or 1h", text);
    return 0;
}

static bool parse_rank(const char **text, int32_t *rank)
{
    char *end;

    *text += strspn(*text, " ");
    if (!isdigit((unsigned char)**text))
        return false;

    unsigned long long number = strtoull(*text, &end, 10);
    *rank = (int32_t)number;
    *text = end + strspn(end, " ");
    return number <= INT32_MAX;
}

static bool parse_range(const char *text, struct rank_range *range)
{
    if (!parse_rank(&text, &range->first))
        return false;
    range->last = range->first;
    if (*text == '-') {
        text++;
        if (!parse_rank(&text, &range->last))
            return false;
    }
    return !*text && range->first <= range->last;
}

int rank_list_parse(const char *text, rank_list *list, struct error *error)
{
    text_list parts = {0};

    text_split(&parts, text, ',');
    bool valid = parts.count > 0;
    array_for_each(part, &parts)
        valid = valid && parse_range(*part, array_push(list));
    text_list_finish(&parts);
    if (!valid)
        return error_set(error, EINVAL, "'%s' is not a list of ranks such as 0,4-7", text);
    return 0;
}

bool rank_list_contains(const rank_list *list, int32_t rank)
{
    array_for_each(range, list) {
        if (rank >= range->first && rank <= range->last)
            return true;
    }
    return list->count == 0;
}
