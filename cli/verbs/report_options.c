/* The command line of perfd report. */
#include "cli/verbs/report_options.h"

#include <errno.h>
#include <string.h>

#include "cli/verbs/verbs.h"

#define DEFAULT_INTERVAL_NS NS_PER_S

/* In the order of the BY_ options. */
static const char *const split_names[] = {"host", "rank", "process", "thread", "region", "time"};

static int set_view(struct report_options *options, const char *value, struct error *error)
{
    struct text_nearest nearest = {.wrong = value};

    for (const struct view *const *view = views; *view; view++) {
        options->view = *view;
        if (strcmp((*view)->name, value) == 0)
            return 0;
        text_nearest_consider(&nearest, (*view)->name);
    }
    return verb_refuse_name("view", &nearest, "perfd list views", error);
}

static int set_format(struct report_options *options, const char *value, struct error *error)
{
    struct text_nearest nearest = {.wrong = value};

    for (const struct format *const *format = formats; *format; format++) {
        options->format = *format;
        if (strcmp((*format)->name, value) == 0)
            return 0;
        text_nearest_consider(&nearest, (*format)->name);
    }
    return verb_refuse_name("format", &nearest, "perfd report --help", error);
}

static int set_output(struct report_options *options, const char *value, struct error *error UNUSED)
{
    options->output = strcmp(value, "-") == 0 ? NULL : value;
    return 0;
}

static int add_split(struct query *query, const char *name, struct error *error)
{
    struct text_nearest nearest = {.wrong = name};

    for (size_t i = 0; i < LENGTH(split_names); i++) {
        if (strcmp(split_names[i], name) == 0) {
            query->options |= 1U << i;
            return 0;
        }
        text_nearest_consider(&nearest, split_names[i]);
    }
    return verb_refuse_name("split", &nearest, "perfd report --help", error);
}

static int set_splits(struct report_options *options, const char *value, struct error *error)
{
    text_list names = {0};

    text_split(&names, value, ',');

    int result = names.count ? 0 : add_split(&options->query, value, error);
    for (size_t i = 0; i < names.count && result == 0; i++)
        result = add_split(&options->query, names.items[i], error);
    text_list_finish(&names);
    return result;
}

static int set_interval(struct report_options *options, const char *value, struct error *error)
{
    int result = quantity_parse_time(value, &options->query.window.interval_ns, error);

    if (result == 0 && options->query.window.interval_ns == 0)
        return error_set(error, EINVAL, "'%s' is no time at all; try 100ms", value);
    return result;
}

static int set_ranks(struct report_options *options, const char *value, struct error *error)
{
    options->query.options |= SELECT_RANK;
    return rank_list_parse(value, &options->query.ranks, error);
}

static int set_region(struct report_options *options, const char *value, struct error *error UNUSED)
{
    options->query.options |= SELECT_REGION;
    options->query.region = value;
    return 0;
}

static int set_since(struct report_options *options, const char *value, struct error *error)
{
    options->query.options |= SELECT_WINDOW;
    return quantity_parse_time(value, &options->query.window.since_ns, error);
}

static int set_until(struct report_options *options, const char *value, struct error *error)
{
    options->query.options |= SELECT_WINDOW;
    return quantity_parse_time(value, &options->query.window.until_ns, error);
}

static int set_sort(struct report_options *options, const char *value, struct error *error UNUSED)
{
    options->query.sort = value;
    return 0;
}

static int set_limit(struct report_options *options, const char *value, struct error *error)
{
    uint64_t limit = 0;
    int result = quantity_parse_count(value, &limit, error);

    options->has_limit = true;
    options->query.limit = limit;
    return result;
}

static int add_group(struct report_options *options, const char *value, struct error *error)
{
    const char *sign = strchr(value, '=');

    if (!sign || sign == value || !sign[1])
        return error_set(error, EINVAL, "'%s' is not NAME=GLOB, such as solver='cg_*'", value);
    options->query.options |= GROUP_NAMES;
    *array_push(&options->query.groups) =
        (struct name_group){text_format("%.*s", (int)(sign - value), value), sign + 1};
    return 0;
}

static const struct flag {
    const char *name;
    const char *value;
    int (*set)(struct report_options *options, const char *value, struct error *error);
    const char *help;
} flags[] = {
    {"--view", "VIEW", set_view, "what to show (default: summary)"},
    {"--format", "FORMAT", set_format, "text, csv or json (default: text)"},
    {"--output", "FILE", set_output, "write to a file; also -o"},
    {"--by", "LIST", set_splits, "split rows by host, rank, process, thread, region or time"},
    {"--interval", "TIME", set_interval, "the step of --by time (default: 1s)"},
    {"--rank", "LIST", set_ranks, "only these ranks, such as 0,4-7"},
    {"--region", "GLOB", set_region, "only matching regions, and what ran inside them"},
    {"--since", "TIME", set_since, "only from this long after the job's start"},
    {"--until", "TIME", set_until, "only up to this long after the job's start"},
    {"--sort", "COLUMN", set_sort, "order rows by a column; amounts from the largest"},
    {"--limit", "N", set_limit, "keep N rows; 0 keeps all (default for text: a screen)"},
    {"--group", "NAME=GLOB", add_group, "put matching names in a group, and sum it; repeats"},
};

