/* perfd stacks: where every thread is now, from a growing recording or from the processes. */
#include <errno.h>
#include <string.h>

#include "cli/attach/session.h"
#include "cli/verbs/report_options.h"
#include "cli/verbs/verbs.h"
#include "shared/util/file.h"

/* A running thread has a sample within this time, at this rate. */
#define SAMPLING_TIME "3ms"
#define SAMPLING_RATE "2000"

typedef ARRAY(char *) word_list;

static void print_help(void)
{
    puts("Usage: perfd stacks [RECORDING | PID...] [OPTIONS]\n"
         "\n"
         "Shows where every thread is now, with equal stacks merged, and who waits for whom.\n"
         "A recording, by default the newest here, answers for all nodes of its job. Pids\n"
         "stand for this node's processes and their descendants.\n"
         "\n"
         "Options:\n"
         "  --name GLOB        your processes with this name; repeats\n"
         "  --slurm-job ID     this node's processes of a Slurm job\n"
         "  --rank LIST        only these ranks, such as 0,4-7\n"
         "  --by LIST          merge only within a host, rank, process or thread\n"
         "  --format FORMAT    text, csv or json (default: text)\n"
         "  -o, --output FILE  write to a file");
}

static bool is_flag(const char *word, const char *name)
{
    const char *rest = text_after(word, name);

    return rest && (!*rest || *rest == '=');
}

/* A recording whose name is a number can be given as ./NUMBER. */
static void sort_words(char **words, word_list *targets, word_list *others)
{
    for (; *words; words++) {
        bool is_pid = **words && !(*words)[strspn(*words, "0123456789,")];
        bool has_value = **words == '-' && !strchr(*words, '=') && words[1] &&
                         ((*words)[1] == '-' ? (*words)[2] != '\0' : strcmp(*words, "-o") == 0);
        word_list *list = is_pid || is_flag(*words, "--name") || is_flag(*words, "--slurm-job")
                              ? targets
                              : others;

        array_append(list, *words);
        if (has_value)
            array_append(list, *++words);
    }
}

static int report_on_session(struct session *session, struct report_options *report,
                             struct error *error)
{
    if (session_record(session, error) < 0)
        return EXIT_FAILURE;

    report->recording = session->job.folder;
    report->title = "This node";
    return report_run(report, error);
}

/* It is a very short attachment, to a folder that does not last. */
static int report_on_processes(const word_list *targets, struct report_options *report,
                               struct error *error)
{
    char *folder = session_make_temporary("perfd-stacks", error);
    char *const fixed[] = {"--output",   folder,        "--rate",       SAMPLING_RATE,
                           "--duration", SAMPLING_TIME, "--timeline",   "off",
                           "--without",  "sched,node",  "--hang-after", "off"};
    word_list words = {0};
    struct options options;
    struct session session = {0};
    int status = EXIT_USAGE;

    if (!folder)
        return EXIT_FAILURE;
    for (size_t i = 0; i < LENGTH(fixed); i++)
        array_append(&words, fixed[i]);
    array_for_each(word, targets)
        array_append(&words, *word);
    array_append(&words, NULL);
    if (options_parse(&options, OPTIONS_OF_STACKS, words.items, error) == 0) {
        int result = session_init(&session, &options, error);

        session.looks = true;
        status = result == 0 ? report_on_session(&session, report, error) : verb_exit_code(result);
    }
    file_remove_tree(folder);
    session_finish(&session);
    options_finish(&options);
    array_finish(&words);
    free(folder);
    return status;
}

static int run(const word_list *targets, struct report_options *report, struct error *error)
{
    if (report->help) {
        print_help();
        return EXIT_SUCCESS;
    }
    if (report->format == &html_output) {
        error_set(error, EINVAL,
                  "--format: only `perfd report` writes html; choose text, csv or json");
        return EXIT_USAGE;
    }
    if (!targets->count)
        return report_run(report, error);
    if (!report->recording)
        return report_on_processes(targets, report, error);
    error_set(error, EINVAL, "'%s' is no pid; give a recording or processes, and not both",
              report->recording);
    return EXIT_USAGE;
}

int verb_stacks(UNUSED int argc, char **argv)
{
    word_list targets = {0};
    word_list others = {0};
    struct report_options report;
    struct error error;

    array_append(&others, argv[0]);
    array_append(&others, "--view=stacks");
    sort_words(argv + 1, &targets, &others);
    array_append(&others, NULL);

    int status = report_options_parse(&report, (int)others.count - 1, others.items, &error) < 0
                     ? EXIT_USAGE
                     : run(&targets, &report, &error);
    if (status != EXIT_SUCCESS)
        log_line("%s", error.text);
    report_options_finish(&report);
    array_finish(&targets);
    array_finish(&others);
    return status;
}
