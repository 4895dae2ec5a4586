/* The witness, and the questions that perfd-run puts to it. */
#include "cli/launch/witness.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "shared/util/file.h"
#include "shared/util/kernel.h"
#include "shared/util/macros.h"
#include "shared/util/title.h"

/* Slurm and systemd signal a job's processes one by one, so the witness's turn may come later. */
#define GRACE_MS 20
#define WATCH_INTERVAL_MS 100
#define ANSWER_TIMEOUT_MS 10000

struct question {
    int number; /* A signal, or 0 to watch a stop. */
    pid_t sender;
};

static bool take_signal(int number, int timeout_ms, siginfo_t *signal)
{
    struct timespec timeout = {.tv_nsec = timeout_ms * (long)NS_PER_MS};
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, number);
    return TEMP_FAILURE_RETRY(sigtimedwait(&set, signal, &timeout)) == number;
}

static bool is_stopped(pid_t pid)
{
    char state = kernel_process_state(pid);

    return state == 'T' || state == 't';
}

static bool find_answer(const struct question *question)
{
    siginfo_t signal;

    if (question->number == 0) {
        /* Stopping makes perfd-run forget a pending SIGCONT, so it would never ask about it. */
        take_signal(SIGCONT, 0, &signal);
        return true;
    }
    while (take_signal(question->number, GRACE_MS, &signal)) {
        if (signal.si_pid == question->sender)
            return true;
    }
    return false;
}

static _Noreturn void serve(int channel, pid_t parent, pid_t job)
{
    struct pollfd watched = {.fd = channel, .events = POLLIN};
    int job_handle = (int)syscall(SYS_pidfd_open, job, 0);
    struct question question = {.number = -1};

    for (;;) {
        bool watching = question.number == 0;

        if (poll(&watched, 1, watching ? WATCH_INTERVAL_MS : -1) <= 0) {
            if (watching && is_stopped(parent) && !is_stopped(job))
                kill(parent, SIGCONT);
            continue;
        }
        if (recv(channel, &question, sizeof(question), 0) != sizeof(question))
            break;

        bool answer = find_answer(&question);
        send(channel, &answer, sizeof(answer), MSG_NOSIGNAL);
    }
    /* perfd-run was killed. A job that has changed its user or group has lost PR_SET_PDEATHSIG. */
    syscall(SYS_pidfd_send_signal, job_handle, SIGKILL, NULL, 0);
    _exit(EXIT_SUCCESS);
}

void witness_start(struct witness *witness, pid_t job, const char *command)
{
    pid_t parent = getpid();
    int ends[2];

    *witness = (struct witness){.pid = -1, .channel = -1};
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return;
    witness->pid = fork();
    if (witness->pid == 0) {
        file_close_others(ends[1]);
        /* A pattern for pkill must find the witness only if it finds the job. */
        title_set("witness", command);
        serve(ends[1], parent, job);
    }
    close(ends[1]);
    if (witness->pid < 0)
        close(ends[0]);
    else
        witness->channel = ends[0];
}

void witness_stop(struct witness *witness)
{
    if (witness->channel < 0)
        return;
    kill(witness->pid, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(witness->pid, NULL, 0));
    close(witness->channel);
    witness->channel = -1;
}

static bool ask(struct witness *witness, struct question question)
{
    struct pollfd watched = {.fd = witness->channel, .events = POLLIN};
    bool answer = false;

    if (witness->channel < 0)
        return false;
    send(witness->channel, &question, sizeof(question), MSG_NOSIGNAL | MSG_DONTWAIT);
    for (int waited_ms = 0; waited_ms < ANSWER_TIMEOUT_MS; waited_ms += WATCH_INTERVAL_MS) {
        if (poll(&watched, 1, WATCH_INTERVAL_MS) > 0)
            break;
        /* The group was stopped, and perfd-run alone continued. */
        if (is_stopped(witness->pid))
            kill(witness->pid, SIGCONT);
    }
    if (recv(witness->channel, &answer, sizeof(answer), MSG_DONTWAIT) != sizeof(answer))
        witness_stop(witness);
    return answer;
}

bool witness_saw(struct witness *witness, const siginfo_t *signal)
{
    struct question question = {signal->si_signo, signal->si_pid};
    siginfo_t again;

    if (witness->channel < 0)
        return signal->si_code == SI_KERNEL; /* The terminal, which signals whole groups. */
    if (!ask(witness, question))
        return false;
    /* A repeat that has come since may have merged, in the witness, with the one just taken. */
    while (signal->si_signo < SIGRTMIN && signal->si_signo != SIGCHLD &&
           take_signal(signal->si_signo, 0, &again))
        ask(witness, question);
    return true;
}

bool witness_watch_stop(struct witness *witness)
{
    return ask(witness, (struct question){.number = 0});
}
