/* Job keys, from the variables of Open MPI, Hydra, PALS, Slurm and torchrun. */
#include "cli/launch/launcher.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/random.h>
#include <unistd.h>

#include "cli/launch/hydra.h"
#include "shared/segment/clock.h"
#include "shared/util/hash.h"
#include "shared/util/procfs.h"
#include "shared/util/rank.h"
#include "shared/util/text.h"

#define ANCESTORS_MAX 32

/* An unset variable reads as empty. */
static const char *variable(const char *name)
{
    const char *value = getenv(name);

    return value ? value : "";
}

static bool are_equal(const char *name, const char *other_name)
{
    return *variable(name) && strcmp(variable(name), variable(other_name)) == 0;
}

/* Returns a variable that holds a plain number, or null. */
static const char *number(const char *name)
{
    const char *value = variable(name);
    size_t digits = strspn(value, "0123456789");

    return digits > 0 && digits <= 12 && !value[digits] ? value : NULL;
}

static char *key_from_hash(uint64_t hash)
{
    const char *allocation = number("SLURM_JOB_ID");

    return text_format("%s%s%010" PRIx64, allocation ? allocation : "", allocation ? "-" : "",
                       hash >> 24);
}

/* Frees the text. */
static char *key_from_text(char *text)
{
    char *key = key_from_hash(hash_bytes(text, strlen(text)));

    free(text);
    return key;
}

static char *pmix_key(void)
{
    const char *namespace = variable("PMIX_NAMESPACE");

    /* Under srun, the job and step make a name that people recognise. */
    if (!*namespace || (text_after(namespace, "slurm.pmix.") && number("SLURM_STEP_ID")))
        return NULL;
    /* Open MPI 4's namespace has only 16 bits that differ between launches. */
    return key_from_text(
        text_format("%s %s", namespace, variable("OMPI_MCA_orte_precondition_transports")));
}

/* All zeros if there is no such process. */
static struct task_status status_of(pid_t pid)
{
    struct task_status status = {0};

    procfs_read_status(pid, 0, &status);
    return status;
}

bool launcher_is_ancestor(pid_t pid)
{
    pid_t ancestor = getppid();

    for (int step = 0; step < ANCESTORS_MAX && ancestor > 1 && ancestor != pid; step++)
        ancestor = status_of(ancestor).parent;
    return ancestor == pid;
}

/* Hydra names the job in no variable, but all of its proxies report to one address. */
static char *hydra_key(void)
{
    if (!getenv("PMI_RANK") && !getenv("PMI_ID"))
        return NULL;

    pid_t pid = getppid();
    for (int step = 0; step < ANCESTORS_MAX && pid > 1; step++) {
        char *address = hydra_read_address(pid);

        if (address) {
            /* Ports are reused. With one node there is one proxy, and its start tells more. */
            uint64_t launch = are_equal("MPI_LOCALNRANKS", "PMI_SIZE") ? status_of(pid).start_ns
                                                                       : hydra_read_launch(pid);
            char *key = key_from_text(text_format("%s %" PRIu64, address, launch));

            free(address);
            return key;
        }
        pid = status_of(pid).parent;
    }
    return NULL;
}

static char *pals_key(void)
{
    return *variable("PALS_APID") ? key_from_text(text_copy(variable("PALS_APID"))) : NULL;
}

/* Under `srun --pty bash`, every command that is typed inherits the variables of one step. */
static bool is_in_interactive_step(void)
{
    if (!getenv("SLURM_PTY_PORT") || strtol(variable("SLURM_TASK_PID"), NULL, 10) == getpid())
        return false;

    int terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC);
    if (terminal >= 0)
        close(terminal);
    return terminal >= 0;
}

static char *slurm_key(void)
{
    const char *job = number("SLURM_JOB_ID");
    const char *step = number("SLURM_STEP_ID");
    const char *restarts = number("SLURM_RESTART_COUNT");
    const char *tasks = getenv("SLURM_STEP_NUM_TASKS") ? "SLURM_STEP_NUM_TASKS" : "SLURM_NTASKS";

    /* The largest step ids stand for batch scripts and the shells of salloc. */
    if (!job || !step || strtoull(step, NULL, 10) > INT32_MAX ||
        strcmp(variable(tasks), "1") == 0 || is_in_interactive_step())
        return NULL;
    /* A job that is requeued numbers its steps from 0 again. */
    return text_format("%s.%s%s%s", job, step, restarts ? "r" : "", restarts ? restarts : "");
}

static char *torchrun_key(void)
{
    if (!getenv("TORCHELASTIC_RUN_ID"))
        return NULL;

    /* The id and the port are often the defaults, but the folder for logs is new on each node. */
    const char *logs =
        are_equal("LOCAL_WORLD_SIZE", "WORLD_SIZE") ? variable("TORCHELASTIC_ERROR_FILE") : "";
    const char *attempt = strstr(logs, "/attempt_");
    /* Workers that torchrun restarts may get another port. */
    if (attempt)
        return key_from_hash(hash_bytes(logs, (size_t)(attempt - logs)));
    return key_from_text(text_format("%s %s %s", variable("TORCHELASTIC_RUN_ID"),
                                     variable("MASTER_ADDR"), variable("MASTER_PORT")));
}

char *launcher_job_key(void)
{
    static char *(*const finders[])(void) = {pmix_key, hydra_key, pals_key, slurm_key,
                                             torchrun_key};
    char *key = NULL;

    if (rank_from_environment(NULL, NULL).world_size == 1)
        return NULL;
    for (size_t i = 0; !key && i < LENGTH(finders); i++)
        key = finders[i]();
    return key;
}

char *launcher_new_key(void)
{
    uint64_t random;

    if (getrandom(&random, sizeof(random), GRND_NONBLOCK) != sizeof(random))
        random = hash_mix(hash_mix(0, (uint64_t)getpid()), clock_read_ns(CLOCK_REALTIME));
    return key_from_hash(random);
}

bool launcher_is_first_on_node(void)
{
    static const char *const local_ranks[] = {"LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_RANK",
                                              "MPI_LOCALRANKID", "PALS_LOCAL_RANKID",
                                              "SLURM_LOCALID"};

    for (size_t i = 0; i < LENGTH(local_ranks); i++) {
        if (number(local_ranks[i]))
            return strcmp(variable(local_ranks[i]), "0") == 0;
    }
    return true;
}
