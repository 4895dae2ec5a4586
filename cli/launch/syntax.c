/* A wrong guess here would break the job, so an option that is not listed ends the search. */
#include "cli/launch/syntax.h"

#include <string.h>

#include "cli/launch/command.h"
#include "shared/util/text.h"

#define UNKNOWN (-1)

/* In these lists each name stands between two blanks. */
static const char passers[] = " env nice nohup numactl stdbuf taskset time timeout ";
static const char shells[] = " sh bash dash zsh ksh csh tcsh ";
static const char open_mpi_launchers[] = " orterun prte prterun mpirun ";

static const char hydra_switches[] =
    " debug disable-auto-cleanup disable-hostname-propagation disable-x enable-auto-cleanup"
    " enable-hostname-propagation enable-x envall envnone genvall genvnone l pmi-port prepend-rank"
    " print-all-exitcodes profile report-bindings skip-launch-node v verbose ";
static const char hydra_with_value[] =
    " bind-to binding bootstrap bootstrap-exec demux envlist errfile errfile-pattern f g genvlist"
    " gpus-per-proc host hostfile hostlist hosts iface launcher launcher-exec localhost machine"
    " machinefile machinelist machines map-by membind n nameserver np order-nodes outfile"
    " outfile-pattern ppn prepend-pattern rmk topolib usize wdir ";

/* Those whose value is optional take it only after an equals sign. */
static const char srun_switches[] =
    " compress contiguous disable-status exact exclusive hold immediate kill-on-bad-exit label nice"
    " no-allocate no-kill overcommit overlap oversubscribe preserve-env propagate pty quiet"
    " quit-on-interrupt reboot resv-ports spread-job unbuffered use-min-nodes verbose x11 ";
static const char srun_with_value[] =
    " accel-bind account acctg-freq begin chdir clusters comment constraint core-spec"
    " cores-per-socket cpu-bind cpu-freq cpus-per-gpu cpus-per-task deadline dependency"
    " distribution epilog error exclude export extra-node-info gpu-bind gpu-freq gpus"
    " gpus-per-node gpus-per-socket gpus-per-task gres gres-flags het-group hint input job-name"
    " jobid licenses mail-type mail-user mem mem-bind mem-per-cpu mem-per-gpu mincpus mpi network"
    " nodefile nodelist nodes ntasks ntasks-per-core ntasks-per-gpu ntasks-per-node"
    " ntasks-per-socket open-mode output partition prefer priority profile prolog qos relative"
    " reservation signal sockets-per-node switches task-epilog task-prolog threads"
    " threads-per-core time time-min tmp wait wckey ";
static const char srun_switch_letters[] = "EHlOQsuvXZ";
static const char srun_letters_with_optional_value[] = "IkK";
static const char srun_letters_with_value[] = "AbBcCdDeFGiJLmMnNopqrStTwWx";

/* The name ends at an equals sign, if it has one. */
static bool is_in(const char *list, const char *name)
{
    char *entry = text_format(" %.*s ", (int)strcspn(name, "="), name);
    bool found = strstr(list, entry) != NULL;

    free(entry);
    return found;
}

/* Like the next, returns how many words after the option belong to it. */
static int count_hydra_values(char *const *word)
{
    const char *name = *word + strspn(*word, "-");
    const char *equals = strchr(name, '=');

    if (is_in(" env genv ", name) && !equals)
        return word[1] && strchr(word[1], '=') ? 1 : 2;
    if (is_in(hydra_with_value, name))
        return !equals;
    return is_in(hydra_switches, name) && !equals ? 0 : UNKNOWN;
}

static int count_srun_values(char *const *word)
{
    const char *name = text_after(*word, "--");

    /* These copy the first word's file to the nodes, or look for it in another root. */
    if (getenv("SLURM_BCAST") || getenv("SLURM_CONTAINER") || text_after(*word, "--bc") ||
        text_after(*word, "--container"))
        return UNKNOWN;
    if (name && (strchr(name, '=') || is_in(srun_switches, name)))
        return 0;
    if (name)
        return is_in(srun_with_value, name) ? 1 : UNKNOWN;

    const char *letter = *word + 1 + strspn(*word + 1, srun_switch_letters);
    if (!*letter || strchr(srun_letters_with_optional_value, *letter))
        return 0;
    return strchr(srun_letters_with_value, *letter) ? !letter[1] : UNKNOWN;
}

/* Lone colons part the programs of one launch, each of which has options of its own. */
static bool find_programs(struct launch_line *line, char *const *command)
{
    bool is_srun = line->kind == LAUNCHER_SRUN;
    bool takes_options = true;
    bool has_program = false;
    int values = 0;

    for (size_t i = line->launcher + 1; command[i] && values != UNKNOWN; i++) {
        if (values > 0) {
            values--;
        } else if (strcmp(command[i], ":") == 0) {
            takes_options = true;
            has_program = false;
        } else if (takes_options && is_srun && strcmp(command[i], "--") == 0) {
            takes_options = false;
        } else if (takes_options && command[i][0] == '-') {
            values = is_srun ? count_srun_values(command + i) : count_hydra_values(command + i);
        } else if (!has_program) {
            array_append(&line->programs, i);
            takes_options = false;
            has_program = true;
        }
    }
    return values == 0;
}

static bool is_shell_script(const char *file)
{
    text_list words = {0};
    bool found = false;

    command_read_interpreter(file, &words);
    array_for_each(word, &words)
        found |= is_in(shells, basename(*word));
    text_list_finish(&words);
    return found;
}

static enum launcher_kind find_kind(const char *file)
{
    const char *name = basename(file);

    if (strcmp(name, "mpiexec.hydra") == 0)
        return LAUNCHER_HYDRA;
    if (strcmp(name, "srun") == 0)
        return LAUNCHER_SRUN;
    if (is_in(shells, name) || is_shell_script(file))
        return LAUNCHER_SHELL;
    return is_in(open_mpi_launchers, name) ? LAUNCHER_OPEN_MPI : LAUNCHER_NONE;
}

void launch_line_init(struct launch_line *line, char *const *command)
{
    *line = (struct launch_line){0};
    for (size_t i = 0; command[i] && !line->file; i++) {
        if (!is_in(passers, basename(command[i]))) {
            line->file = command_resolve(command[i]);
            line->launcher = i;
        }
    }
    line->kind = line->file ? find_kind(line->file) : LAUNCHER_NONE;
    if (line->kind >= LAUNCHER_HYDRA && !find_programs(line, command))
        array_finish(&line->programs);
}

void launch_line_finish(struct launch_line *line)
{
    free(line->file);
    array_finish(&line->programs);
}
