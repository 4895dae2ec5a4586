/* Prepares and runs an attachment. */
#include "cli/attach/session.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "cli/launch/counters.h"
#include "cli/launch/facts.h"
#include "cli/launch/folder.h"
#include "cli/launch/libraries.h"
#include "cli/launch/sources.h"
#include "daemon/daemon.h"
#include "shared/segment/injection.h"

char *session_make_temporary(const char *prefix, struct error *error)
{
    const char *base = getenv("TMPDIR");

    /* In --output, % has a meaning. */
    base = base && *base && !strchr(base, '%') ? base : "/tmp";

    char *folder = text_format("%s/%s-XXXXXX", base, prefix);
    if (mkdtemp(folder))
        return folder;
    error_set(error, errno, "cannot make a folder in %s: %s; set TMPDIR", base, strerror(errno));
    free(folder);
    return NULL;
}

static int name_job(struct session *session, struct error *error)
{
    struct options *options = session->options;
    char **operands = options->operands;
    pid_t pid = session->pids.items[0];
    char *link = text_format("/proc/%d/cwd", pid);
    char directory[PATH_MAX] = "";
    text_list command = {0};
    text_list environment = {0};

    targets_read_strings(pid, "cmdline", &command);
    targets_read_strings(pid, "environ", &environment);
    options->operands = command.count ? command.items : (char *[]){"attached", NULL};
    facts_gather(&options->daemon.facts, options->operands, environment.items,
                 readlink(link, directory, sizeof(directory) - 1) > 0 ? directory : NULL);

    int result = job_init(&session->job, options, error);
    options->operands = operands;
    text_list_finish(&command);
    text_list_finish(&environment);
    free(link);
    return result;
}

static int find_injected_library(struct session *session, struct error *error)
{
    struct libraries libraries;

    if (!(session->options->daemon.sources & 1U << SOURCE_MPI))
        return error_set(error, EINVAL, "--inject is for the source mpi, which is turned off");

    /* It need not be fit for preloading. */
    int result = libraries_init(&libraries, error);
    session->injected_library = libraries_find(&libraries, "mpi", INJECTION_LIBRARY);
    if (!session->injected_library && libraries.core_folder)
        result = error_set(error, ENOTSUP,
                           "--inject needs a perfd that is built for x86-64, and with an MPI; "
                           "start the job under perfd-run");
    libraries_finish(&libraries);
    return session->injected_library ? 0 : result;
}

int session_init(struct session *session, struct options *options, struct error *error)
{
    const struct target_request request = {options->operands, &options->names, options->slurm_job};

    *session = (struct session){.options = options};
    if (sources_check_options(&options->daemon, error) < 0 ||
        symbol_files_init(&session->symbol_files, &options->daemon.symbols, false, error) < 0)
        return -EINVAL;
    options->daemon.symbol_files = &session->symbol_files;

    int result = options->daemon.injects ? find_injected_library(session, error) : 0;
    result = result ?: targets_find(&request, &session->pids, error);
    if (result < 0)
        return result;
    if (name_job(session, error) < 0)
        return -EINVAL;
    if (counters_check_required(options, error) < 0 ||
        folder_prepare(&session->job, options->force, &session->created_folder, error) < 0)
        return -EIO;
    options->daemon.job_key = session->job.key;
    options->daemon.output = session->job.folder;
    return 0;
}

void session_finish(struct session *session)
{
    array_finish(&session->pids);
    job_finish(&session->job);
    free(session->injected_library);
    symbol_files_finish(&session->symbol_files);
}

int session_record(struct session *session, struct error *error)
{
    struct options *options = session->options;
    const struct attachment attachment = {&session->pids,
                                          options->duration_ns,
                                          options->required_sources & ~REQUIRED_COUNTERS,
                                          session->injected_library,
                                          session->looks,
                                          &session->delivery};

    int result = daemon_attach(&options->daemon, &attachment, error);
    if (result < 0)
        folder_discard(&session->job, session->created_folder);
    return result;
}
