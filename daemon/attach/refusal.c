/* Tells the kernel's reasons apart, which all come as EPERM. */
#include "daemon/attach/refusal.h"

#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <unistd.h>

#include "shared/util/kernel.h"
#include "shared/util/procfs.h"
#include "shared/util/text.h"

static int try_file(pid_t pid, const char *file)
{
    char *path = text_format("/proc/%d/%s", pid, file);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    int result = fd < 0 ? -errno : close(fd);

    free(path);
    return result;
}

static int refuse_owner(pid_t pid, const char *name, struct error *error)
{
    char *status = procfs_read(pid, 0, "status", NULL);
    const char *line = status ? strstr(status, "\nUid:") : NULL;
    uid_t owner = line ? (uid_t)strtoul(line + strlen("\nUid:"), NULL, 10) : getuid();
    const struct passwd *user = getpwuid(owner);

    free(status);
    if (owner == getuid())
        return error_set(
            error, EACCES,
            "process %d (%s) is closed even to its owner, since it is set-user-id, has "
            "capabilities or has called prctl(PR_SET_DUMPABLE); only root can attach",
            pid, name);
    if (user)
        return error_set(
            error, EACCES,
            "process %d (%s) belongs to the user %s; run perfd as that user, or as root", pid, name,
            user->pw_name);
    return error_set(error, EACCES,
                     "process %d (%s) belongs to the user %u; run perfd as that user, or as root",
                     pid, name, owner);
}

int refusal_check_access(pid_t pid, struct error *error)
{
    struct task_status status;

    if (procfs_read_status(pid, 0, &status) < 0) {
        if (kill(pid, 0) < 0 && errno == EPERM)
            return error_set(
                error, EACCES,
                "process %d belongs to another user; run perfd as that user, or as root", pid);
        return error_set(error, ESRCH,
                         "there is no process %d on this node; run perfd where the job runs, and "
                         "find it with `pgrep -u $USER -a`, or use --name",
                         pid);
    }
    if (task_status_has_ended(&status))
        return error_set(error, ESRCH, "process %d (%s) has ended, and only waits for its parent",
                         pid, status.name);

    int result = try_file(pid, "maps");
    if (result == -EACCES || result == -EPERM)
        return refuse_owner(pid, status.name, error);
    if (!status.image && status.state != 'Z')
        return error_set(error, EINVAL, "process %d (%s) is a thread of the kernel; name a program",
                         pid, status.name);
    return 0;
}

int refusal_check_ptrace(pid_t pid, struct error *error)
{
    pid_t tracer = (pid_t)procfs_read_number(pid, 0, "status", "TracerPid:");
    struct task_status status = {.name = "?"};
    long scope = 0;

    int result = refusal_check_access(pid, error);
    if (result < 0)
        return result;
    if (tracer) {
        procfs_read_status(tracer, 0, &status);
        return error_set(
            error, EBUSY,
            "process %d is being traced by process %d (%s); detach that debugger first", pid,
            tracer, status.name);
    }
    /* Where ptrace is allowed at all, it says that there is no such process. */
    if (ptrace(PTRACE_SEIZE, 0, 0, 0) < 0 && errno != ESRCH)
        return error_set(
            error, EPERM,
            "ptrace is forbidden here; allow it in the container's or sandbox's policy");
    /* This file takes the same right as ptrace does. */
    result = try_file(pid, "mem");
    if (result == 0 || result == -ESRCH)
        return 0;
    if (kernel_read_setting(KERNEL_YAMA_FILE, &scope) && scope > 0)
        return error_set(
            error, EPERM,
            "Yama forbids tracing process %d (kernel.yama.ptrace_scope is %ld); ask for "
            "`sysctl kernel.yama.ptrace_scope=0`%s, or start the job under perfd-run",
            pid, scope, scope > 2 ? " at boot" : ", run perfd as root");
    return error_set(error, EPERM,
                     "process %d may not be traced (%s); a security module such as SELinux or "
                     "AppArmor may forbid it",
                     pid, strerror(-result));
}
