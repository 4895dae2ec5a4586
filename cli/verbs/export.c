/* perfd export: loads a recording, and hands it to an exporter. */
#include "cli/export/export.h"

#include <errno.h>
#include <getopt.h>
#include <string.h>

#include "cli/verbs/verbs.h"
#include "cli/views/notes.h"

#define HELP "perfd export --help"

struct request {
    bool help;
    const char *recording; /* Or null. */
    const char *output;
    const struct exporter *exporter;
};

static const struct option flags[] = {
    {"format", required_argument, NULL, 'f'},
    {"output", required_argument, NULL, 'o'},
    {"help", no_argument, NULL, 'h'},
    {0},
};

static void print_help(void)
{
    puts("Usage: perfd export [RECORDING] --format FORMAT -o PATH\n\n"
         "Writes a recording, by default the newest here, in another tool's format.\n\nFormats:");
    for (const struct exporter *const *exporter = exporters; *exporter; exporter++)
        printf("  %-10s %s\n", (*exporter)->name, (*exporter)->description);
}

static int set_format(struct request *request, const char *name, struct error *error)
{
    struct text_nearest nearest = {.wrong = name};

    for (const struct exporter *const *exporter = exporters; *exporter; exporter++) {
        request->exporter = *exporter;
        if (strcmp((*exporter)->name, name) == 0)
            return 0;
        text_nearest_consider(&nearest, (*exporter)->name);
    }
    return verb_refuse_name("format", &nearest, HELP, error);
}

static int refuse_flag(const char *word, struct error *error)
{
    char *name = text_format("%.*s", (int)strcspn(word, "="), word);
    struct text_nearest nearest = {.wrong = name};

    text_nearest_consider(&nearest, "--format");
    text_nearest_consider(&nearest, "--output");
    text_nearest_consider(&nearest, "--help");

    int result = verb_refuse_name("option", &nearest, HELP, error);
    free(name);
    return result;
}

static int take_recording(struct request *request, const char *word, struct error *error)
{
    if (request->recording)
        return error_set(error, EINVAL, "'%s' is a second recording; export one at a time", word);
    request->recording = word;
    return 0;
}

static int parse(struct request *request, int argc, char **argv, struct error *error)
{
    int result = 0;

    for (int at = optind, flag;
         result == 0 && (flag = getopt_long(argc, argv, "-:o:h", flags, NULL)) >= 0; at = optind) {
        if (flag == 'f')
            result = set_format(request, optarg, error);
        else if (flag == 'o')
            request->output = optarg;
        else if (flag == 'h')
            request->help = true;
        else if (flag == ':')
            result = error_set(error, EINVAL, "%s needs a value; see `" HELP "`", argv[at]);
        else
            result =
                flag == 1 ? take_recording(request, optarg, error) : refuse_flag(argv[at], error);
    }
    while (result == 0 && optind < argc)
        result = take_recording(request, argv[optind++], error);
    if (result < 0 || request->help)
        return result;
    if (!request->exporter)
        return error_set(error, EINVAL,
                         "the format is missing; give one with --format. See `" HELP "`.");
    if (!request->output || !*request->output)
        return error_set(error, EINVAL, "the place to write to is missing; give one with -o");
    return 0;
}

static int run(const struct request *request, struct error *error)
{
    struct export export = {.path = request->output};
    char *recording = report_choose_recording(request->recording, error);
    int result = recording ? profile_load(recording, &export.profile, error) : -ENOENT;

    if (result == 0) {
        if (!request->recording)
            notes_add(&export.notes, "reading %s, the newest recording here", recording);
        notes_on_damage(export.profile, &export.notes);
        notes_on_unfinished(export.profile, &export.notes);
        notes_on_source(export.profile, "regions", &export.notes);
        result = request->exporter->write(&export, error);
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
    struct request request = {0};
    struct error error;
    int status = parse(&request, argc, argv, &error) < 0 ? EXIT_USAGE : EXIT_SUCCESS;

    if (status == EXIT_SUCCESS && request.help)
        print_help();
    else if (status == EXIT_SUCCESS && request.exporter && run(&request, &error) < 0)
        status = EXIT_FAILURE;
    if (status != EXIT_SUCCESS)
        log_line("%s", error.text);
    return status;
}
