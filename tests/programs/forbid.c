/*
 * Usage: forbid CALLS COMMAND...
 * Runs a command as a container's policy or an old kernel might. CALLS joins any of perf, ptrace
 * and pidfd with "+".
 */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "measured.h"

#define RULE(word, call, code)                       \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1), \
        BPF_STMT(BPF_RET | BPF_K,                    \
                 strstr(arguments[1], word) ? SECCOMP_RET_ERRNO | (code) : SECCOMP_RET_ALLOW)

int main(int count, char **arguments)
{
    CHECK(count > 2);

    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        RULE("perf", SYS_perf_event_open, EPERM),
        RULE("ptrace", SYS_ptrace, EPERM),
        RULE("pidfd", SYS_pidfd_open, ENOSYS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog policy = {sizeof(rules) / sizeof(rules[0]), rules};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &policy) == 0);
    execvp(arguments[2], arguments + 2);
    return 127;
}
