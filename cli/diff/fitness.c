/* Tells whether a run ended well and was recorded whole. One that did not would look fast. */
#include <signal.h>

#include "cli/diff/diff.h"
#include "cli/profile/roles.h"
#include "cli/views/notes.h"

static bool crashed(const struct process *process)
{
    static const uint32_t faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGSYS, SIGTRAP};

    for (size_t i = 0; i < LENGTH(faults); i++) {
        if (process->row.state == PERFD__V1__PROCESS__STATE__KILLED &&
            process->row.signal == faults[i])
            return true;
    }
    return false;
}

/* Whether it is the command, a rank, or what does the work of a job with no ranks. */
static bool is_essential(const struct profile *profile, const struct process *process)
{
    const struct rank *rank = profile_find_rank(profile, process->rank);

    return process_is_launched(process) || process->uses_mpi ||
           (uint32_t)(process - profile->processes.items) ==
               (rank ? rank->process : profile->main_process);
}

/* A script may hide its program's failure from the exit status. Returns null if all is well. */
static char *find_fault(const struct profile *profile, const struct process *process)
{
    const Perfd__V1__Process *row = &process->row;

    if (process->undefined || !(crashed(process) || is_essential(profile, process)))
        return NULL;
    switch (row->state) {
    case PERFD__V1__PROCESS__STATE__KILLED:
        return text_format("was killed by signal %u", row->signal);
    case PERFD__V1__PROCESS__STATE__EXITED:
        return row->exit_code ? text_format("exited with code %u", row->exit_code) : NULL;
    case PERFD__V1__PROCESS__STATE__UNKNOWN:
        if (process->left_mpi || !(process->uses_mpi || process_is_launched(process)))
            return NULL;
        return text_copy("ended with an unknown status");
    default:
        return text_copy("was still running when the recording ended");
    }
}

static void check_processes(const struct profile *profile, text_list *reasons)
{
    if (profile->processes.count == 0)
        notes_add(reasons, "It has no process.");
    array_for_each(process, &profile->processes) {
        char *fault = find_fault(profile, process);

        if (!fault)
            continue;

        char *program = process_program(process);
        notes_add(reasons, "%s (pid %u) %s.", program, process->row.pid, fault);
        free(program);
        free(fault);
        return;
    }
}

void fitness_check(const struct run *run, text_list *reasons)
{
    const struct profile *profile = run->profile;
    text_list found = {0};

    notes_on_failure(profile, &found);
    notes_on_damage(profile, &found);
    notes_on_unfinished(profile, &found);
    if (found.count == 0)
        check_processes(profile, &found);
    array_for_each(file, &profile->files) {
        if (found.count == 0 && file->node.attached_ns)
            notes_add(&found, "perfd attached after the job's start, so it has only a part of it.");
    }
    array_for_each(reason, &found)
        notes_add(reasons, "%s: %s", run->path, *reason);
    text_list_finish(&found);
}
