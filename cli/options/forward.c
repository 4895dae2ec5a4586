/* The text is a list with commas of ORIGIN:NAME=VALUE, whose values are escaped as in a URL. */
#include "cli/options/forward.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "cli/options/config.h"
#include "cli/options/resolve.h"
#include "shared/util/memory.h"

#define REPETITION "repetition="

static void write_escaped(FILE *stream, const char *value)
{
    for (const unsigned char *letter = (const unsigned char *)value; *letter; letter++) {
        if (*letter > ' ' && *letter <= '~' && !strchr("%,", *letter))
            fputc(*letter, stream);
        else
            fprintf(stream, "%%%02x", *letter);
    }
}

static char *unescape(const char *text)
{
    char *value = text_copy(text);
    char *end = value;

    for (; *text; text++) {
        bool is_escape =
            *text == '%' && isxdigit((unsigned char)text[1]) && isxdigit((unsigned char)text[2]);

        *end++ = (char)(is_escape ? strtol((char[]){text[1], text[2], '\0'}, NULL, 16) : *text);
        text += is_escape ? 2 : 0;
    }
    *end = '\0';
    return value;
}

static bool starts_with_path(const struct option_type *type)
{
    return type->traits & (OPTION_IS_PATH | OPTION_IS_SECRET) ||
           (type->argument && text_after(type->argument, "FILE"));
}

static char *make_absolute(const char *path)
{
    char current[PATH_MAX];
    char *resolved = realpath(path, NULL);

    if (resolved || path[0] == '/' || !getcwd(current, sizeof(current)))
        return resolved ?: text_copy(path);
    return text_format("%s/%s", current, path);
}

static char *make_pair_absolute(const char *pair)
{
    char *left = text_format("%.*s", (int)strcspn(pair, "="), pair);
    char *first = strchr(left, '/') ? make_absolute(left) : text_copy(left);
    char *second = make_absolute(pair + strlen(left) + (pair[strlen(left)] == '='));
    char *joined = text_format("%s=%s", strchr(first, '=') ? left : first, second);

    free(second);
    free(first);
    free(left);
    return joined;
}

char *forward_pack(const setting_list *settings, const char *repetition)
{
    const struct option_type *config = option_find("config");
    const char *config_path = "";
    char *packed = NULL;
    size_t size;
    FILE *stream = memory_check(open_memstream(&packed, &size));

    array_for_each(setting, settings) {
        if (setting->type == config)
            config_path = setting->value;
    }
    fputs(REPETITION, stream);
    write_escaped(stream, repetition);
    array_for_each(setting, settings) {
        const struct option_type *type = setting->type;
        const char *given = type->traits & OPTION_IS_SECRET ? config_path : setting->value;

        if (type == config)
            continue;

        char *value = type->traits & OPTION_IS_PATH_PAIR ? make_pair_absolute(given)
                      : starts_with_path(type)           ? make_absolute(given)
                                                         : text_copy(given);
        fprintf(stream, ",%d:%s=", setting->origin, type->name);
        write_escaped(stream, value);
        free(value);
    }
    fclose(stream);
    return memory_check(packed);
}

/* Replaces the setting's value, a config file's path, by what that file gives the option. */
static int read_secret(struct setting *secret, struct error *error)
{
    setting_list lines = {0};
    const struct setting *found = NULL;

    int result = config_read(secret->value, &lines, error);
    array_for_each(line, &lines) {
        if (line->type == secret->type)
            found = line;
    }
    if (result == 0 && !found)
        result = error_set(error, EINVAL, "the config file '%s' has no %s on this node",
                           secret->value, secret->type->name);
    if (result == 0 && found) {
        free(secret->value);
        secret->value = text_copy(found->value);
    }
    setting_list_finish(&lines);
    return result;
}

static int unpack_setting(char *entry, bool sends, setting_list *settings, struct error *error)
{
    char *equals = strchr(entry, '=');
    const struct option_type *type = NULL;

    if (equals && entry[0] >= '0' && entry[0] < '0' + ORIGIN_COUNT && entry[1] == ':') {
        *equals = '\0';
        type = option_find(entry + 2);
    }
    if (!type)
        return error_set(error, EINVAL,
                         "the job's option '%s' is unknown here; install one version of perfd on "
                         "all nodes",
                         entry);
    if (!sends && type->traits & OPTION_FOR_SEND)
        return 0;

    struct setting *setting = array_push(settings);
    *setting = (struct setting){type, (enum origin)(entry[0] - '0'),
                                text_format("--%s", type->name), unescape(equals + 1)};
    return type->traits & OPTION_IS_SECRET ? read_secret(setting, error) : 0;
}

int forward_unpack(struct options *options, const char *packed, bool sends, struct error *error)
{
    setting_list settings = {0};
    text_list entries = {0};
    const char *repetition = "";
    int result = 0;

    text_split(&entries, packed, ',');
    for (size_t i = 0; result == 0 && i < entries.count; i++) {
        if (text_after(entries.items[i], REPETITION))
            repetition = text_after(entries.items[i], REPETITION);
        else
            result = unpack_setting(entries.items[i], sends, &settings, error);
    }
    if (result == 0)
        result = options_resolve(options, &settings, error);
    if (result == 0) {
        options->daemon.net.repetition = unescape(repetition);
        options->packed = text_copy(packed);
        /* The folder is the outer perfd-run's, however it was spelt there. */
        options->output_is_flag = false;
    }
    text_list_finish(&entries);
    setting_list_finish(&settings);
    return result;
}