void report_options_print_help(FILE *stream)
{
    fputs("Usage: perfd report [RECORDING] [OPTIONS]\n\n"
          "Prints a view of a recording, by default of the newest *" STORE_FOLDER_SUFFIX
          " here.\n\n",
          stream);
    for (size_t i = 0; i < LENGTH(flags); i++)
        fprintf(stream, "  %s %-*s %s\n", flags[i].name, (int)(17 - strlen(flags[i].name)),
                flags[i].value, flags[i].help);
    fputs("\nViews:\n", stream);
    for (const struct view *const *view = views; *view; view++)
        fprintf(stream, "  %-18s %s\n", (*view)->name, (*view)->description);
}

static const struct flag *find_flag(const char *name, struct error *error)
{
    struct text_nearest nearest = {.wrong = name};

    text_nearest_consider(&nearest, "--help");
    for (size_t i = 0; i < LENGTH(flags); i++) {
        if (strcmp(flags[i].name, name) == 0)
            return &flags[i];
        text_nearest_consider(&nearest, flags[i].name);
    }
    verb_refuse_name("option", &nearest, "perfd report --help", error);
    return NULL;
}

/* Reads the option at argv[*index], and its value, which may be the next word. */
static int parse_flag(struct report_options *options, char **argv, int *index, struct error *error)
{
    const char *word = argv[*index];
    const char *value = text_after(word, "-o");
    size_t length = strcspn(word, "=");
    char *name = value ? text_copy("--output") : text_format("%.*s", (int)length, word);
    const struct flag *flag = find_flag(name, error);
    struct error cause;

    free(name);
    if (!flag)
        return -EINVAL;
    if (!value && word[length] == '=')
        value = word + length + 1;
    else if (!value || !*value)
        value = argv[++*index];
    if (!value)
        return error_set(error, EINVAL, "%s needs a value: %s", flag->name, flag->help);
    if (flag->set(options, value, &cause) < 0)
        return error_set(error, EINVAL, "%s: %s", flag->name, cause.text);
    return 0;
}

static int refuse_option(const struct view *view, const char *option, const char *value,
                         struct error *error)
{
    return error_set(error, EINVAL,
                     "the %s view cannot honour %s%s; leave that out, or choose a view such as "
                     "--view hotspots",
                     view->name, option, value);
}

static int check_view(const struct report_options *options, struct error *error)
{
    const struct view *view = options->view;
    unsigned refused = options->query.options & ~view->options;

    for (size_t i = 0; i < LENGTH(split_names); i++) {
        if (refused & 1U << i)
            return refuse_option(view, "--by ", split_names[i], error);
    }
    if (refused & SELECT_RANK)
        return refuse_option(view, "--rank", "", error);
    if (refused & SELECT_REGION)
        return refuse_option(view, "--region", "", error);
    if (refused & SELECT_WINDOW)
        return refuse_option(view, "--since or --until", "", error);
    if (refused & GROUP_NAMES)
        return refuse_option(view, "--group", "", error);
    if (!view->fill && (options->query.sort || options->has_limit))
        return refuse_option(view, options->query.sort ? "--sort" : "--limit", "", error);
    return 0;
}

static int check_window(struct query *query, struct error *error)
{
    struct window *window = &query->window;

    if (window->interval_ns && !(query->options & BY_TIME))
        return error_set(error, EINVAL, "--interval is the step of --by time; add that option");
    if (window->since_ns >= window->until_ns)
        return error_set(error, EINVAL, "the window is empty; --until must be later than --since");
    if (query->options & BY_TIME && !window->interval_ns)
        window->interval_ns = DEFAULT_INTERVAL_NS;
    return 0;
}

int report_options_parse(struct report_options *options, int argc, char **argv, struct error *error)
{
    bool takes_flags = true;

    *options = (struct report_options){
        .view = views[0], .format = formats[0], .query.window.until_ns = UINT64_MAX};
    for (int i = 1; i < argc; i++) {
        const char *word = argv[i];

        if (!takes_flags || word[0] != '-') {
            if (options->recording)
                return error_set(error, EINVAL, "both '%s' and '%s' are given; name one recording",
                                 options->recording, word);
            options->recording = word;
        } else if (strcmp(word, "--") == 0) {
            takes_flags = false;
        } else if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0) {
            options->help = true;
            return 0;
        } else if (parse_flag(options, argv, &i, error) < 0) {
            return -EINVAL;
        }
    }
    return check_view(options, error) < 0 ? -EINVAL : check_window(&options->query, error);
}

void report_options_finish(struct report_options *options)
{
    query_finish(&options->query);
}
