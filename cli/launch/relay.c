/* Writes the relay, and puts it where the job's launcher takes it. */
#include "cli/launch/relay.h"

#include <string.h>
#include <unistd.h>

#include "cli/launch/command.h"
#include "cli/launch/fork_agent.h"
#include "cli/launch/job.h"
#include "cli/launch/launcher.h"
#include "shared/util/memory.h"

#define MARK_VARIABLE "PERFD_JOB_RELAY"
#define SHELL "/bin/bash"

/* Well under the kernel's limit for one argument or variable. */
#define SCRIPT_SIZE_MAX (64 * KIB)
#define SHOWN_COMMAND_MAX 160

/*
 * Launchers also look for a program in Open MPI's --path, and last in the working folder. With no
 * PATH, bash makes one up for itself that ends in that folder.
 */
static const char find_program[] =
    "if [[ $1 != */* ]]; then"
    " for perfd_in in ${OMPI_exec_path//:/ } ''; do"
    " [[ ! $perfd_in ]] && PATH=${PATH%:.} type -P -- \"$1\" >/dev/null && break;"
    " [[ -f ${perfd_in:-.}/$1 && -x ${perfd_in:-.}/$1 ]] &&"
    " set -- \"${perfd_in:-.}/$1\" \"${@:2}\" && break;"
    " done; fi; ";

/* On another node, perfd-run may be there and yet lack a library. */
static const char test_perfd[] = "read -r perfd_node </proc/sys/kernel/hostname;"
                                 " if [[ -x $perfd_run && $perfd_node == \"$perfd_host\" ]] ||"
                                 " \"$perfd_run\" --version </dev/null &>/dev/null; then export";

static const char hand_over[] =
    "; exec \"$perfd_run\" -- \"$@\"; fi;"
    " [[ ${OMPI_COMM_WORLD_LOCAL_RANK:-${MPI_LOCALRANKID:-${SLURM_LOCALID:-0}}} == 0 ]] &&"
    " echo \"perfd: cannot run $perfd_run on $perfd_node; install it there"
    " (the job runs, but is not recorded on that node)\" >&2; exec \"$@\"";

/* The programs of a bundle must be started through those in its bin folder. */
static char *find_perfd_run(void)
{
    static const char *const places[] = {"../bin/perfd-run", "perfd-run"};
    char *own = realpath("/proc/self/exe", NULL);
    char *found = NULL;

    for (size_t i = 0; own && !found && i < LENGTH(places); i++) {
        int length = (int)(basename(own) - own);
        char *path = text_format("%.*s%s", length, own, places[i]);

        found = realpath(path, NULL);
        free(path);
    }
    free(own);
    return found;
}

static void write_assignment(FILE *stream, const char *name, const char *value)
{
    char *quoted = text_quote(value ?: "");

    fprintf(stream, " %s=%s", name, quoted);
    free(quoted);
}

/* It holds all that it needs, since a launcher may be told to pass on no variable. */
static char *write_script(const char *perfd_run)
{
    char *script = NULL;
    size_t size;
    FILE *stream = memory_check(open_memstream(&script, &size));

    fputs(find_program, stream);
    write_assignment(stream, "perfd_run", perfd_run);
    write_assignment(stream, "perfd_host", getenv(JOB_HOST_VARIABLE));
    fprintf(stream, "; %s " MARK_VARIABLE "=%d", test_perfd, (int)getpid());
    for (const char *const *name = job_variables; *name; name++)
        write_assignment(stream, *name, getenv(*name));
    fputs(hand_over, stream);
    fclose(stream);
    return memory_check(script);
}

static void add_words(text_list *list, const char *const *words)
{
    for (; *words; words++)
        array_append(list, text_copy(*words));
}

/* Slurm names a job or step after its program, unless a later option or a variable names it. */
static void keep_slurm_name(const char *program, text_list *words)
{
    if (getenv("SLURM_JOB_ID") || !getenv("SLURM_JOB_NAME"))
        array_append(words, text_format("--job-name=%s", basename(program)));
}

static void copy_command(char *const *command, const struct launch_line *line,
                         const char *const *prefix, bool keeps_name, text_list *words)
{
    size_t next = 0;

    for (size_t i = 0; command[i]; i++) {
        if (next < line->programs.count && line->programs.items[next] == i) {
            add_words(words, prefix);
            next++;
        }
        array_append(words, text_copy(command[i]));
        if (keeps_name && i == line->launcher)
            keep_slurm_name(command[line->programs.items[0]], words);
    }
    array_append(words, NULL);
    words->count--;
}

static char *spell_other_form(char *const *command, const struct launch_line *line)
{
    text_list words = {0};

    copy_command(command, line, (const char *[]){"perfd-run", "--", NULL}, false, &words);

    char *form = command_quote(words.items);
    text_list_finish(&words);
    if (line->programs.count && strlen(form) <= SHOWN_COMMAND_MAX)
        return form;
    free(form);
    return text_format("%s ... perfd-run -- PROGRAM", line->kind >= LAUNCHER_OPEN_MPI
                                                          ? basename(command[line->launcher])
                                                          : "LAUNCHER");
}

bool relay_fits(char *const *command)
{
    struct launch_line line;

    launch_line_init(&line, command);

    bool fits = line.programs.count > 0;
    launch_line_finish(&line);
    return fits;
}

void relay_init(struct relay *relay, char *const *command)
{
    struct launch_line line;

    launch_line_init(&line, command);

    char *perfd_run = line.kind && access(SHELL, X_OK) == 0 ? find_perfd_run() : NULL;
    char *script = perfd_run ? write_script(perfd_run) : NULL;
    const char *options = getenv(JOB_OPTIONS_VARIABLE);
    bool is_usable = script && options && *options && strlen(script) <= SCRIPT_SIZE_MAX;
    const char *prefix[] = {is_usable ? SHELL : NULL, "--norc", "-pc", script, "perfd-relay", NULL};

    *relay = (struct relay){.is_in_command = is_usable && line.programs.count};
    copy_command(command, &line, prefix, relay->is_in_command && line.kind == LAUNCHER_SRUN,
                 &relay->command);
    if (is_usable && line.kind <= LAUNCHER_OPEN_MPI)
        fork_agent_export(script, &line, &relay->command);

    char *form = spell_other_form(command, &line);
    relay->remedy = text_format("Each node needs perfd, and a shared folder or --send-to. This "
                                "form reaches every rank: %s",
                                form);
    free(form);
    free(script);
    free(perfd_run);
    launch_line_finish(&line);
}

void relay_finish(struct relay *relay)
{
    text_list_finish(&relay->command);
    free(relay->remedy);
}

enum relay_arrival relay_take_arrival(void)
{
    const char *mark = getenv(MARK_VARIABLE);

    if (!mark)
        return RELAY_NONE;

    bool is_below = job_began_here() && launcher_is_ancestor((pid_t)strtol(mark, NULL, 10));
    unsetenv(MARK_VARIABLE);
    return is_below ? RELAY_BELOW : RELAY_OUTSIDE;
}
