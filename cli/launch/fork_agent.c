/* Finds the fork agent that Open MPI would use, and puts perfd's in front of it. */
#include "cli/launch/fork_agent.h"

#include <string.h>

#include "cli/launch/command.h"
#include "shared/util/file.h"

#define FILE_SIZE_MAX MIB

/* Open MPI hands each variable whose name starts like this to all ranks. */
#define SCRIPT_VARIABLE "OMPI_PERFD_RELAY"

/*
 * Open MPI splits the agent at spaces, and passes it in double quotes through the login shell of
 * each node. So it has tabs for blanks, and no dollar sign or double quote: printf makes those, in
 * an alias that stands for
 *
 *     eval "$OMPI_PERFD_RELAY"; exec "$@"
 */
#define AGENT                                                                            \
    "/bin/bash --norc -pc shopt\t-s\texpand_aliases;printf\t-v\t'BASH_ALIASES[relay]'\t" \
    "'eval\t\\42\\44" SCRIPT_VARIABLE "\\42;exec\t\\42\\44@\\42';eval\trelay perfd-relay"

struct version {
    const char *parameter;
    const char *variable;
    const char *users_folder; /* It holds mca-params.conf. */
    const char *sites_file;
};

/* Open MPI 4 and 5. Each ignores the other's variable. */
static const struct version versions[] = {
    {"orte_fork_agent", "OMPI_MCA_orte_fork_agent", ".openmpi", "openmpi-mca-params.conf"},
    {"odls_base_exec_agent", "PRTE_MCA_odls_base_exec_agent", ".prte", "prte-mca-params.conf"},
};

/* Takes both "NAME = VALUE" and, as in a file for --tune, "--mca NAME VALUE". */
static char *read_agent(const char *path, const char *parameter)
{
    char *content = file_read(path, FILE_SIZE_MAX, NULL);
    text_list lines = {0};
    char *agent = NULL;

    text_split(&lines, content ?: "", '\n');
    array_for_each(line, &lines) {
        char *name = strstr(*line, parameter);

        if (!name || memchr(*line, '#', (size_t)(name - *line)))
            continue;

        char *value = name + strlen(parameter);
        value += strspn(value, " \t=");
        if (*value == '"' || *value == '\'')
            *strchrnul(value + 1, *value) = '\0';
        else if (name != *line)
            value[strcspn(value, " \t")] = '\0';
        free(agent);
        agent = text_copy(value + (*value == '"' || *value == '\''));
    }
    text_list_finish(&lines);
    free(content);
    return agent;
}

/* From the strongest to the weakest. */
static void list_files(const struct version *version, const struct launch_line *line,
                       const text_list *command, text_list *paths)
{
    char *launcher = line->kind == LAUNCHER_SHELL ? command_resolve("mpirun") : NULL;
    const char *file = launcher ?: line->file;
    const char *home = getenv("HOME") ?: "";

    for (size_t i = line->launcher + 1; i + 1 < command->count; i++) {
        const char *option = command->items[i] + strspn(command->items[i], "-");

        if (option != command->items[i] && (!strcmp(option, "tune") || !strcmp(option, "am")))
            text_split(paths, command->items[i + 1], ',');
    }
    text_split(paths, getenv("OMPI_MCA_mca_base_param_files") ?: "", ',');
    array_append(paths, text_format("%s/%s/mca-params.conf", home, version->users_folder));
    array_append(paths, text_format("%s/.openmpi/mca-params.conf", home));
    array_append(paths, text_format("%.*s../etc/%s", (int)(basename(file) - file), file,
                                    version->sites_file));
    /* Where distributions keep it. */
    if (text_after(file, "/usr/bin/"))
        array_append(paths, text_format("/etc/openmpi/%s", version->sites_file));
    free(launcher);
}

static char *find_users_agent(const struct version *version, const struct launch_line *line,
                              const text_list *command)
{
    const char *variable = getenv(version->variable);
    text_list paths = {0};
    char *agent = NULL;

    /* An outer perfd-run may have set it. */
    if (variable)
        return text_copy(text_after(variable, AGENT) ?: variable);
    list_files(version, line, command, &paths);
    for (size_t i = 0; !agent && i < paths.count; i++)
        agent = read_agent(paths.items[i], version->parameter);
    text_list_finish(&paths);
    return agent ?: text_copy("");
}

static char *chain(const char *agent)
{
    agent += strspn(agent, " ");
    return text_format(AGENT "%s%s", *agent ? " " : "", agent);
}

/* Returns the agent within a word of `env VARIABLE=AGENT mpirun --mca PARAMETER AGENT`, or null. */
static const char *find_in_word(const struct version *version, const struct launch_line *line,
                                char *const *words, size_t i)
{
    const char *rest = text_after(words[i], version->variable);

    if (i < line->launcher)
        return rest ? text_after(rest, "=") : NULL;
    return i > line->launcher + 2 && strcmp(words[i - 1], version->parameter) == 0 &&
                   words[i - 2][0] == '-' && text_ends_with(words[i - 2], "mca")
               ? words[i]
               : NULL;
}

static void change_words(const struct version *version, const struct launch_line *line,
                         text_list *command)
{
    for (size_t i = 0; i < command->count; i++) {
        char *word = command->items[i];
        const char *users = find_in_word(version, line, command->items, i);

        if (!users)
            continue;

        char *agent = chain(users);
        command->items[i] = text_format("%.*s%s", (int)(users - word), word, agent);
        free(agent);
        free(word);
    }
}

void fork_agent_export(const char *script, const struct launch_line *line, text_list *command)
{
    setenv(SCRIPT_VARIABLE, script, 1);
    for (size_t i = 0; i < LENGTH(versions); i++) {
        char *users = find_users_agent(&versions[i], line, command);
        char *agent = chain(users);

        setenv(versions[i].variable, agent, 1);
        change_words(&versions[i], line, command);
        free(agent);
        free(users);
    }
}
