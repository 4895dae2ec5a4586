/*
 * With its map on, CPython calls every function through a trampoline and the C stack. Some versions
 * crash then, and none can recurse as deeply as before. docs/jit.md lists what is ruled out here.
 */
#include "cli/launch/python_map.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/launch/command.h"
#include "cli/launch/inquiry.h"
#include "shared/util/file.h"
#include "shared/util/python.h"

/* Python takes this for 1, and a perfd-run further in knows by it that the user did not set it. */
#define OWN_VALUE "01"
#define ANSWER_SIZE 256
#define SCRIPT_SIZE_MAX (4 * MIB)
#define ANSWER_TIMEOUT_MS 5000
#define VERSION(minor, micro) ((minor)*1000 + (micro))

static const struct {
    long first;
    long last;
    const char *reason;
} unsafe_versions[] = {
    {VERSION(12, 0), VERSION(12, 2), "this Python can recurse only about 750 deep with its map on"},
    {VERSION(13, 12), VERSION(13, 13), "this Python can crash after a fork with its map on"},
    {VERSION(14, 3), VERSION(14, 5), "this Python can crash after a fork with its map on"},
};

/* A pipe or a device is the job's to read. */
static char *read_regular(const char *path, size_t size_max)
{
    struct stat status;

    return path && stat(path, &status) == 0 && S_ISREG(status.st_mode)
               ? file_read(path, size_max, NULL)
               : NULL;
}

/* Returns the program that a script's first line names, behind env if need be; or null. */
static char *interpreter_of(const char *path)
{
    text_list words = {0};
    char *name = NULL;

    if (path)
        command_read_interpreter(path, &words);
    array_for_each(word, &words) {
        if (!name && **word != '-' && strcmp(basename(*word), "env") != 0)
            name = text_copy(*word);
    }
    text_list_finish(&words);
    return name;
}

/* A script by that name may do anything, and is run only if it is a version manager's shim. */
static bool may_be_asked(const char *name)
{
    char *path = python_is_interpreter(name) ? command_resolve(name) : NULL;
    char *start = read_regular(path, 4);
    const char *version = path ? text_after(basename(path), "python3.") : NULL;
    bool may = start && (strcmp(start, "\177ELF") == 0 || strstr(path, "/shims/")) &&
               (!version || strtol(version, NULL, 10) >= PYTHON_MAP_MINOR_MIN);

    free(start);
    free(path);
    return may;
}

/* The interpreter answers this before it loads anything. */
static void print_version(const void *name)
{
    execlp(name, name, "-VV", NULL);
}

static bool asks_for_depth(const char *text)
{
    return text && (strstr(text, "setrecursionlimit") || strstr(text, "stack_size("));
}

static bool job_asks_for_depth(char *const *program, const char *script)
{
    char *text = read_regular(script, SCRIPT_SIZE_MAX);
    bool asks = asks_for_depth(text);

    free(text);
    for (char *const *word = program; *word; word++)
        asks |= asks_for_depth(*word);
    return asks;
}

/* Python will not start if it wants to and may not. */
static bool may_generate_code(void)
{
    size_t size = (size_t)getpagesize();
    void *page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (page == MAP_FAILED)
        return false;

    bool may = mprotect(page, size, PROT_READ | PROT_EXEC) == 0;
    munmap(page, size);
    return may;
}

/* Returns the version, or 0 if it is no Python that has a map. */
static long parse_version(const char *answer)
{
    const char *rest = text_after(answer, "Python 3.");
    char *end = NULL;
    long minor = rest ? strtol(rest, &end, 10) : 0;

    return minor >= PYTHON_MAP_MINOR_MIN && minor < 1000 && *end == '.'
               ? VERSION(minor, strtol(end + 1, NULL, 10) % 1000)
               : 0;
}

static const char *find_refusal(const char *answer, char *const *program, const char *script)
{
    long version = parse_version(answer);

    for (size_t i = 0; i < LENGTH(unsafe_versions); i++) {
        if (version >= unsafe_versions[i].first && version <= unsafe_versions[i].last)
            return unsafe_versions[i].reason;
    }
    if (strstr(answer, "free-threading"))
        return "perfd does not turn on the map of a free-threading build";
    if (job_asks_for_depth(program, script))
        return "the script sets its recursion limit or stack size, and the map needs more stack";
    if (access("/tmp", W_OK) < 0)
        return "/tmp cannot be written, and Python's map goes there";
    return may_generate_code() ? NULL : "this system lets no program generate code";
}

/* Returns whether the map may be on. With no Python that has one, there is no `refusal` either. */
static bool judge(char *const *command, const char **refusal, bool *is_python)
{
    char *const *program = command_behind_wrappers(command);
    char *const *worker = python_is_torchrun(program) ? python_torchrun_worker(program) : NULL;
    char *const *operand = worker ?: python_script(program);
    char *path = command_resolve(program[0]);
    char *name = python_is_interpreter(program[0]) ? text_copy(program[0]) : interpreter_of(path);
    char answer[ANSWER_SIZE] = "";

    *is_python = name && python_is_interpreter(name);
    if (*is_python && may_be_asked(name))
        inquiry_run(&(struct inquiry){print_version, name, ANSWER_TIMEOUT_MS}, answer,
                    sizeof(answer) - 1);

    bool has_map = parse_version(answer);
    *refusal = has_map ? find_refusal(answer, program, operand ? *operand : path) : NULL;
    free(name);
    free(path);
    return has_map && !*refusal;
}

/* With `-X perf`, the map is the user's. */
static bool has_own_option(char *const *command)
{
    for (char *const *word = command; *word; word++) {
        if (text_after(*word, "-Xperf") ||
            (strcmp(*word, "-X") == 0 && word[1] && text_after(word[1], "perf")))
            return true;
        if (text_after(*word, PYTHON_MAP_VARIABLE "="))
            return true;
    }
    return false;
}

static bool is_own_setting(void)
{
    return strcmp(getenv(PYTHON_MAP_VARIABLE) ?: "", OWN_VALUE) == 0;
}

void python_map_withdraw(void)
{
    if (is_own_setting())
        unsetenv(PYTHON_MAP_VARIABLE);
}

void python_map_export(char *const *command, struct daemon_options *options)
{
    const char *given = getenv(PYTHON_MAP_VARIABLE);
    bool is_inherited = is_own_setting();
    bool is_python = false;

    if (given && *given && !is_inherited)
        return;
    options->removes_python_maps = is_inherited;
    if (!(options->sources & 1U << SOURCE_SAMPLE) || getenv("PYTHON_PERF_JIT_SUPPORT") ||
        has_own_option(command))
        return;
    if (judge(command, &options->python_map_refusal, &is_python)) {
        setenv(PYTHON_MAP_VARIABLE, OWN_VALUE, 1);
        options->removes_python_maps = true;
    } else if (is_python) {
        python_map_withdraw();
    }
}
