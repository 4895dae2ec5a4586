/* Starts the job, and stands in for it towards whoever signals or waits for perfd-run. */
#include "cli/launch/child.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/launch/command.h"

#define EXIT_SIGNAL_BASE 128

/* What perfd-run changes for itself. It installs no handler, so all else passes through exec. */
struct signal_state {
    sigset_t mask;
    struct sigaction on_child;
};

static void take_signals(struct signal_state *saved)
{
    sigset_t all;

    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &saved->mask);
    /* While SIGCHLD is ignored, a child leaves no status. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &saved->on_child);
}

static void restore_signals(const struct signal_state *saved)
{
    sigaction(SIGCHLD, &saved->on_child, NULL);
    sigprocmask(SIG_SETMASK, &saved->mask, NULL);
}

static void send_number(int channel, int number)
{
    send(channel, &number, sizeof(number), MSG_NOSIGNAL);
}

/* Returns 0 if none comes. */
static int receive_number(int channel, int flags)
{
    int number = 0;

    TEMP_FAILURE_RETRY(recv(channel, &number, sizeof(number), flags));
    return number;
}

static _Noreturn void become_job(char **command, const struct client *client, int channel,
                                 const struct signal_state *saved)
{
    /* If perfd-run is dead already, the release below never comes. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    /* Yama otherwise lets only ancestors trace a process. Without Yama this fails, harmlessly. */
    prctl(PR_SET_PTRACER, (unsigned long)client->daemon_pid);
    client_send_join(client);
    send_number(channel, 1);
    if (receive_number(channel, 0)) {
        restore_signals(saved);
        execvp(command[0], command);
        send_number(channel, errno);
    }
    _exit(EXIT_CANNOT_RUN);
}

int child_start(struct child *child, char **command, const char *operand,
                const struct client *client, struct error *error)
{
    struct signal_state saved;
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return error_set(error, errno, "cannot make a socket: %s", strerror(errno));

    take_signals(&saved);
    *child = (struct child){.pid = fork(), .channel = ends[0]};
    if (child->pid == 0) {
        close(ends[0]);
        become_job(command, client, ends[1], &saved);
    }

    int code = errno;
    close(ends[1]);
    if (child->pid < 0) {
        close(ends[0]);
        restore_signals(&saved);
        return error_set(error, code, "cannot fork: %s", strerror(code));
    }
    witness_start(&child->witness, child->pid, operand);
    receive_number(child->channel, 0);
    return 0;
}

void child_release(struct child *child, bool run)
{
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);

    send_number(child->channel, run);
    /* The other end of a pipe must notice when the job closes its input or output. */
    if (nothing >= 0) {
        dup2(nothing, STDIN_FILENO);
        dup2(nothing, STDOUT_FILENO);
        close(nothing);
    }
}

/* Takes a signal's default action, and returns if this process survives it. */
static void suffer(int number)
{
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, number);
    signal(number, SIG_DFL);
    raise(number);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
    sigprocmask(SIG_BLOCK, &set, NULL);
}

/* Whether the job would have had this signal without perfd, and has not had it. */
static bool is_owed(struct child *child, const siginfo_t *signal)
{
    bool about_a_child = signal->si_signo == SIGCHLD && signal->si_code > 0;
    bool from_perfd = signal->si_code <= 0 &&
                      (signal->si_pid == getpid() || signal->si_pid == child->witness.pid);

    if (about_a_child || from_perfd)
        return false;
    if (!witness_saw(&child->witness, signal))
        return true;
    /* A job that has made a group of its own would, in perfd-run's place, be leading this one. */
    return getpgrp() == getpid() && getpgid(child->pid) != getpid();
}

static void pass_on(const struct child *child, const siginfo_t *signal)
{
    if (signal->si_code == SI_QUEUE)
        sigqueue(child->pid, signal->si_signo, signal->si_value);
    else
        kill(child->pid, signal->si_signo);
}

/* A shell learns of Ctrl-Z by seeing its own child stop. */
static void follow_stop(struct child *child)
{
    siginfo_t change = {0};
    sigset_t pending;

    /* Stopping now would discard a SIGCONT that is still to be passed on. */
    if (sigpending(&pending) < 0 || sigismember(&pending, SIGCONT))
        return;
    if (waitid(P_PID, (id_t)child->pid, &change, WSTOPPED | WNOHANG) == 0 && change.si_pid &&
        witness_watch_stop(&child->witness))
        suffer(change.si_status);
}

static bool has_ended(const struct child *child, struct control_request *end)
{
    siginfo_t change = {0};
    struct rusage usage = {0};

    /* Only the system call itself gives the usage of a child that it does not reap. */
    syscall(SYS_waitid, P_PID, child->pid, &change, WEXITED | WNOHANG | WNOWAIT, &usage);
    if (!change.si_pid)
        return false;
    end->wait_status = change.si_code == CLD_EXITED ? W_EXITCODE(change.si_status, 0)
                                                    : W_EXITCODE(0, change.si_status);
    end->max_rss_bytes = (uint64_t)usage.ru_maxrss * KIB;
    return true;
}

int child_wait(struct child *child, struct client *client, struct control_request *end)
{
    sigset_t all;

    sigfillset(&all);
    client_listen(client, true);
    client_show_notices(client);
    while (!has_ended(child, end)) {
        siginfo_t signal;

        /* Signals that are waiting come before a stop, so that none is held up by it. */
        if (sigtimedwait(&all, &signal, &(struct timespec){0}) < 0) {
            follow_stop(child);
            if (sigwaitinfo(&all, &signal) < 0)
                continue;
        }
        if (signal.si_signo == SIGIO && signal.si_code >= POLL_IN && signal.si_code <= POLL_HUP &&
            signal.si_fd == client->socket)
            client_show_notices(client);
        else if (is_owed(child, &signal))
            pass_on(child, &signal);
    }
    client_listen(client, false);
    witness_stop(&child->witness);
    return receive_number(child->channel, MSG_DONTWAIT);
}

void child_reap(struct child *child)
{
    TEMP_FAILURE_RETRY(waitpid(child->pid, NULL, 0));
    close(child->channel);
}

int child_imitate(int wait_status)
{
    if (WIFEXITED(wait_status))
        return WEXITSTATUS(wait_status);
    /* A core of perfd-run's would overwrite the job's. */
    prctl(PR_SET_DUMPABLE, 0);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    suffer(WTERMSIG(wait_status));
    return EXIT_SIGNAL_BASE + WTERMSIG(wait_status);
}
