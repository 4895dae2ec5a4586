/* The command line of perfd report. */
#include "cli/verbs/report_options.h"

#include <errno.h>
#include <string.h>

#include "cli/verbs/flags.h"
#include "cli/verbs/verbs.h"

#define DEFAULT_INTERVAL_NS NS_PER_S

/* In the order of the BY_ options. */
static const char *const split_names[] = {"host", "rank", "process", "thread", "region", "time"};

static int set_view(void *field, const char *value, struct error *error)
{
    struct report_options *options = field;
    struct text_nearest nearest = {.wrong = value};

    for (const struct view *const *view = views; *view; view++) {
        options->view = *view;
        if (strcmp((*view)->name, value) == 0)
            return 0;
        text_nearest_consider(&nearest, (*view)->name);
    }
    return verb_refuse_name("view", &nearest, "perfd list views", error);
}

static int set_format(void *field, const char *value, struct error *error)
{
    struct text_nearest nearest = {.wrong = value};

    if (strcmp(value, html_output.name) == 0) {
        *(const struct format **)field = &html_output;
        return 0;
    }
    text_nearest_consider(&nearest, html_output.name);
    if (nearest.best)
        return verb_refuse_name("format", &nearest, "perfd report --help", error);
    return flags_find_format(value, "perfd report --help", field, error);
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

static int set_splits(void *field, const char *value, struct error *error)
{
    struct report_options *options = field;
    text_list names = {0};

    text_split(&names, value, ',');

    int result = names.count ? 0 : add_split(&options->query, value, error);
    for (size_t i = 0; i < names.count && result == 0; i++)
        result = add_split(&options->query, names.items[i], error);
    text_list_finish(&names);
    return result;
}

static int set_interval(void *field, const char *value, struct error *error)
{
    struct report_options *options = field;
    int result = quantity_parse_time(value, &options->query.window.interval_ns, error);

    if (result == 0 && options->query.window.interval_ns == 0)
        return error_set(error, EINVAL, "'%s' is no time at all; try 100ms", value);
    return result;
}

static int set_limit(void *field, const char *value, struct error *error)
{
    struct report_options *options = field;
    uint64_t limit = 0;
    int result = quantity_parse_count(value, &limit, error);

    options->has_limit = true;
    options->query.limit = limit;
    return result;
}

static int add_group(void *field, const char *value, struct error *error)
{
    struct report_options *options = field;
    const char *sign = strchr(value, '=');

    if (!sign || sign == value || !sign[1])
        return error_set(error, EINVAL, "'%s' is not NAME=GLOB, such as solver='cg_*'", value);
    options->query.options |= GROUP_NAMES;
    *array_push(&options->query.groups) =
        (struct name_group){text_format("%.*s", (int)(sign - value), value), sign + 1};
    return 0;
}

#define FIELD(name) offsetof(struct report_options, name)

static const struct flag flags[] = {
    {"--view", "VIEW", set_view, 0, "what to show (default: summary)"},
    {"--format", "FORMAT", set_format, FIELD(format), "text, csv, json or html (default: text)"},
    {"--output", "FILE", flag_set_output, FIELD(output), "write to a file; also -o"},
    {"--by", "LIST", set_splits, 0, "split rows by host, rank, process, thread, region or time"},
    {"--interval", "TIME", set_interval, 0, "the step of --by time (default: 1s)"},
    FLAG_RANK(FIELD(query)),
    {"--region", "GLOB", flag_set_region, FIELD(query),
     "only matching regions, and what ran inside them"},
    FLAG_SINCE(FIELD(query)),
    FLAG_UNTIL(FIELD(query)),
    {"--sort", "COLUMN", flag_set_text, FIELD(query.sort),
     "order rows by a column; amounts from the largest"},
    {"--limit", "N", set_limit, 0, "keep N rows; 0 keeps all (default for text: a screen)"},
    {"--group", "NAME=GLOB", add_group, 0, "put matching names in a group, and sum it; repeats"},
};

static const struct flag_table table = {"report", flags, LENGTH(flags), 1};

void report_options_print_help(FILE *stream)
{
    fputs("Usage: perfd report [RECORDING] [OPTIONS]\n\n"
          "Prints a view of a recording, by default of the newest *" STORE_FOLDER_SUFFIX
          " here.\n\n",
          stream);
    flags_print(&table, stream);
    fputs("\nViews:\n", stream);
    for (const struct view *const *view = views; *view; view++)
        fprintf(stream, "  %-18s %s\n", (*view)->name, (*view)->description);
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

    /* The whole page takes a window for its timeline. */
    if (options->format == &html_output && !view->fill)
        refused &= ~(unsigned)SELECT_WINDOW;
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
    if (query->options & BY_TIME && !window->interval_ns)
        window->interval_ns = DEFAULT_INTERVAL_NS;
    return flags_check_window(query, error);
}

int report_options_parse(struct report_options *options, int argc, char **argv, struct error *error)
{
    struct operands operands = {0};

    *options = (struct report_options){
        .view = views[0], .format = formats[0], .query.window = WINDOW_WHOLE};

    int result = flags_parse(&table, argc, argv, options, &operands, error);
    options->help = operands.help;
    options->recording = operands.recordings[0];
    if (result < 0 || options->help)
        return result;
    return check_view(options, error) < 0 ? -EINVAL : check_window(&options->query, error);
}

void report_options_finish(struct report_options *options)
{
    query_finish(&options->query);
}
