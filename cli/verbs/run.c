/* perfd run: records a job from its start, and ends as the job did. */
#include <errno.h>
#include <fcntl.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/launch/child.h"
#include "cli/launch/command.h"
#include "cli/launch/facts.h"
#include "cli/launch/folder.h"
#include "cli/launch/job.h"
#include "cli/launch/libraries.h"
#include "cli/launch/python_map.h"
#include "cli/launch/relay.h"
#include "cli/launch/slurm.h"
#include "cli/launch/sources.h"
#include "cli/verbs/brief.h"
#include "cli/verbs/verbs.h"
#include "daemon/symbols/symbol_files.h"
#include "shared/segment/clock.h"
#include "shared/util/rank.h"

#define EXIT_REFUSED 125

/* How long the summary waits for the other ranks on its node, or for a launcher's helpers. */
#define RANK_LINGER_MS 1000
#define JOB_LINGER_MS 200

struct run {
    struct options options;
    struct job job;
    enum relay_arrival arrival;
    struct relay relay;
    struct sources sources;
    struct symbol_files symbol_files;
    struct client client;
    struct child child;
    struct delivery delivery;
    bool created_folder;
    bool folder_is_unusable;
};

static void show_daemon_warning(const struct control_reply *reply)
{
    if (reply->warning[0])
        log_line("%s", reply->warning);
    if (reply->delivery.warning[0])
        log_line("%s", reply->delivery.warning);
}

static int refuse(const struct error *error)
{
    log_line("%s", error->text);
    return EXIT_REFUSED;
}

