/* perfd diff: loads two recordings, and says what changed. */
#include "cli/diff/diff.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "cli/verbs/flags.h"
#include "cli/verbs/report_options.h"
#include "cli/verbs/verbs.h"

#define EXIT_REGRESSION 3

struct diff_options {
    struct operands operands;
    const char *output;
    const struct format *format;
    struct diff_request request;
};

static int set_format(void *field, const char *value, struct error *error)
{
    if (strcmp(value, html_output.name) == 0)
        return error_set(error, EINVAL,
                         "diff has no html format; choose text, csv or json, or make a page of "
                         "each run with `perfd report --format html`");
    return flags_find_format(value, "perfd diff --help", field, error);
}

static int set_percent(void *field, const char *value, struct error *error)
{
    size_t length = strspn(value, "0123456789.");
    char *end = NULL;
    double percent = strtod(value, &end);

    if (length == 0 || end != value + length || !isfinite(percent) ||
        (*end && strcmp(end, "%") != 0))
        return error_set(error, EINVAL, "'%s' is no percentage; try 10 or 2.5%%", value);
    *(double *)field = percent / 100;
    return 0;
}

static int set_seconds(void *field, const char *value, struct error *error)
{
    uint64_t time_ns = 0;
    int result = quantity_parse_time(value, &time_ns, error);

    *(double *)field = seconds_of(time_ns);
    return result;
}

static int set_limit(void *field, const char *value, struct error *error)
{
    struct diff_request *request = field;
    uint64_t limit = 0;
    int result = quantity_parse_count(value, &limit, error);

    request->has_limit = true;
    request->query.limit = limit;
    return result;
}

#define FIELD(name) offsetof(struct diff_options, name)

static const struct flag flags[] = {
    {"--fail-if-slower", "PERCENT", set_percent, FIELD(request.allowed),
     "exit 3 if the wall time, or that of --region, grew by more"},
    {"--region", "GLOB", flag_set_region, FIELD(request.query),
     "only matching regions, and what ran inside them"},
    {"--min-change", "TIME", set_seconds, FIELD(request.min_change_s),
     "ignore smaller changes (default: 10ms; for rows, also 1% of the run)"},
    {"--format", "FORMAT", set_format, FIELD(format), "text, csv or json (default: text)"},
    {"--output", "FILE", flag_set_output, FIELD(output), "write to a file; also -o"},
    {"--limit", "N", set_limit, FIELD(request),
     "keep N changes; 0 keeps all (default for text: 8 of each kind)"},
};

static const struct flag_table table = {"diff", flags, LENGTH(flags), 2};

static void print_help(void)
{
    puts("Usage: perfd diff OLD NEW [OPTIONS]\n\n"
         "Shows what changed between two recordings, by region, hotspot and MPI call, and what\n"
         "differs between the two jobs.\n");
    flags_print(&table, stdout);
    puts("\nExits 0, or 1 if a run failed or is incomplete, 2 on wrong usage, 3 on a regression.");
}

/* What text says among its tables goes to standard error, unless text is what the user sees. */
static int show(const struct diff_options *options, const struct document *document,
                struct error *error)
{
    const struct report_options report = {
        .output = options->output, .format = options->format, .has_limit = true};
    int result = report_write(&report, document, error);

    if (options->format->shows_notes_to_people && !options->output)
        return result;
    for (size_t i = 0; i < document->warning_count; i++)
        log_line("%s", document->notes.items[i]);
    array_for_each(alert, &document->alerts)
        log_line("%s", *alert);
    return result;
}

static int compare(const struct diff_options *options, struct profile *const profiles[2])
{
    static const int statuses[] = {
        [VERDICT_PASSED] = EXIT_SUCCESS,
        [VERDICT_SLOWER] = EXIT_REGRESSION,
        [VERDICT_UNFIT] = EXIT_FAILURE,
    };
    struct document document = {0};
    struct diff diff;
    struct error error;

    diff_init(&diff, &options->request, options->operands.recordings, profiles);

    int status = statuses[diff_compose(&diff, options->format->shows_notes_to_people, &document)];
    if (show(options, &document, &error) < 0) {
        log_line("%s", error.text);
        status = EXIT_FAILURE;
    }
    document_finish(&document);
    diff_finish(&diff);
    return status;
}

static int run(const struct diff_options *options)
{
    const char *const *paths = options->operands.recordings;
    struct profile *profiles[2] = {0};
    struct error error;
    int status = EXIT_FAILURE;

    if (profile_load(paths[0], &profiles[0], &error) < 0 ||
        profile_load(paths[1], &profiles[1], &error) < 0)
        log_line("%s", error.text);
    else
        status = compare(options, profiles);
    profile_destroy(profiles[0]);
    profile_destroy(profiles[1]);
    return status;
}

int verb_diff(int argc, char **argv)
{
    struct diff_options options = {.format = &text_output,
                                   .request = {.allowed = -1, .min_change_s = -1}};
    struct error error;

    if (flags_parse(&table, argc, argv, &options, &options.operands, &error) < 0) {
        log_line("%s", error.text);
        return EXIT_USAGE;
    }
    if (options.operands.help) {
        print_help();
        return EXIT_SUCCESS;
    }
    if (!options.operands.recordings[1]) {
        log_line("diff needs two recordings: perfd diff OLD NEW");
        return EXIT_USAGE;
    }
    return run(&options);
}
