/*
 * Each injection is the work of a helper process that takes no signal and has a session of its own.
 * So the thread that it borrows is put back even if perfd is killed, or stops waiting.
 */
#include "daemon/attach/inject.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "daemon/attach/load.h"
#include "shared/segment/clock.h"
#include "shared/util/file.h"
#include "shared/util/number.h"
#include "shared/util/title.h"

#define HELPERS_MAX 16
#define PATIENCE_S 20

struct answer {
    int result;
    struct error reason;
};

struct helper {
    pid_t target;
    pid_t pid;
    int fd; /* For its answer; or a negative errno. */
};

__attribute__((noreturn)) static void run_helper(pid_t target, const char *library, int fd)
{
    struct answer answer = {0};
    char *path = strdupa(library);
    sigset_t all;

    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    setsid();
    file_close_others(fd);
    title_set("perfd-inject", NULL);
    answer.result = load_library(target, path, &answer.reason);
    _exit(file_write(fd, &answer, sizeof(answer)) < 0);
}

static struct helper start_helper(pid_t target, const char *library)
{
    int fds[2];

    if (pipe2(fds, O_CLOEXEC) < 0)
        return (struct helper){target, .fd = -errno};

    pid_t pid = fork();
    if (pid == 0)
        run_helper(target, library, fds[1]);

    struct helper helper = {target, pid, pid < 0 ? -errno : fds[0]};
    if (pid < 0)
        close(fds[0]);
    close(fds[1]);
    return helper;
}

static int await_helper(const struct helper *helper, uint64_t end_ns, struct error *reason)
{
    struct pollfd wanted = {helper->fd, POLLIN, 0};
    struct answer answer;
    int ready;

    if (helper->fd < 0)
        return error_set(reason, EAGAIN, "perfd cannot start a helper: %s", strerror(-helper->fd));
    do
        ready = poll(&wanted, 1, (int)(subtract_capped(end_ns, clock_now_ns()) / NS_PER_MS));
    while (ready < 0 && errno == EINTR);

    if (ready <= 0)
        answer.result = error_set(&answer.reason, ETIMEDOUT,
                                  "its dlopen has not returned in %d s; the process perfd-inject "
                                  "waits for that, and must not be killed",
                                  PATIENCE_S);
    else if (read(helper->fd, &answer, sizeof(answer)) != sizeof(answer))
        answer.result = error_set(&answer.reason, ECHILD, "perfd's helper was killed");
    close(helper->fd);
    waitpid(helper->pid, NULL, ready > 0 ? 0 : WNOHANG);
    *reason = answer.reason;
    return answer.result;
}

static void take_answer(const struct helper *helper, uint64_t end_ns,
                        struct injection_outcome *outcome)
{
    struct task_status status = {.name = "?"};
    struct error reason;

    int result = await_helper(helper, end_ns, &reason);
    outcome->equipped += result == 0;
    if (result == 0 || result == -ENODATA || result == -ESRCH || outcome->refused++)
        return;
    procfs_read_status(helper->target, 0, &status);
    error_set(&outcome->first_refusal, -result, "cannot inject into process %d (%s): %s",
              helper->target, status.name, reason.text);
}

void inject_all(const number_list *pids, const char *library, struct injection_outcome *outcome)
{
    *outcome = (struct injection_outcome){0};
    for (size_t first = 0; first < pids->count; first += HELPERS_MAX) {
        size_t count = MIN(pids->count - first, (size_t)HELPERS_MAX);
        uint64_t end_ns = clock_now_ns() + PATIENCE_S * NS_PER_S;
        struct helper helpers[HELPERS_MAX];

        for (size_t i = 0; i < count; i++)
            helpers[i] = start_helper(pids->items[first + i], library);
        for (size_t i = 0; i < count; i++)
            take_answer(&helpers[i], end_ns, outcome);
    }
}