static int refuse_command(int result, const struct error *error)
{
    log_line("%s", error->text);
    return result == -ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

static int prepare_folder(void *context, struct error *error)
{
    struct run *run = context;
    int result = folder_prepare(&run->job, run->options.force, &run->created_folder, error);

    run->folder_is_unusable = result < 0;
    return result;
}

static int connect_daemon(struct run *run, struct error *error)
{
    struct daemon_options *daemon = &run->options.daemon;
    struct client_start start = {daemon, prepare_folder, run};
    char directory[PATH_MAX];
    struct control_reply reply;

    daemon->job_key = run->job.key;
    daemon->output = run->job.folder;
    if (run->job.role != JOB_WHOLE)
        daemon->world_size = rank_from_environment(NULL, NULL).world_size;
    daemon->agent_comes_late = relay_fits(run->options.operands);
    daemon->gpu_counters.ranks_join = run->job.role != JOB_WHOLE;
    memcpy(daemon->agent.socket, run->job.socket, sizeof(daemon->agent.socket));
    facts_gather(&daemon->facts, run->options.operands, environ,
                 getcwd(directory, sizeof(directory)));
    job_adopt_command(&run->job, &daemon->facts);
    python_map_export(run->options.operands, daemon);

    int result = client_connect(&run->client, &start, &reply, error);
    if (result < 0)
        return result;
    show_daemon_warning(&reply);
    /* The rank that started the daemon may run another program, and have chosen another name. */
    if (reply.output[0]) {
        free(run->job.folder);
        run->job.folder = text_copy(reply.output);
    }
    return 0;
}

static void export_settings(struct run *run)
{
    bool has_settings = run->job.outer_is_here && getenv(AGENT_SETTINGS_VARIABLE);

    job_export(&run->job, &run->options);
    relay_init(&run->relay, run->options.operands);
    if (has_settings && libraries_are_preloaded())
        return;
    if (!has_settings || !run->arrival)
        sources_export_settings(&run->options.daemon);
    /* A launcher would carry their paths to nodes that may not have them. */
    if (!run->relay.is_in_command)
        sources_export_libraries(&run->sources);
}

/* Fails only if the job must not run. */
static int await_join(struct run *run, struct error *error)
{
    struct control_reply reply;

    int result = client_await_join(&run->client, &reply, error);
    if (result < 0 && run->options.required_sources)
        return result;
    if (result < 0) {
        job_warn(&run->job, error->text, "the job runs, but may not be recorded");
        return 0;
    }
    for (enum source_id id = 0; id < SOURCE_COUNT; id++) {
        /* The daemon hears of a GPU only once the job uses one. */
        if (id != SOURCE_CUDA && !(reply.working_sources & 1U << id) &&
            sources_check_required(&run->options, id, reply.reasons[id], error) < 0)
            return -ENOTSUP;
    }
    show_daemon_warning(&reply);
    return 0;
}

static bool prints_summary(const struct run *run)
{
    return !run->options.quiet &&
           (run->job.role == JOB_WHOLE ||
            (run->job.role == JOB_RANK && rank_from_environment(NULL, NULL).rank <= 0));
}

/* Only one of a job's ranks may trouble Slurm's controller. */
static bool asks_slurm(const struct run *run, int wait_status)
{
    if (run->job.role == JOB_WHOLE)
        return wait_status != 0;
    return WIFSIGNALED(wait_status) && WTERMSIG(wait_status) == SIGTERM &&
           rank_from_environment(NULL, NULL).rank == 0;
}

/* Returns whether the recording is up to date. */
static bool report_end(struct run *run, struct control_request end)
{
    struct control_reply reply;
    struct error error;

    if (run->client.socket < 0)
        return false;
    if (run->job.role == JOB_WHOLE)
        end.linger_ms = JOB_LINGER_MS;
    /* After a failure, the launcher is waiting for this rank's exit to end the others. */
    else if (prints_summary(run) && end.wait_status == 0)
        end.linger_ms = RANK_LINGER_MS;
    if (asks_slurm(run, end.wait_status))
        slurm_find_exhausted_limit(end.time_limit, sizeof(end.time_limit));

    if (client_report_end(&run->client, end, &reply, &error) < 0) {
        job_warn(&run->job, error.text, "the recording may lack its end");
        return false;
    }
    client_close(&run->client);
    show_daemon_warning(&reply);
    run->delivery = reply.delivery;
    return true;
}

static int supervise(struct run *run, int *wait_status)
{
    struct control_request end = {0};
    struct error error;

    bool refused = await_join(run, &error) < 0;
    child_release(&run->child, !refused);
    int exec_code = child_wait(&run->child, &run->client, &end);
    bool complete = report_end(run, end);
    child_reap(&run->child);

    if (refused || exec_code)
        folder_discard(&run->job, run->created_folder);
    if (refused)
        return refuse(&error);
    if (exec_code)
        return refuse_command(command_explain(run->options.operands[0], exec_code, &error), &error);

    /* A rank cannot tell the missing from the late. */
    const char *remedy = run->job.role == JOB_WHOLE ? run->relay.remedy : NULL;
    if (prints_summary(run) && run->options.daemon.net.url)
        brief_tell_delivery(&run->options.daemon.net, &run->delivery, remedy);
    else if (prints_summary(run) && brief_tell(job_folder_name(&run->job), remedy, &error) < 0 &&
             complete)
        log_line("%s", error.text);
    *wait_status = end.wait_status;
    return 0;
}

static int become_job(const struct run *run, struct error *error)
{
    char **command = run->options.operands;

    execvp(command[0], command);
    return refuse_command(command_explain(command[0], errno, error), error);
}

/* Puts the job in perfd-run's place, unless the trouble is one for which it must not run. */
static int run_unrecorded(struct run *run, struct error *error)
{
    if (run->created_folder)
        folder_discard(&run->job, true);
    if (run->options.required_sources || (run->folder_is_unusable && run->job.role == JOB_WHOLE))
        return refuse(error);
    python_map_withdraw();
    job_warn(&run->job, error->text, "the job runs, but is not recorded here");
    return become_job(run, error);
}

/* The options were right where they were given, so the trouble is this node's alone. */
static int run_without_options(struct run *run, struct error *error)
{
    struct utsname system = {0};
    struct error cause = *error;

    uname(&system);
    error_set(error, EINVAL, "on %s: %s", system.nodename, cause.text);
    run->job.role = JOB_NESTED;
    return run_unrecorded(run, error);
}

/* A rank that the daemon follows already needs only the agent, and no perfd-run as its parent. */
static int pass_through(struct run *run, struct error *error)
{
    run->options.required_sources = 0;
    if (job_init(&run->job, &run->options, error) == 0)
        client_pass_by(run->job.socket);
    if (!libraries_are_preloaded() && sources_probe(&run->sources, error) == 0)
        sources_export_libraries(&run->sources);
    return become_job(run, error);
}

/* Returns 0 with the job's wait status, or perfd-run's own exit code. */
static int record(struct run *run, uint64_t start_ns, int *wait_status)
{
    bool adopts = run->arrival || job_has_options_from_afar(&run->options);
    struct error error;

    int result = command_check(run->options.operands[0], &error);
    if (result < 0)
        return refuse_command(result, &error);
    if (adopts && job_adopt_options(&run->options, &error) < 0)
        return run_without_options(run, &error);
    if (run->arrival == RELAY_BELOW && getenv(AGENT_SETTINGS_VARIABLE))
        return pass_through(run, &error);
    if (sources_check_options(&run->options.daemon, &error) < 0)
        return adopts ? run_without_options(run, &error) : refuse(&error);
    if (symbol_files_init(&run->symbol_files, &run->options.daemon.symbols, adopts, &error) < 0)
        return refuse(&error);
    run->options.daemon.symbol_files = &run->symbol_files;
    options_set_start(&run->options, start_ns);

    run->folder_is_unusable = job_init(&run->job, &run->options, &error) < 0;
    if (run->folder_is_unusable)
        return run_unrecorded(run, &error);
    if (sources_probe(&run->sources, &error) < 0)
        return refuse(&error);
    sources_warn_of_counters(&run->sources);
    if (connect_daemon(run, &error) < 0)
        return run_unrecorded(run, &error);
    /* The daemon has its own copy. */
    symbol_files_finish(&run->symbol_files);
    export_settings(run);
    if (child_start(&run->child, run->relay.command.items, run->options.operands[0], &run->client,
                    &error) < 0)
        return run_unrecorded(run, &error);
    return supervise(run, wait_status);
}

/* Keeps sockets off the numbers of closed standard streams. The job still finds those closed. */
static void reserve_standard_streams(void)
{
    int fd;

    do
        fd = open("/dev/null", O_RDWR | O_CLOEXEC);
    while (fd >= 0 && fd <= STDERR_FILENO);
    if (fd >= 0)
        close(fd);
}

static void print_help(void)
{
    puts("Usage: perfd-run [OPTIONS] [--] COMMAND...\n"
         "\n"
         "Records a job, for `perfd report`. It may stand before a launcher or behind one:\n"
         "\n"
         "  perfd-run -- mpirun -np 4 ./app\n"
         "  mpirun -np 4 perfd-run -- ./app\n"
         "\n"
         "Options:");
    options_print_help(stdout, OPTIONS_OF_RUN);
    puts("\nperfd-run ends as the job did. Its own exit codes are 125 (wrong options, an\n"
         "unusable folder, an unmet --require), 126 (cannot run) and 127 (not found).");
}

int verb_run(int argc, char **argv)
{
    uint64_t start_ns = clock_now_ns();
    struct run run = {.client.socket = -1, .arrival = relay_take_arrival()};
    struct error error;
    int wait_status = 0;
    int code = EXIT_SUCCESS;

    reserve_standard_streams();
    sources_init(&run.sources, &run.options, &run.job);
    if (run.arrival && argc > 2) {
        run.options.operands = argv + 2;
        code = record(&run, start_ns, &wait_status);
    } else if (options_parse(&run.options, OPTIONS_OF_RUN, argv + MIN(argc, 1), &error) < 0) {
        code = refuse(&error);
    } else if (run.options.request == OPTIONS_HELP) {
        print_help();
    } else if (run.options.request == OPTIONS_VERSION) {
        puts("perfd " PERFD_VERSION);
    } else if (!run.options.operands[0]) {
        log_line("no command to run; give one, as in `perfd-run -- ./app`");
        code = EXIT_REFUSED;
    } else {
        code = record(&run, start_ns, &wait_status);
    }
    relay_finish(&run.relay);
    sources_finish(&run.sources);
    symbol_files_finish(&run.symbol_files);
    job_finish(&run.job);
    options_finish(&run.options);
    return code ? code : child_imitate(wait_status);
}
