/* Sentences about a job that died. */
#include <signal.h>
#include <string.h>

#include "cli/profile/roles.h"
#include "cli/render/words.h"
#include "cli/views/notes.h"
#include "cli/views/paths.h"

#define PLACE_WIDTH 70
#define PROGRAM_WIDTH 40
#define LIMIT_FACT "exhausted_time_limit"

static char *spell_end(const struct process *process)
{
    uint32_t signal = process->row.signal;

    if (process->aborted && process->row.state == PERFD__V1__PROCESS__STATE__EXITED)
        return text_format("called MPI_Abort and exited with code %u", process->row.exit_code);
    if (process->aborted)
        return text_copy("called MPI_Abort");
    if (process->row.state == PERFD__V1__PROCESS__STATE__EXITED)
        return text_format("exited with code %u", process->row.exit_code);
    if (process->row.state != PERFD__V1__PROCESS__STATE__KILLED)
        return text_copy("ended with an unknown status");
    if (signal == 0 || signal >= NSIG)
        return text_format("was killed by signal %u", signal);
    return text_format("was killed by signal %u (%s)", signal, strsignal((int)signal));
}

static char *spell_program(const struct process *process)
{
    char *program = process_program(process);
    char *short_name = words_shorten(program, PROGRAM_WIDTH);

    free(program);
    return short_name;
}

/* Of a process's threads, prefers one in a measured call, and then the one that ran last. */
static const struct position *find_position(const struct profile *profile,
                                            const struct process *process)
{
    const struct position *best = NULL;

    array_for_each(position, &profile->positions) {
        if (profile_process_of(profile, position->origin.thread) != process ||
            !(position->origin.path || position->stack))
            continue;

        int order = best ? COMPARE(position->origin.path != 0, best->origin.path != 0) : 1;
        if (order > 0 || (order == 0 && position->sampled_ns > best->sampled_ns))
            best = position;
    }
    return best;
}

static void note_last_sample(const struct profile *profile, const struct process *process,
                             const struct position *position, text_list *notes)
{
    const struct location *location = &profile->locations.items[position->location];
    char *place = paths_spell(profile, &profile->stacks, position->stack, PLACE_WIDTH);
    char *line = location->line ? text_format(" (%s:%u)", basename(location->file), location->line)
                                : text_copy("");

    notes_add(notes, "%s %s before its end, in %s%s.",
              position->origin.path ? "Its last sample was taken" : "It was last seen",
              words_time(subtract_capped(process->life.end_ns, position->sampled_ns)).text, place,
              line);
    free(line);
    free(place);
}

static void note_place(const struct profile *profile, const struct process *process,
                       text_list *notes)
{
    const struct position *position = find_position(profile, process);

    if (position && position->origin.path) {
        char *place = paths_spell(profile, &profile->paths, position->origin.path, PLACE_WIDTH);

        if (*position->peers && !strpbrk(position->peers, ",-") &&
            position->wait != PERFD__V1__POSITION__WAIT__COLLECTIVE)
            notes_add(notes, "It was last seen in %s, waiting for rank %s.", place,
                      position->peers);
        else
            notes_add(notes, "It was last seen in %s.", place);
        free(place);
    }
    if (position && position->stack)
        note_last_sample(profile, process, position, notes);
}

/* A launcher's own status is what the user saw, so it is told too. */
static void note_launcher(const struct profile *profile, const struct process *culprit,
                          text_list *notes)
{
    const struct process *root = culprit;

    while (root->parent != PROFILE_NONE)
        root = &profile->processes.items[root->parent];
    if (root == culprit || !process_failed(root) || !profile_is_launcher(profile, root))
        return;

    char *program = spell_program(root);
    char *end = spell_end(root);
    notes_add(notes, "The launcher, %s, %s at %s.", program, end,
              words_time(root->life.end_ns).text);
    free(end);
    free(program);
}

void notes_on_failure(const struct profile *profile, text_list *notes)
{
    const struct process *culprit = roles_find_culprit(profile);
    const char *limit = profile_fact(profile, LIMIT_FACT);

    if (limit)
        notes_add(notes, "Slurm ended the job at its time limit of %s.", limit);
    if (!culprit)
        return;

    const char *host = profile->hosts.items[profile->files.items[culprit->file].host];
    char *program = spell_program(culprit);
    char *end = spell_end(culprit);
    char *who = culprit->rank >= 0
                    ? text_format("rank %d (%s, pid %u on %s)", culprit->rank, program,
                                  culprit->row.pid, host)
                    : text_format("%s (pid %u on %s)", program, culprit->row.pid, host);

    notes_add(notes, "The job failed: %s %s at %s%s.", who, end,
              words_time(culprit->gave_up_ns).text,
              profile->ranks.count > 1 ? ", the first to fail" : "");
    note_place(profile, culprit, notes);
    note_launcher(profile, culprit, notes);
    free(who);
    free(end);
    free(program);
}

void notes_on_signal(const struct profile *profile, text_list *notes)
{
    const struct process *culprit = roles_find_culprit(profile);

    if (!culprit || culprit->aborted || culprit->row.state != PERFD__V1__PROCESS__STATE__KILLED ||
        profile_fact(profile, LIMIT_FACT))
        return;

    uint32_t signal = culprit->row.signal;
    if (signal == SIGTERM || signal == SIGINT || signal == SIGHUP)
        notes_add(
            notes,
            "Signal %u usually comes from outside: a time limit, or a user who ended the job.",
            signal);
    else if (signal == SIGKILL && culprit->row.max_rss_bytes > 0)
        notes_add(notes,
                  "Signal 9 often comes from a limit on memory or time; that process's peak memory "
                  "was %s.",
                  words_bytes(culprit->row.max_rss_bytes).text);
}
