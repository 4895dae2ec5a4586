/* perfd report: loads a recording, runs a view, and draws it. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "cli/page/page.h"
#include "cli/verbs/newest.h"
#include "cli/verbs/report_options.h"
#include "cli/verbs/verbs.h"

static FILE *open_output(const struct report_options *options, struct error *error)
{
    FILE *stream = options->output ? fopen(options->output, "we") : stdout;

    if (!stream)
        error_set(error, errno, "cannot write %s: %s; choose another file with -o", options->output,
                  strerror(errno));
    return stream;
}

static int close_output(const struct report_options *options, FILE *stream, struct error *error)
{
    bool failed = ferror(stream);

    failed |= (options->output ? fclose(stream) : fflush(stream)) != 0;
    if (failed)
        return error_set(error, EIO, "cannot write the report to %s: %s",
                         options->output ? options->output : "standard output", strerror(errno));
    return 0;
}

int report_write(const struct report_options *options, const struct document *document,
                 struct error *error)
{
    FILE *stream = open_output(options, error);

    if (!stream)
        return -EIO;

    struct screen screen = screen_of(stream);
    if (options->has_limit)
        screen.rows = SIZE_MAX;
    options->format->render(document, &screen, stream);
    return close_output(options, stream, error);
}

static int write_page(const struct report_options *options, const struct page_contents *contents,
                      struct error *error)
{
    FILE *stream = open_output(options, error);

    if (!stream)
        return -EIO;
    page_write(contents, stream);
    return close_output(options, stream, error);
}

/* What text says among its tables, the other formats must say on standard error. */
static void tell_aside(const struct report_options *options, const struct document *document)
{
    if (options->format->shows_notes_to_people && !options->output)
        return;
    if (!options->recording)
        log_line("reading %s, the newest recording here", document->recording);
    for (size_t i = 0; i < document->warning_count; i++)
        log_line("%s", document->notes.items[i]);
}

static int report_document(const struct report_options *options, struct profile *profile,
                           struct error *error)
{
    struct document document = {0};
    int status = EXIT_FAILURE;

    if (view_run(options->view, profile, &options->query, &document, error) < 0) {
        status = EXIT_USAGE;
    } else if (report_write(options, &document, error) == 0) {
        tell_aside(options, &document);
        status = EXIT_SUCCESS;
    }
    document_finish(&document);
    return status;
}

static int report_page(const struct report_options *options, struct profile *profile,
                       struct error *error)
{
    struct page_contents contents;
    int status = EXIT_FAILURE;

    if (page_contents_init(&contents, options->view, profile, &options->query, error) < 0) {
        status = EXIT_USAGE;
    } else if (write_page(options, &contents, error) == 0) {
        tell_aside(options, page_contents_lead(&contents));
        status = EXIT_SUCCESS;
    }
    page_contents_finish(&contents);
    return status;
}

static int report(const struct report_options *options, const char *recording, struct error *error)
{
    struct profile *profile = NULL;

    if (profile_load(recording, &profile, error) < 0)
        return EXIT_FAILURE;
    profile->name = options->title ?: profile->name;

    int status = options->format == &html_output ? report_page(options, profile, error)
                                                 : report_document(options, profile, error);
    profile_destroy(profile);
    return status;
}

int report_run(const struct report_options *options, struct error *error)
{
    if (options->help) {
        report_options_print_help(stdout);
        return EXIT_SUCCESS;
    }
    if (options->format == &html_output && !options->output && isatty(STDOUT_FILENO)) {
        error_set(error, EINVAL,
                  "html is for a browser, not a terminal; name a file, as in -o report.html");
        return EXIT_USAGE;
    }

    char *recording = newest_unless_given(options->recording, error);
    if (!recording)
        return EXIT_FAILURE;

    int status = report(options, recording, error);
    free(recording);
    return status;
}

int verb_report(int argc, char **argv)
{
    struct report_options options;
    struct error error;
    int status = report_options_parse(&options, argc, argv, &error) < 0
                     ? EXIT_USAGE
                     : report_run(&options, &error);

    if (status != EXIT_SUCCESS)
        log_line("%s", error.text);
    report_options_finish(&options);
    return status;
}
