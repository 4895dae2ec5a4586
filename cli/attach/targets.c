/* Searches /proc for the processes to attach to. */
#include "cli/attach/targets.h"

#include <errno.h>
#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

#include "daemon/attach/refusal.h"
#include "shared/util/quantity.h"

static bool is_listed(const number_list *pids, pid_t pid)
{
    array_for_each(listed, pids) {
        if (*listed == pid)
            return true;
    }
    return false;
}

static void add_once(number_list *pids, pid_t pid)
{
    if (!is_listed(pids, pid))
        array_append(pids, pid);
}

void targets_read_strings(pid_t pid, const char *file, text_list *strings)
{
    size_t size = 0;
    char *content = procfs_read(pid, 0, file, &size);

    for (size_t at = 0; at < size; at += strlen(content + at) + 1)
        array_append(strings, text_copy(content + at));
    array_append(strings, NULL);
    strings->count--;
    free(content);
}

static int add_pid(const char *word, number_list *pids, struct error *error)
{
    struct error ignored;
    uint64_t number;

    if (quantity_parse_count(word, &number, &ignored) < 0 || number == 0 || number > INT32_MAX)
        return error_set(error, EINVAL, "'%s' is no pid; to go by a program's name, use --name %s",
                         word, word);

    /* `top -H` shows the numbers of threads. */
    pid_t pid = (pid_t)(procfs_read_number((pid_t)number, 0, "status", "Tgid:") ?: number);
    if (pid == getpid())
        return error_set(error, ESRCH, "process %d is this perfd itself", pid);
    if (refusal_check_access(pid, error) < 0)
        return -ESRCH;
    add_once(pids, pid);
    return 0;
}

/* The kernel's name for it, its program's, or that of the script which the program runs. */
static bool has_name(pid_t pid, const struct task_status *status, const char *glob)
{
    text_list words = {0};
    bool matches = fnmatch(glob, status->name, 0) == 0;

    targets_read_strings(pid, "cmdline", &words);
    if (words.count > 0)
        matches |= fnmatch(glob, basename(words.items[0]), 0) == 0;
    if (words.count > 1 && text_after(basename(words.items[0]), "python"))
        matches |= fnmatch(glob, basename(words.items[1]), 0) == 0;
    text_list_finish(&words);
    return matches;
}

static const char *find_variable(const text_list *environment, const char *name)
{
    array_for_each(entry, environment) {
        const char *rest = text_after(*entry, name);

        if (rest && *rest == '=')
            return rest + 1;
    }
    return "";
}

/* Takes JOB, JOB.STEP and ARRAY_TASK, as squeue prints them. */
static bool is_in_slurm_job(pid_t pid, const char *wanted)
{
    text_list environment = {0};

    targets_read_strings(pid, "environ", &environment);

    const char *job = find_variable(&environment, "SLURM_JOB_ID");
    char *step = text_format("%s.%s", job, find_variable(&environment, "SLURM_STEP_ID"));
    char *task = text_format("%s_%s", find_variable(&environment, "SLURM_ARRAY_JOB_ID"),
                             find_variable(&environment, "SLURM_ARRAY_TASK_ID"));
    bool matches = *job && (!strcmp(wanted, job) || !strcmp(wanted, step) || !strcmp(wanted, task));
    free(step);
    free(task);
    text_list_finish(&environment);
    return matches;
}

/* What started this perfd is no part of the job, and neither are the daemons of others. */
static void list_candidates(number_list *candidates)
{
    number_list all = {0};
    number_list own = {0};
    struct task_status status = {.parent = getpid()};
    struct error ignored;

    do
        array_append(&own, status.parent);
    while (procfs_read_status(status.parent, 0, &status) == 0 && status.parent > 0);
    procfs_list_processes(&all);
    array_for_each(pid, &all) {
        if (!is_listed(&own, *pid) && procfs_read_status(*pid, 0, &status) == 0 &&
            strcmp(status.name, "perfd") != 0 && strcmp(status.name, "perfd-daemon") != 0 &&
            refusal_check_access(*pid, &ignored) == 0)
            array_append(candidates, *pid);
    }
    array_finish(&own);
    array_finish(&all);
}

static int add_named(const number_list *candidates, const char *glob, number_list *pids,
                     struct error *error)
{
    struct text_nearest nearest = {.wrong = glob};
    text_list names = {0};
    struct task_status status;
    int result = -ESRCH;

    array_for_each(pid, candidates) {
        if (procfs_read_status(*pid, 0, &status) < 0)
            continue;
        array_append(&names, text_copy(status.name));
        text_nearest_consider(&nearest, names.items[names.count - 1]);
        if (has_name(*pid, &status, glob)) {
            add_once(pids, *pid);
            result = 0;
        }
    }
    if (result < 0 && nearest.best)
        error_set(error, ESRCH, "no process of yours here is named '%s'; did you mean %s?", glob,
                  nearest.best);
    else if (result < 0)
        error_set(error, ESRCH,
                  "no process of yours here is named '%s'; run perfd on a node of the job, as its "
                  "user",
                  glob);
    text_list_finish(&names);
    return result;
}

static int add_slurm_job(const number_list *candidates, const char *job, number_list *pids,
                         struct error *error)
{
    bool is_found = false;

    array_for_each(pid, candidates) {
        if (is_in_slurm_job(*pid, job)) {
            add_once(pids, *pid);
            is_found = true;
        }
    }
    if (is_found)
        return 0;
    return error_set(error, ESRCH,
                     "no process of yours here belongs to the Slurm job %s; on its nodes, run "
                     "`srun --overlap --jobid %s --nodes $(squeue -h -j %s -o %%D) "
                     "--ntasks-per-node 1 perfd attach --slurm-job %s`",
                     job, job, job, job);
}

int targets_find(const struct target_request *request, number_list *pids, struct error *error)
{
    number_list candidates = {0};
    text_list words = {0};
    int result = 0;

    for (char *const *word = request->pids; *word; word++)
        text_split(&words, *word, ',');
    for (size_t i = 0; result == 0 && i < words.count; i++)
        result = add_pid(words.items[i], pids, error);
    if (result == 0 && (request->names->count || request->slurm_job))
        list_candidates(&candidates);
    for (size_t i = 0; result == 0 && i < request->names->count; i++)
        result = add_named(&candidates, request->names->items[i], pids, error);
    if (result == 0 && request->slurm_job)
        result = add_slurm_job(&candidates, request->slurm_job, pids, error);
    if (result == 0 && pids->count == 0)
        result =
            error_set(error, EINVAL, "nothing to attach to; give a pid, --name or --slurm-job");
    text_list_finish(&words);
    array_finish(&candidates);
    return result;
}
