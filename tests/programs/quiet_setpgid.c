/*
 * To be preloaded into Open MPI's mpirun. It and its remote shell both put the shell in a group of
 * its own, and mpirun warns if the shell came first, with or without perfd. This takes a group that
 * is right already for success.
 */
#include <sys/syscall.h>
#include <unistd.h>

int setpgid(pid_t pid, pid_t group)
{
    return syscall(SYS_setpgid, pid, group) == 0 || getpgid(pid) == group ? 0 : -1;
}
