/* What can be told about the job's command before it runs. */
#include "cli/launch/command.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "shared/util/file.h"
#include "shared/util/memory.h"
#include "shared/util/python.h"
#include "shared/util/text.h"

#define PROGRAM_NAME_MAX 64
#define INTERPRETER_LINE_MAX 256
#define DEFAULT_PATH "/bin:/usr/bin"

/* Programs that run one of their arguments. Debian adds suffixes, as in mpirun.mpich. */
static const char *const wrappers[] = {
    "mpirun",  "mpiexec", "orterun", "prterun",   "oshrun", "srun", "aprun",
    "jsrun",   "ibrun",   "env",     "nice",      "nohup",  "time", "timeout",
    "taskset", "stdbuf",  "numactl", "perfd-run", NULL,
};

/* Their options whose values are free words, which may happen to name a program: --map-by node. */
static const char *const options_with_a_word[] = {
    "map-by",   "bind-to",  "rank-by",       "host",      "hosts",       "H",
    "x",        "launcher", "launcher-exec", "bootstrap", "machinefile", "hostfile",
    "job-name", "J",        "partition",     "p",         "account",     "A",
    "nodelist", "w",        "output",        "o",         NULL,
};
static const char *const options_with_two_words[] = {
    "mca", "gmca", "omca", "prtemca", "pmixmca", "env", "genv", NULL,
};

/* Returns 0 or a positive errno. */
static int check_file(const char *path)
{
    struct stat status;

    if (stat(path, &status) < 0 || faccessat(AT_FDCWD, path, X_OK, AT_EACCESS) < 0)
        return errno;
    return S_ISREG(status.st_mode) ? 0 : S_ISDIR(status.st_mode) ? EISDIR : EACCES;
}

/* Returns the file that execvp would run, or null with *code set. */
static char *find_file(const char *name, int *code)
{
    if (strchr(name, '/') || !*name) {
        *code = check_file(name);
        return *code ? NULL : text_copy(name);
    }

    const char *folders = getenv("PATH");
    *code = ENOENT;
    for (const char *folder = folders ? folders : DEFAULT_PATH; folder;) {
        int length = (int)strcspn(folder, ":");
        char *path = text_format("%.*s%s%s", length, folder, length ? "/" : "", name);
        int found = check_file(path);

        if (found == 0)
            return path;
        /* A folder on PATH that this user may not enter says nothing about the command. */
        if (access(path, F_OK) == 0)
            *code = found;
        free(path);
        folder = folder[length] ? folder + length + 1 : NULL;
    }
    return NULL;
}

char *command_resolve(const char *name)
{
    int code;
    char *path = find_file(name, &code);
    char *resolved = path ? realpath(path, NULL) : NULL;

    free(path);
    return resolved;
}

int command_explain(const char *name, int code, struct error *error)
{
    if (code == ENOENT && check_file(name) == 0 && !strchr(name, '/'))
        return error_set(error, code, "command '%s' not found on PATH; did you mean ./%s?", name,
                         name);
    if (code == ENOENT && check_file(name) == 0)
        return error_set(error, code, "cannot run '%s': its loader is missing; rebuild it here",
                         name);
    if (code == ENOENT)
        return error_set(error, code, "command '%s' not found; check its name%s", name,
                         strchr(name, '/') ? "" : " and PATH");
    return error_set(error, code, "cannot run '%s': %s%s", name, strerror(code),
                     code == EACCES ? "; it must be executable (chmod +x)" : "");
}

/* Returns what follows "#!" in a script's first line, or null. */
static char *read_interpreter_line(const char *path)
{
    char *start = file_read(path, INTERPRETER_LINE_MAX, NULL);
    const char *rest = start ? text_after(start, "#!") : NULL;
    char *line = rest ? text_format("%.*s", (int)strcspn(rest, "\n"), rest) : NULL;

    free(start);
    return line;
}

void command_read_interpreter(const char *path, text_list *words)
{
    char *line = read_interpreter_line(path);

    text_split(words, line ?: "", ' ');
    free(line);
}

static int check_interpreter(const char *name, const char *path, struct error *error)
{
    char *line = read_interpreter_line(path);
    int result = 0;

    if (!line)
        return 0;

    char *interpreter = line + strspn(line, " \t");
    interpreter[strcspn(interpreter, " \t")] = '\0';

    int code = *interpreter ? check_file(interpreter) : 0;
    if (code && text_ends_with(interpreter, "\r"))
        result = error_set(error, code,
                           "cannot run '%s': it has Windows line ends; run dos2unix on it", name);
    else if (code)
        result = error_set(error, code, "cannot run '%s': its interpreter '%s': %s", name,
                           interpreter, strerror(code));
    free(line);
    return result;
}

int command_check(const char *name, struct error *error)
{
    int code;
    char *path = find_file(name, &code);
    int result = path ? check_interpreter(name, path, error) : command_explain(name, code, error);

    free(path);
    return result;
}

static bool is_listed(const char *const *list, const char *word)
{
    for (; *list; list++) {
        const char *rest = text_after(word, *list);

        if (rest && (!*rest || *rest == '.'))
            return true;
    }
    return false;
}

/* Launchers look in the current folder too. */
static bool is_program(const char *word)
{
    int code;
    char *path = find_file(word, &code);
    bool found = path || check_file(word) == 0;

    free(path);
    return found;
}

char *const *command_behind_wrappers(char *const *command)
{
    int skipped = 0;

    if (!is_listed(wrappers, basename(command[0])))
        return command;
    for (char *const *word = command + 1; *word; word++) {
        const char *option = *word + strspn(*word, "-");

        if (skipped > 0)
            skipped = strchr(*word, '=') ? 0 : skipped - 1;
        else if (option != *word && is_listed(options_with_two_words, option))
            skipped = 2;
        else if (option != *word)
            skipped = is_listed(options_with_a_word, option);
        else if (!is_listed(wrappers, basename(*word)) && is_program(*word))
            return word;
    }
    return command;
}

static const char *find_program(char *const *command)
{
    command = command_behind_wrappers(command);
    if (python_is_torchrun(command) && python_torchrun_worker(command))
        command = command_behind_wrappers(python_torchrun_worker(command));
    return python_script(command) ? *python_script(command) : command[0];
}

char *command_program(char *const *command)
{
    const char *file = basename(find_program(command));
    size_t length = strlen(file);

    if (length > strlen(".py") && text_ends_with(file, ".py"))
        length -= strlen(".py");

    char *name = memory_check(strndup(file, MIN(length, PROGRAM_NAME_MAX)));
    for (char *letter = name; *letter; letter++) {
        if (!isalnum((unsigned char)*letter) && (letter == name || !strchr(".+-", *letter)))
            *letter = '_';
    }
    return name;
}

char *command_quote(char *const *command)
{
    char *text = NULL;
    size_t size;
    FILE *stream = memory_check(open_memstream(&text, &size));

    for (char *const *word = command; *word; word++) {
        char *quoted = text_quote(*word);

        fprintf(stream, "%s%s", word == command ? "" : " ", quoted);
        free(quoted);
    }
    fclose(stream);
    return memory_check(text);
}
