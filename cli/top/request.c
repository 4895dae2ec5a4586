/* The command line of perfd top. What is not its own goes to the options of perfd attach. */
#include "cli/top/request.h"

#include <errno.h>
#include <string.h>

#include "cli/options/table.h"
#include "cli/top/board.h"
#include "shared/util/memory.h"

#define WINDOW_NS (5 * NS_PER_S)
/* Whoever attaches for one frame has to wait for it. */
#define SHORT_WINDOW_NS (2 * NS_PER_S)
#define TIME_MIN_NS (100 * NS_PER_MS)
#define TIME_MAX_NS (600 * NS_PER_S)

static const char *const own_options[] = {"once", "window", "refresh", "sort", "filter", "open"};
static const char *const sort_columns[] = {"rank", "host",      "pid", "program", "cpu",
                                           "mpi",  "core_wait", "gpu", "for",     "path"};

void request_print_help(FILE *stream)
{
    fputs("Usage: perfd top [OPTIONS] [RECORDING]\n"
          "       perfd top [OPTIONS] [OPTIONS OF ATTACH] PID...\n"
          "\n"
          "Shows a running job's ranks and hot code. It follows a growing recording, by\n"
          "default the newest here, or attaches to processes of this node. Press ? for keys.\n"
          "\n"
          "  perfd top\n"
          "  perfd top $(pgrep mpirun)\n"
          "  perfd top --name lmp --once --sort mpi\n"
          "\n"
          "Options:\n"
          "  --once          Print one frame, with every rank; it needs no terminal\n"
          "  --window TIME   How far back the figures reach (default: 5s)\n"
          "  --refresh TIME  How often to look for new data (default: 1s)\n"
          "  --sort COLUMN   Sort the ranks, as by cpu, mpi, core_wait, gpu or for\n"
          "  --filter TEXT   Show the ranks that match a text, or a list such as 0-3,8\n"
          "  --open RANK     Start with that rank's threads, hot code and regions\n"
          "\n"
          "To attach, give pids, --name GLOB or --slurm-job ID. All of `perfd attach --help`\n"
          "applies. The recording is kept only with -o DIR.\n",
          stream);
}

static int set_time(const char *name, const char *value, uint64_t *time_ns, struct error *error)
{
    struct error cause;

    if (quantity_parse_time(value, time_ns, &cause) < 0)
        return error_set(error, EINVAL, "--%s: %s", name, cause.text);
    if (*time_ns < TIME_MIN_NS || *time_ns > TIME_MAX_NS)
        return error_set(error, EINVAL, "--%s: '%s' is not between 100ms and 10m", name, value);
    return 0;
}

static int set_sort(struct request *request, const char *value, struct error *error)
{
    struct text_nearest nearest = {.wrong = value};

    for (size_t i = 0; i < LENGTH(sort_columns); i++) {
        if (strcmp(sort_columns[i], value) == 0) {
            request->sort = value;
            return 0;
        }
        text_nearest_consider(&nearest, sort_columns[i]);
    }
    if (nearest.best)
        return error_set(error, EINVAL, "--sort: there is no column '%s'; did you mean %s?", value,
                         nearest.best);
    return error_set(error, EINVAL, "--sort: there is no column '%s'; see `perfd top --help`",
                     value);
}

static int set_option(struct request *request, const char *name, const char *value,
                      struct error *error)
{
    uint64_t rank = 0;

    if (strcmp(name, "window") == 0)
        return set_time(name, value, &request->window_ns, error);
    if (strcmp(name, "refresh") == 0)
        return set_time(name, value, &request->refresh_ns, error);
    if (strcmp(name, "sort") == 0)
        return set_sort(request, value, error);
    if (strcmp(name, "filter") == 0) {
        request->filter = value;
        return strlen(value) < FILTER_SIZE
                   ? 0
                   : error_set(error, EINVAL, "--filter takes at most %d bytes", FILTER_SIZE - 1);
    }
    if (quantity_parse_count(value, &rank, error) < 0 || rank > INT32_MAX)
        return error_set(error, EINVAL, "--open: '%s' is not a rank, as in --open 3", value);
    request->rank = (int32_t)rank;
    return 0;
}

static int refuse_option(const char *word, const char *name, struct error *error)
{
    struct text_nearest nearest = {.wrong = name};

    for (size_t i = 0; i < LENGTH(own_options); i++)
        text_nearest_consider(&nearest, own_options[i]);
    for (const struct option_type *type = option_types; type->name; type++)
        text_nearest_consider(&nearest, type->name);
    if (nearest.best)
        return error_set(error, EINVAL,
                         "unknown option '%s'; did you mean --%s? See `perfd top --help`.", word,
                         nearest.best);
    return error_set(error, EINVAL, "unknown option '%s'; see `perfd top --help`", word);
}

/* Takes the long option at *words, and returns 1; or returns 0 if it is one of attach. */
static int read_option(struct request *request, char ***words, struct error *error)
{
    const char *word = **words;
    const char *equals = strchrnul(word, '=');
    char *name = memory_check(strndup(word + 2, (size_t)(equals - word - 2)));
    const char *own = NULL;

    for (size_t i = 0; i < LENGTH(own_options); i++)
        own = strcmp(own_options[i], name) == 0 ? own_options[i] : own;

    int result = own || option_find(name) ? 0 : refuse_option(word, name, error);
    free(name);
    if (!own)
        return result;
    ++*words;
    if (strcmp(own, "once") == 0) {
        request->once = true;
        return *equals ? error_set(error, EINVAL, "--once takes no value") : 1;
    }

    const char *value = *equals ? equals + 1 : **words ? *(*words)++ : "";
    if (!*value)
        return error_set(error, EINVAL, "--%s needs a value; see `perfd top --help`", own);
    return set_option(request, own, value, error) < 0 ? -EINVAL : 1;
}

static bool names_pids(const char *word)
{
    return *word && word[strspn(word, "0123456789, \n")] == '\0';
}

static int read_target(struct request *request, char **words, struct error *error)
{
    if (!words[0])
        return 0;
    if (!words[1] && words[0][0] != '-' && !names_pids(words[0])) {
        request->recording = words[0];
        return 0;
    }
    request->attaches = true;
    if (options_parse(&request->attach, OPTIONS_OF_ATTACH, words, error) < 0)
        return -EINVAL;
    for (char **operand = request->attach.operands; *operand; operand++) {
        if (!names_pids(*operand))
            return error_set(error, EINVAL,
                             "'%s' is not a pid, and a recording goes with no other operand and no "
                             "option of attach; see `perfd top --help`",
                             *operand);
    }
    return 0;
}

int request_parse(struct request *request, char **argv, struct error *error)
{
    char **others = argv;

    *request = (struct request){.rank = -1, .refresh_ns = NS_PER_S};
    for (char **words = argv; *words;) {
        if (options_word_is_help(*words)) {
            request->help = true;
            return 0;
        }

        int result =
            text_after(*words, "--") && (*words)[2] ? read_option(request, &words, error) : 0;
        if (result < 0)
            return result;
        if (result == 0)
            *others++ = *words++;
    }
    *others = NULL;

    int result = read_target(request, argv, error);
    if (!request->window_ns)
        request->window_ns = request->once && request->attaches ? SHORT_WINDOW_NS : WINDOW_NS;
    return result;
}

void request_finish(struct request *request)
{
    options_finish(&request->attach);
}
