/*
 * Prints its pid, then the number of each signal that it gets and whatever it reads, until its
 * input ends. The signals that stop a process do so as usual. With an argument it leads its own
 * group.
 */
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/signalfd.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    sigset_t logged;

    (void)argv;
    if (argc > 1)
        setpgid(0, 0);
    sigfillset(&logged);
    sigdelset(&logged, SIGTSTP);
    sigdelset(&logged, SIGTTIN);
    sigprocmask(SIG_SETMASK, &logged, NULL);

    struct pollfd watched[] = {{signalfd(-1, &logged, 0), POLLIN, 0}, {STDIN_FILENO, POLLIN, 0}};
    dprintf(STDOUT_FILENO, "pid %d\n", (int)getpid());
    while (poll(watched, 2, -1) > 0) {
        struct signalfd_siginfo signal;
        char text[256];

        if (watched[0].revents) {
            if (read(watched[0].fd, &signal, sizeof(signal)) == sizeof(signal))
                dprintf(STDOUT_FILENO, "signal %u\n", signal.ssi_signo);
            continue;
        }

        ssize_t size = read(STDIN_FILENO, text, sizeof(text));
        if (size <= 0)
            return 0;
        dprintf(STDOUT_FILENO, "read %.*s", (int)size, text);
    }
    return 1;
}
