/* Gathers settings from the flags, the environment and the config file. */
#include "cli/options/options.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "cli/options/config.h"
#include "cli/options/forward.h"
#include "cli/options/network.h"
#include "cli/options/resolve.h"
#include "shared/util/memory.h"

#define ONLY_AS_FLAG (OPTION_OF_ATTACH | OPTION_OF_COLLECT)

static const char *const commands[] = {
    [OPTIONS_OF_RUN] = "perfd-run",         [OPTIONS_OF_ATTACH] = "perfd attach",
    [OPTIONS_OF_STACKS] = "perfd stacks",   [OPTIONS_OF_SEND] = "perfd send",
    [OPTIONS_OF_COLLECT] = "perfd collect",
};

static int refuse_flag(const char *command, const char *word, const char *name, struct error *error)
{
    struct text_nearest builtin = {.wrong = name};
    const char *nearest = option_nearest(name);

    text_nearest_consider(&builtin, "help");
    text_nearest_consider(&builtin, "version");
    if (nearest)
        text_nearest_consider(&builtin, nearest);
    if (builtin.best)
        return error_set(error, EINVAL, "unknown option '%s'; did you mean --%s? See `%s --help`.",
                         word, builtin.best, command);
    return error_set(error, EINVAL, "unknown option '%s'; see `%s --help`", word, command);
}

/* Looks up "--name[=VALUE]" or "-o[VALUE]". *value is null unless the word holds one. */
static const struct option_type *find_flag(const char *command, const char *word,
                                           const char **value, struct error *error)
{
    const char *start = word + (word[1] == '-' ? 2 : 1);
    const char *equals = strchrnul(start, '=');
    char *name = memory_check(strndup(start, (size_t)(equals - start)));
    const struct option_type *type = option_find(name);

    *value = *equals ? equals + 1 : NULL;
    if (word[1] != '-') {
        /* "-output" is a long option with a dash missing, and no folder named "utput". */
        bool lacks_dash = type != NULL;

        type = option_types;
        while (type->name && type->letter != word[1])
            type++;
        if (lacks_dash || !type->name || (word[2] && !type->argument))
            type = NULL;
        *value = word[2] ? word + 2 + (word[2] == '=') : NULL;
    }
    if (!type)
        refuse_flag(command, word, name, error);
    free(name);
    return type;
}

/* Reads the flag at *arguments, and moves on past it and its value. */
static int read_flag(const char *command, char ***arguments, setting_list *settings,
                     struct error *error)
{
    const char *value;
    const struct option_type *type = find_flag(command, *(*arguments)++, &value, error);

    if (!type)
        return -EINVAL;
    if (!value && !type->argument)
        value = "on";
    if (!value && **arguments && !text_after(**arguments, "--"))
        value = *(*arguments)++;
    if (!value || !*value)
        return error_set(error, EINVAL, "--%s needs a value, as in --%s=%s", type->name, type->name,
                         type->argument ? type->argument : "on");
    *array_push(settings) =
        (struct setting){type, ORIGIN_FLAG, text_format("--%s", type->name), text_copy(value)};
    return 0;
}

