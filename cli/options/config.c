/* Config files, in the forms that editors and people give them. */
#include "cli/options/config.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "shared/util/file.h"
#include "shared/util/memory.h"

#define NAME_LENGTH_MAX 31
#define NO_BREAK_SPACE "\xc2\xa0" /* What copying from a web page leaves. */

static size_t blank_length(const char *text)
{
    return text_after(text, NO_BREAK_SPACE) ? strlen(NO_BREAK_SPACE)
                                            : !!isblank((unsigned char)*text);
}

static char *skip_blanks(char *text)
{
    while (blank_length(text))
        text += blank_length(text);
    return text;
}

/* Goes to the next blank, or one of `ends`. */
static char *skip_word(char *text, const char *ends)
{
    while (*text && !blank_length(text) && !strchr(ends, *text))
        text++;
    return text;
}

static bool is_blank_or_comment(char *text)
{
    text = skip_blanks(text);
    return !*text || *text == '#' || *text == ';';
}

/* Cuts the value out of the rest of its line. Returns null if its quotes are wrong. */
static char *cut_value(char *text)
{
    if (*text == '"' || *text == '\'') {
        char *closing = strchr(text + 1, *text);

        if (!closing || !is_blank_or_comment(closing + 1))
            return NULL;
        *closing = '\0';
        return text + 1;
    }

    /* A comment starts only after a blank, so that a glob or a path may hold its sign. */
    char *end = text;
    while (!is_blank_or_comment(end))
        end = skip_word(skip_blanks(end), "");
    *end = '\0';
    return text;
}

static const struct option_type *find_option(const char *typed, struct error *error)
{
    char *name = text_copy(typed + strspn(typed, "-"));

    for (char *letter = name; *letter; letter++)
        *letter = (char)(*letter == '_' ? '-' : tolower((unsigned char)*letter));

    const struct option_type *type = option_find(name);
    const char *nearest = type ? NULL : option_nearest(name);
    if (nearest)
        error_set(error, EINVAL, "unknown option '%s'; did you mean %s?", typed, nearest);
    else if (!type && strlen(typed) > NAME_LENGTH_MAX)
        error_set(error, EINVAL,
                  "this is no option; a file with only a token goes with --token-file");
    else if (!type)
        error_set(error, EINVAL, "unknown option '%s'; see `perfd-run --help`", typed);
    free(name);
    return type;
}

/* Fills in the setting's type and value. */
static int parse_line(char *line, struct setting *setting, struct error *error)
{
    char *name = skip_blanks(line);
    char *name_end = skip_word(name, "=:");
    char *rest = skip_blanks(name_end);
    bool assigned = *rest == '=' || *rest == ':';
    const char *value = cut_value(assigned ? skip_blanks(rest + 1) : rest);

    *name_end = '\0';
    const struct option_type *type = find_option(name, error);
    if (!type)
        return -EINVAL;
    if (!type->set)
        return error_set(error, EINVAL, "a config file cannot name another; merge the two");
    if (!value)
        return error_set(error, EINVAL, "quotes must enclose the whole value of %s", type->name);
    if (!*value && (assigned || type->argument))
        return error_set(error, EINVAL, "%s needs a value, as in %s = %s", type->name, type->name,
                         type->argument ? type->argument : "on");
    setting->type = type;
    setting->value = text_copy(*value ? value : "on");
    return 0;
}

int config_parse(const char *path, const char *text, size_t size, setting_list *settings,
                 struct error *error)
{
    if (size > CONFIG_SIZE_MAX)
        return error_set(error, EFBIG, "%s is too large for a config file (over %d KiB)", path,
                         (int)(CONFIG_SIZE_MAX / KIB));
    if (memchr(text, '\0', size))
        return error_set(error, EINVAL, "%s is binary or UTF-16; save the config file as UTF-8",
                         path);

    char *copy = memory_check(strndup(text, size));
    char *rest = copy;
    int result = 0;
    for (unsigned number = 1; result == 0 && *rest; number++) {
        struct setting setting = {.origin = ORIGIN_FILE};
        struct error cause;
        char *line = text_cut_line(&rest);

        if (is_blank_or_comment(line))
            continue;
        if (parse_line(line, &setting, &cause) == 0 && setting.type) {
            setting.place = text_format("%s:%u: %s", path, number, setting.type->name);
            array_append(settings, setting);
        } else {
            result = error_set(error, EINVAL, "%s:%u: %s", path, number, cause.text);
        }
    }
    free(copy);
    return result;
}

int config_read(const char *path, setting_list *settings, struct error *error)
{
    size_t size;
    char *text = file_read(path, CONFIG_SIZE_MAX + 1, &size);

    if (!text)
        return error_set(error, EINVAL, "cannot read the config file '%s': %s", path,
                         strerror(errno));

    int result = config_parse(path, text, size, settings, error);
    free(text);
    return result;
}
