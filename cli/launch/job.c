/* Which job this perfd-run belongs to, and so which daemon and folder it uses. */
#include "cli/launch/job.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "cli/launch/command.h"
#include "cli/launch/launcher.h"
#include "cli/options/forward.h"
#include "cli/options/pattern.h"
#include "shared/store/frame.h"
#include "shared/util/hash.h"

#define KEY_VARIABLE "PERFD_JOB_KEY"
#define FOLDER_VARIABLE "PERFD_JOB_FOLDER"
#define SOCKET_VARIABLE "PERFD_JOB_SOCKET"
#define COMMAND_VARIABLE "PERFD_JOB_COMMAND"

/* A longer variable could keep the job from starting. */
#define OPTIONS_SIZE_MAX (64 * KIB)
#define COMMAND_SIZE_MAX (4 * KIB)

const char *const job_variables[] = {
    KEY_VARIABLE,
    FOLDER_VARIABLE,
    SOCKET_VARIABLE,
    JOB_HOST_VARIABLE,
    JOB_OPTIONS_VARIABLE,
    COMMAND_VARIABLE,
    NULL,
};

/* Leaves out empty parts and ".", so that ranks which spell one folder differently still meet. */
static int make_absolute(const char *path, char **absolute, struct error *error)
{
    char current[PATH_MAX] = "";

    if (path[0] != '/' && !getcwd(current, sizeof(current)))
        return error_set(error, errno,
                         "cannot record into the current folder: %s; give -o an absolute path",
                         strerror(errno));

    char *joined = text_format("%s/%s", current, path);
    char *end = joined;
    for (const char *letter = joined; *letter; letter++) {
        if (text_after(letter, "/./") || strcmp(letter, "/.") == 0)
            letter++;
        else if (!text_after(letter, "//") && strcmp(letter, "/") != 0)
            *end++ = *letter;
    }
    end[end == joined] = '\0';
    *absolute = joined;
    return 0;
}

static int find_folder(const struct options *options, const char *key, char **folder,
                       struct error *error)
{
    char *name;

    if (!options->output) {
        char *program = command_program(options->operands);

        name = text_format("%s-%s" STORE_FOLDER_SUFFIX, program, key);
        free(program);
    } else if (pattern_expand(options->output, key, &name, error) < 0) {
        return -EINVAL;
    }

    int result = make_absolute(name, folder, error);
    free(name);
    return result;
}

static bool asks_for_another_folder(const struct options *options, const char *key,
                                    const char *folder)
{
    struct error ignored;
    char *own = NULL;

    if (!options->output_is_flag)
        return false;
    find_folder(options, key, &own, &ignored);

    bool differs = !own || strcmp(own, folder) != 0;
    free(own);
    return differs;
}

bool job_began_here(void)
{
    const char *host = getenv(JOB_HOST_VARIABLE);
    struct utsname system;

    return host && uname(&system) == 0 && strcmp(system.nodename, host) == 0;
}

static bool inherit(struct job *job, const struct options *options)
{
    const char *key = getenv(KEY_VARIABLE);
    const char *folder = getenv(FOLDER_VARIABLE);
    const char *socket = getenv(SOCKET_VARIABLE);
    char prefix[32];

    /* A daemon serves one user, so after su or sudo the outer job is out of reach. */
    snprintf(prefix, sizeof(prefix), "perfd/%u/", geteuid());
    if (!key || !folder || !socket || !getenv(JOB_HOST_VARIABLE) || folder[0] != '/' ||
        !text_after(socket, prefix) || asks_for_another_folder(options, key, folder))
        return false;

    job->role = JOB_NESTED;
    job->key = text_copy(key);
    job->folder = text_copy(folder);
    snprintf(job->socket, sizeof(job->socket), "%s", socket);
    job->outer_is_here = job_began_here();
    return true;
}

bool job_has_options_from_afar(const struct options *options)
{
    const char *packed = getenv(JOB_OPTIONS_VARIABLE);
    struct job job = {0};
    bool has = packed && *packed && inherit(&job, options) && !job.outer_is_here;

    job_finish(&job);
    return has;
}

/* A user may have another number on another node. */
static void adopt_socket(void)
{
    const char *user = text_after(getenv(SOCKET_VARIABLE) ?: "", "perfd/");
    char *socket = text_format("perfd/%u%s", geteuid(), strchrnul(user ?: "", '/'));

    setenv(SOCKET_VARIABLE, socket, 1);
    free(socket);
}

int job_adopt_options(struct options *options, struct error *error)
{
    if (!job_began_here())
        adopt_socket();
    /* The outer perfd-run's node has its daemon already. */
    return forward_unpack(options, getenv(JOB_OPTIONS_VARIABLE) ?: "", !job_began_here(), error);
}

void job_adopt_command(const struct job *job, text_list *facts)
{
    const char *command = getenv(COMMAND_VARIABLE);

    array_for_each(fact, facts) {
        if (job->role == JOB_NESTED && command && text_after(*fact, "command=")) {
            free(*fact);
            *fact = text_format("command=%s", command);
        }
    }
}

int job_init(struct job *job, const struct options *options, struct error *error)
{
    *job = (struct job){.role = JOB_RANK, .keeps_copy = options->daemon.net.keeps_copy};
    if (inherit(job, options))
        return 0;

    job->key = launcher_job_key();
    if (!job->key) {
        job->role = JOB_WHOLE;
        job->key = launcher_new_key();
    }

    int result = find_folder(options, job->key, &job->folder, error);
    if (result < 0)
        return result;

    /* Ranks that run different programs share a daemon. Those given different folders do not. */
    uint64_t hash = options->output ? hash_bytes(job->folder, strlen(job->folder)) : 0;
    snprintf(job->socket, sizeof(job->socket), "perfd/%u/%s/%" PRIx64, geteuid(), job->key, hash);
    return 0;
}

void job_finish(struct job *job)
{
    free(job->key);
    free(job->folder);
}

void job_export(const struct job *job, const struct options *options)
{
    struct utsname system = {0};

    uname(&system);
    setenv(KEY_VARIABLE, job->key, 1);
    setenv(FOLDER_VARIABLE, job->folder, 1);
    setenv(SOCKET_VARIABLE, job->socket, 1);
    setenv(JOB_HOST_VARIABLE, system.nodename, 1);
    if (job->role == JOB_NESTED && getenv(JOB_OPTIONS_VARIABLE))
        return;

    char *command = command_quote(options->operands);
    if (strlen(command) >= COMMAND_SIZE_MAX)
        memcpy(command + COMMAND_SIZE_MAX - sizeof("..."), "...", sizeof("..."));
    setenv(COMMAND_VARIABLE, command, 1);
    setenv(JOB_OPTIONS_VARIABLE, strlen(options->packed) < OPTIONS_SIZE_MAX ? options->packed : "",
           1);
    free(command);
}

void job_warn(const struct job *job, const char *cause, const char *consequence)
{
    if (job->role == JOB_WHOLE || launcher_is_first_on_node())
        log_line("%s (%s)", cause, consequence);
}

const char *job_folder_name(const struct job *job)
{
    char current[PATH_MAX];
    const char *rest = getcwd(current, sizeof(current)) ? text_after(job->folder, current) : NULL;

    return rest && rest[0] == '/' && rest[1] != '-' ? rest + 1 : job->folder;
}
