/* perfd report: loads a recording, runs a view, and draws it. */
#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/page/page.h"
#include "cli/verbs/report_options.h"
#include "cli/verbs/verbs.h"

/* Returns when a recording's files were last written, or 0 if it has none. */
static uint64_t last_written_ns(const char *recording)
{
    DIR *folder = opendir(recording);
    uint64_t latest_ns = 0;
    struct stat status;

    if (!folder)
        return 0;
    for (struct dirent *entry; (entry = readdir(folder));) {
        if (!text_ends_with(entry->d_name, STORE_FILE_SUFFIX) ||
            fstatat(dirfd(folder), entry->d_name, &status, 0) < 0)
            continue;

        uint64_t written_ns =
            (uint64_t)status.st_mtim.tv_sec * NS_PER_S + (uint64_t)status.st_mtim.tv_nsec;
        latest_ns = MAX(latest_ns, MAX(written_ns, 1));
    }
    closedir(folder);
    return latest_ns;
}

char *report_find_newest(void)
{
    DIR *folder = opendir(".");
    char *newest = NULL;
    uint64_t newest_ns = 0;

    if (!folder)
        return NULL;
    for (struct dirent *entry; (entry = readdir(folder));) {
        const char *name = entry->d_name;
        uint64_t written_ns = text_ends_with(name, STORE_FOLDER_SUFFIX) ? last_written_ns(name) : 0;

        if (written_ns > newest_ns ||
            (newest && written_ns == newest_ns && strverscmp(name, newest) > 0)) {
            free(newest);
            newest = text_copy(name);
            newest_ns = written_ns;
        }
    }
    closedir(folder);
    return newest;
}

char *report_choose_recording(const char *given, struct error *error)
{
    char *recording = given ? text_copy(given) : report_find_newest();

    if (!recording)
        error_set(error, ENOENT,
                  "there is no recording (*" STORE_FOLDER_SUFFIX
                  ") here; name one, or make one with `perfd-run -- COMMAND`");
    return recording;
}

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

    char *recording = report_choose_recording(options->recording, error);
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

int report_brief(const char *recording, const char *remedy, FILE *stream, struct error *error)
{
    struct profile *profile = NULL;
    int result = profile_load(recording, &profile, error);

    if (result < 0)
        return result;
    brief_print(profile, recording, remedy, stream);
    profile_destroy(profile);
    return 0;
}
