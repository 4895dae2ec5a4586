/* Asks squeue. */
#include "cli/launch/slurm.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "shared/util/text.h"

#define ANSWER_TIMEOUT_MS 2000

/* It inherits the blocked signals, so a second SIGTERM for the job does not end it. */
static _Noreturn void become_squeue(const char *job, int output)
{
    dup2(output, STDOUT_FILENO);
    dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDERR_FILENO);
    unsetenv("LD_PRELOAD");
    execlp("squeue", "squeue", "--noheader", "--states=all", "--format=%r %l", "--jobs", job, NULL);
    _exit(EXIT_FAILURE);
}

void slurm_find_exhausted_limit(char *limit, size_t size)
{
    const char *job = getenv("SLURM_JOB_ID");
    char answer[64] = "";
    int ends[2];

    if (!job || pipe2(ends, O_CLOEXEC) < 0)
        return;

    pid_t pid = fork();
    if (pid == 0)
        become_squeue(job, ends[1]);
    close(ends[1]);
    if (poll(&(struct pollfd){.fd = ends[0], .events = POLLIN}, 1, ANSWER_TIMEOUT_MS) > 0 &&
        read(ends[0], answer, sizeof(answer) - 1) > 0) {
        const char *value = text_after(answer, "TimeLimit ");

        if (value)
            snprintf(limit, size, "%.*s", (int)strcspn(value, "\n"), value);
    }
    close(ends[0]);
    if (pid > 0) {
        kill(pid, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
    }
}
