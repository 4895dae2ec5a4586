/*
 * Attaches in a grandchild, the recorder. The child between them, the keeper, has a session of its
 * own, so it is still there to end the recorder and remove the folder when top has been killed.
 */
#include "cli/top/tap.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "shared/util/file.h"

struct outcome {
    int result;
    struct error error;
};

static void remove_temporary(const struct tap *tap)
{
    if (tap->temporary)
        file_remove_tree(tap->temporary);
}

/* Nobody will read its timeline. */
static int use_temporary(struct tap *tap, struct options *options, struct error *error)
{
    tap->temporary = session_make_temporary("perfd-top", error);
    if (!tap->temporary)
        return -EIO;
    free(options->output);
    options->output = text_format("%s/top.perfd", tap->temporary);
    options->output_is_flag = true;
    options->daemon.timeline = false;
    options->daemon.net.keeps_copy = true;
    /* What is not kept is not sent either. */
    free(options->daemon.net.url);
    options->daemon.net.url = NULL;
    return 0;
}

static _Noreturn void record(struct tap *tap, pid_t keeper, int pipe_end)
{
    struct outcome outcome = {0};

    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (getppid() != keeper)
        _exit(EXIT_FAILURE);
    outcome.result = session_record(&tap->session, &outcome.error);
    _exit(file_write(pipe_end, &outcome, sizeof(outcome)) < 0);
}

static _Noreturn void keep(struct tap *tap, int lifeline, int pipe_end)
{
    static const int endings[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    pid_t keeper = getpid();
    char byte;

    setsid();
    dup2(nothing, STDIN_FILENO);
    dup2(nothing, STDOUT_FILENO);
    dup2(tap->messages, STDERR_FILENO);
    for (size_t i = 0; i < LENGTH(endings); i++)
        signal(endings[i], SIG_DFL);
    signal(SIGCHLD, SIG_DFL);

    pid_t recorder = fork();
    if (recorder == 0)
        record(tap, keeper, pipe_end);
    close(pipe_end);
    for (size_t i = 0; i < LENGTH(endings); i++)
        signal(endings[i], SIG_IGN);
    while (read(lifeline, &byte, 1) < 0 && errno == EINTR)
        continue;
    if (recorder > 0) {
        kill(recorder, SIGTERM);
        kill(recorder, SIGCONT);
        waitpid(recorder, NULL, 0);
    }
    remove_temporary(tap);
    _exit(EXIT_SUCCESS);
}

static int start_keeper(struct tap *tap, struct error *error)
{
    int lifeline[2] = {-1, -1};
    int outcome[2] = {-1, -1};

    tap->messages = memfd_create("perfd-top", MFD_CLOEXEC);
    if (tap->messages >= 0 && pipe2(lifeline, O_CLOEXEC) == 0 &&
        pipe2(outcome, O_CLOEXEC | O_NONBLOCK) == 0)
        tap->keeper = fork();
    if (tap->keeper == 0) {
        close(lifeline[1]);
        keep(tap, lifeline[0], outcome[1]);
    }

    int code = errno;
    close(lifeline[0]);
    close(outcome[1]);
    tap->lifeline = lifeline[1];
    tap->outcome = outcome[0];
    if (tap->keeper < 0)
        return error_set(error, code, "cannot start recording: %s", strerror(code));
    return 0;
}

int tap_start(struct tap *tap, struct options *options, struct error *error)
{
    *tap = (struct tap){.keeper = -1, .lifeline = -1, .outcome = -1, .messages = -1};

    int result = options->output_is_flag ? 0 : use_temporary(tap, options, error);
    if (result == 0)
        result = session_init(&tap->session, options, error);
    return result < 0 ? result : start_keeper(tap, error);
}

int tap_check(struct tap *tap, struct error *error)
{
    struct outcome outcome = {0};

    if (tap->outcome < 0)
        return 1;

    ssize_t size = read(tap->outcome, &outcome, sizeof(outcome));
    if (size < 0)
        return 0;
    close(tap->outcome);
    tap->outcome = -1;
    if (size != sizeof(outcome))
        return error_set(error, EIO,
                         "the process that recorded the job was killed; start top again");
    *error = outcome.error;
    return outcome.result < 0 ? outcome.result : 1;
}

void tap_stop(struct tap *tap)
{
    char block[BUFSIZ];
    ssize_t size;

    close(tap->lifeline);
    if (tap->keeper > 0)
        TEMP_FAILURE_RETRY(waitpid(tap->keeper, NULL, 0));
    remove_temporary(tap);
    for (off_t offset = 0; (size = pread(tap->messages, block, sizeof(block), offset)) > 0;
         offset += size)
        file_write(STDERR_FILENO, block, (size_t)size);
    close(tap->messages);
    close(tap->outcome);
    session_finish(&tap->session);
    free(tap->temporary);
}
