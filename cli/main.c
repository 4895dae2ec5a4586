/* perfd: picks the verb. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/verbs/verbs.h"
#include "shared/util/text.h"

struct verb {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary;
};

static const struct verb verbs[] = {
    {"run", verb_run, "Record a job; the same as perfd-run"},
    {"attach", verb_attach, "Record a job that is running already"},
    {"report", verb_report, "Print a view of a recording"},
    {"top", verb_top, "Watch a running job's ranks and hot code"},
    {"stacks", verb_stacks, "Show where every rank is now, and who waits for whom"},
    {"export", verb_export, "Write a recording in another tool's format"},
    {"diff", verb_diff, "Show what changed between two recordings"},
    {"collect", verb_collect, "Receive recordings from other nodes"},
    {"send", verb_send, "Deliver a recording to a collector"},
    {"list", verb_list, "List the views, counters or GPU counters"},
    {"doctor", verb_doctor, "Show what works on this machine, and how to turn on the rest"},
    {NULL, NULL, NULL},
};

static void print_help(FILE *stream)
{
    fputs(
        "Usage: perfd VERB [ARGUMENTS]\n\nProfiles MPI and GPU jobs from outside the process.\n\n",
        stream);
    for (const struct verb *verb = verbs; verb->name; verb++)
        fprintf(stream, "  %-8s %s\n", verb->name, verb->summary);
    fputs("\n`perfd VERB --help` describes a verb, and `perfd --version` prints the version.\n",
          stream);
}

static const struct verb *find_verb(const char *name)
{
    struct text_nearest nearest = {.wrong = name};

    for (const struct verb *verb = verbs; verb->name; verb++) {
        if (strcmp(verb->name, name) == 0)
            return verb;
        text_nearest_consider(&nearest, verb->name);
    }
    if (name[0] == '-') {
        nearest.best = NULL;
        text_nearest_consider(&nearest, "--help");
        text_nearest_consider(&nearest, "--version");
    }

    const char *kind = name[0] == '-' ? "option" : "verb";
    if (nearest.best)
        log_line("unknown %s '%s'; did you mean %s? See `perfd --help`.", kind, name, nearest.best);
    else
        log_line("unknown %s '%s'; see `perfd --help`", kind, name);
    return NULL;
}

static bool asks_for_help(const char *word)
{
    return options_word_is_help(word) || strcmp(word, "help") == 0;
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        print_help(stderr);
        return EXIT_USAGE;
    }
    if (strcmp(argv[1], "--version") == 0) {
        puts("perfd " PERFD_VERSION);
        return EXIT_SUCCESS;
    }
    if (asks_for_help(argv[1]) && argc == 2) {
        print_help(stdout);
        return EXIT_SUCCESS;
    }
    if (asks_for_help(argv[1])) {
        argv[1] = argv[2];
        argv[2] = "--help";
    }

    const struct verb *verb = find_verb(argv[1]);
    return verb ? verb->run(argc - 1, argv + 1) : EXIT_USAGE;
}
