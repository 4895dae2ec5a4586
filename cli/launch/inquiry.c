/* Forks, and reads the child's answer from a pipe. */
#include "cli/launch/inquiry.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static _Noreturn void become_child(const struct inquiry *inquiry, int pipe_end)
{
    /* If this process was started with a standard stream closed, the pipe may have its number. */
    int output = fcntl(pipe_end, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    int nothing = fcntl(open("/dev/null", O_RDWR | O_CLOEXEC), F_DUPFD_CLOEXEC, STDERR_FILENO + 1);

    dup2(nothing, STDIN_FILENO);
    dup2(output, STDOUT_FILENO);
    dup2(nothing, STDERR_FILENO);
    inquiry->answer(inquiry->question);
    _exit(EXIT_SUCCESS);
}

size_t inquiry_run(const struct inquiry *inquiry, void *answer, size_t size)
{
    ssize_t length = 0;
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) < 0)
        return 0;

    pid_t child = fork();
    if (child == 0)
        become_child(inquiry, ends[1]);
    close(ends[1]);
    if (child > 0) {
        if (poll(&(struct pollfd){.fd = ends[0], .events = POLLIN}, 1, inquiry->timeout_ms) > 0)
            length = read(ends[0], answer, size);
        /* Whether it has answered or not, nothing more is wanted of it. */
        if (waitpid(child, NULL, WNOHANG) == 0) {
            kill(child, SIGKILL);
            TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
        }
    }
    close(ends[0]);
    return length > 0 ? (size_t)length : 0;
}
