/* Asks CUPTI in a child, since this process goes on to fork the daemon and the job. */
#include "cli/launch/gpu_counters.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "daemon/sources/gpu_counters/catalog.h"
#include "shared/util/file.h"

#define ANSWER_TIMEOUT_MS 30000

static _Noreturn void answer(const struct gpu_counter_options *options, int fd)
{
    struct error error = {0};

    file_close_others(fd);
    if (gpu_catalog_check(options, &error) < 0)
        file_write(fd, &error, sizeof(error));
    _exit(EXIT_SUCCESS);
}

int gpu_counters_check(const struct gpu_counter_options *options, struct error *error)
{
    bool is_refused = false;
    int ends[2];

    if (!options->count || pipe2(ends, O_CLOEXEC) < 0)
        return 0;

    pid_t child = fork();
    if (child == 0)
        answer(options, ends[1]);
    close(ends[1]);
    if (child > 0) {
        if (poll(&(struct pollfd){.fd = ends[0], .events = POLLIN}, 1, ANSWER_TIMEOUT_MS) > 0)
            is_refused = read(ends[0], error, sizeof(*error)) == sizeof(*error);
        else
            kill(child, SIGKILL);
        waitpid(child, NULL, 0);
    }
    close(ends[0]);
    return is_refused ? -EINVAL : 0;
}
