/* perfd export: loads a recording, and hands it to an exporter. */
#include "cli/export/export.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "cli/analysis/alignment.h"
#include "cli/verbs/flags.h"
#include "cli/verbs/newest.h"
#include "cli/verbs/verbs.h"
#include "cli/views/notes.h"

#define HELP "perfd export --help"

struct request {
    struct operands operands;
    const char *output;
    const struct exporter *exporter;
    struct query query;
};

static int set_exporter(void *field, const char *name, struct error *error)
{
    struct text_nearest nearest = {.wrong = name};

    for (const struct exporter *const *exporter = exporters; *exporter; exporter++) {
        *(const struct exporter **)field = *exporter;
        if (strcmp((*exporter)->name, name) == 0)
            return 0;
        text_nearest_consider(&nearest, (*exporter)->name);
    }
    return verb_refuse_name("format", &nearest, HELP, error);
}

#define FIELD(name) offsetof(struct request, name)

static const struct flag flags[] = {
    {"--format", "FORMAT", set_exporter, FIELD(exporter), "one of those below"},
    {"--output", "PATH", flag_set_text, FIELD(output),
     "the file or folder, or - for standard output; also -o"},
    FLAG_RANK(FIELD(query)),
    FLAG_SINCE(FIELD(query)),
    FLAG_UNTIL(FIELD(query)),
};

static const struct flag_table table = {"export", flags, LENGTH(flags), 1};

static void print_help(void)
{
    puts("Usage: perfd export [RECORDING] --format FORMAT -o PATH [OPTIONS]\n\n"
         "Writes a recording, by default the newest here, in another tool's format.\n");
    flags_print(&table, stdout);
    puts("\nFormats:");
    for (const struct exporter *const *exporter = exporters; *exporter; exporter++)
        printf("  %-18s %s\n", (*exporter)->name, (*exporter)->description);
}

/* Leaves the output null if it is standard output. */
static int settle_output(struct request *request, struct error *error)
{
    const struct exporter *exporter = request->exporter;

    if (!request->output || !*request->output)
        return error_set(error, EINVAL, "the place to write to is missing; give one with -o");
    if (strcmp(request->output, "-") != 0)
        return 0;
    if (exporter->shape == EXPORT_FOLDER)
        return error_set(error, EINVAL,
                         "the %s format has several files, so it cannot go to standard output; "
                         "name a folder with -o",
                         exporter->name);
    if (exporter->shape == EXPORT_BINARY_FILE && isatty(STDOUT_FILENO))
        return error_set(error, EINVAL,
                         "the %s format is binary, and standard output is a terminal; redirect "
                         "it, or name a file with -o",
                         exporter->name);
    request->output = NULL;
    return 0;
}

static int parse(struct request *request, int argc, char **argv, struct error *error)
{
    int result = flags_parse(&table, argc, argv, request, &request->operands, error);

    if (result < 0 || request->operands.help)
        return result;
    if (!request->exporter)
        return error_set(error, EINVAL,
                         "the format is missing; give one with --format. See `" HELP "`.");
    if (settle_output(request, error) < 0)
        return -EINVAL;

    unsigned refused = request->query.options & ~request->exporter->options;
    if (refused)
        return error_set(error, EINVAL, "the %s format cannot honour %s; leave that out",
                         request->exporter->name,
                         refused & SELECT_RANK ? "--rank" : "--since or --until");
    return flags_check_window(&request->query, error);
}

static int run(const struct request *request, struct error *error)
{
    const struct query *query = &request->query;
    const char *given = request->operands.recordings[0];
    struct export export = {.query = query, .path = request->output, .progress.task = "Exporting"};
    char *recording = newest_unless_given(given, error);
    int result = recording ? profile_load(recording, &export.profile, error) : -ENOENT;

    if (result == 0) {
        if (!given)
            notes_add(&export.notes, "reading %s, the newest recording here", recording);
        notes_on_damage(export.profile, &export.notes);
        notes_on_unfinished(export.profile, &export.notes);
        notes_on_source(export.profile, request->exporter->source, &export.notes);
        query_note_misses(query, export.profile, &export.notes);
        if (request->exporter->is_timeline || query->options & SELECT_WINDOW)
            alignment_refine(export.profile);
        result = request->exporter->write(&export, error);
        progress_finish(&export.progress);
    }
    array_for_each(note, &export.notes)
        log_line("%s", *note);
    text_list_finish(&export.notes);
    profile_destroy(export.profile);
    free(recording);
    return result;
}

int verb_export(int argc, char **argv)
{
    struct request request = {.query.window = WINDOW_WHOLE};
    struct error error;
    int status = parse(&request, argc, argv, &error) < 0 ? EXIT_USAGE : EXIT_SUCCESS;

    if (status == EXIT_SUCCESS && request.operands.help)
        print_help();
    else if (status == EXIT_SUCCESS && request.exporter && run(&request, &error) < 0)
        status = EXIT_FAILURE;
    if (status != EXIT_SUCCESS)
        log_line("%s", error.text);
    query_finish(&request.query);
    return status;
}