bool options_word_is_help(const char *word)
{
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

/* The operands of attach are gathered at the start of the arguments. */
static int read_flags(struct options *options, enum options_verb verb, char **arguments,
                      setting_list *settings, struct error *error)
{
    char **gathered = options->operands = arguments;
    bool takes_flags = true;

    while (*arguments && options->request == OPTIONS_RECORD) {
        bool is_flag = takes_flags && (*arguments)[0] == '-' && (*arguments)[1];

        if (!is_flag && verb == OPTIONS_OF_RUN)
            break;
        if (!is_flag)
            *gathered++ = *arguments++;
        else if (strcmp(*arguments, "--") == 0)
            takes_flags = !*arguments++;
        else if (options_word_is_help(*arguments))
            options->request = OPTIONS_HELP;
        else if (strcmp(*arguments, "--version") == 0)
            options->request = OPTIONS_VERSION;
        else if (read_flag(commands[verb], &arguments, settings, error) < 0)
            return -EINVAL;
    }
    if (verb == OPTIONS_OF_RUN)
        options->operands = arguments;
    else
        *gathered = NULL;
    return 0;
}

static int check_setting(enum options_verb verb, const struct setting *setting, struct error *error)
{
    unsigned traits = setting->type->traits;
    bool is_flag = setting->origin == ORIGIN_FLAG;

    if (traits & OPTION_IS_SECRET && setting->origin != ORIGIN_FILE)
        return error_set(
            error, EINVAL, "%s: others could read a %s there; use --%s-file or --config",
            setting->place, text_after(setting->type->name, "nats-") ?: setting->type->name,
            setting->type->name);
    if (traits & ONLY_AS_FLAG && !(is_flag && option_is_of(setting->type, verb)))
        return error_set(
            error, EINVAL, "%s: this is only a flag of `%s`", setting->place,
            commands[traits & OPTION_OF_ATTACH ? OPTIONS_OF_ATTACH : OPTIONS_OF_COLLECT]);
    if (is_flag && traits & OPTION_NEEDS_LAUNCH && verb == OPTIONS_OF_ATTACH)
        return error_set(error, EINVAL,
                         "%s needs a job that perfd-run starts; use --delay and --duration",
                         setting->place);
    if (is_flag && !option_is_of(setting->type, verb))
        return error_set(error, EINVAL, "%s is no option of this verb; see `%s --help`",
                         setting->place, commands[verb]);
    return 0;
}

/* A file or the environment may serve several verbs, and each takes its own. */
static int select_for_verb(enum options_verb verb, const setting_list *settings,
                           setting_list *selected, struct error *error)
{
    array_for_each(setting, settings) {
        if (check_setting(verb, setting, error) < 0)
            return -EINVAL;
        if (option_is_of(setting->type, verb))
            array_append(selected, *setting);
    }
    return 0;
}

/* As flags that work from any folder. */
static char *repeat_for_send(const setting_list *settings)
{
    char *flags = text_copy("");

    array_for_each(setting, settings) {
        const struct option_type *type = setting->type;

        if (setting->origin == ORIGIN_FILE || !option_is_of(type, OPTIONS_OF_SEND) ||
            !type->argument || type->initial)
            continue;

        char *path = type->traits & OPTION_IS_PATH ? realpath(setting->value, NULL) : NULL;
        char *value = text_quote(path ?: setting->value);
        char *earlier = flags;
        flags = text_format("%s --%s %s", earlier, type->name, value);
        free(earlier);
        free(value);
        free(path);
    }
    return flags;
}

static void read_environment(setting_list *settings)
{
    for (const struct option_type *type = option_types; type->name; type++) {
        char *variable = text_format("PERFD_%s", type->name);

        for (char *letter = variable; *letter; letter++)
            *letter = (char)(*letter == '-' ? '_' : toupper((unsigned char)*letter));

        const char *value = getenv(variable);
        if (value && *value && !(type->traits & ONLY_AS_FLAG))
            *array_push(settings) =
                (struct setting){type, ORIGIN_ENVIRONMENT, variable, text_copy(value)};
        else
            free(variable);
    }
}

static int read_config(setting_list *settings, struct error *error)
{
    const struct option_type *type = option_find("config");
    const char *path = NULL;

    array_for_each(setting, settings) {
        if (setting->type == type)
            path = setting->value;
    }
    return path ? config_read(path, settings, error) : 0;
}

int options_parse(struct options *options, enum options_verb verb, char **arguments,
                  struct error *error)
{
    setting_list settings = {0};
    setting_list selected = {0}; /* It owns no text. */

    *options = (struct options){0};
    if (verb != OPTIONS_OF_STACKS)
        read_environment(&settings);
    int result = read_flags(options, verb, arguments, &settings, error);
    if (result == 0 && options->request == OPTIONS_RECORD) {
        result = read_config(&settings, error);
        if (result == 0)
            result = select_for_verb(verb, &settings, &selected, error);
        if (result == 0)
            result = options_resolve(options, &selected, error);
        options->daemon.net.repetition = repeat_for_send(&selected);
        options->packed = forward_pack(&selected, options->daemon.net.repetition);
    }
    array_finish(&selected);
    setting_list_finish(&settings);
    return result;
}

void options_finish(struct options *options)
{
    free(options->output);
    options->output = NULL;
    free(options->packed);
    options->packed = NULL;
    free(options->slurm_job);
    options->slurm_job = NULL;
    text_list_finish(&options->names);
    text_list_finish(&options->daemon.facts);
    text_list_finish(&options->daemon.include);
    text_list_finish(&options->daemon.exclude);
    text_list_finish(&options->daemon.symbols);
    array_finish(&options->daemon.timeline_ranks);
    array_for_each(plugin, &options->daemon.plugins) {
        free(plugin->path);
        free(plugin->arguments);
        free(plugin->refusal);
    }
    array_finish(&options->daemon.plugins);
    array_for_each(probe, &options->daemon.probes) {
        free(probe->library);
        free(probe->glob);
    }
    array_finish(&options->daemon.probes);
    free(options->daemon.working_folder);
    options->daemon.working_folder = NULL;
    array_finish(&options->daemon.counters);
    options_finish_network(options);
}

void options_set_start(struct options *options, uint64_t start_ns)
{
    struct agent_settings *agent = &options->daemon.agent;

    options->daemon.start_ns = start_ns;
    if (options->delay_ns)
        agent->window_start_ns = start_ns + options->delay_ns;
    if (options->duration_ns)
        agent->window_end_ns = start_ns + options->delay_ns + options->duration_ns;
}
