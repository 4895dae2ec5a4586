/*
 * Holds a process until the daemon has placed its probes, so that they see its first call: when a
 * program has been loaded, and after a fork. It is linked to run before all other constructors,
 * libc's included, and it calls nothing that the job or another module may have replaced.
 */
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "shared/segment/handover.h"
#include "shared/util/macros.h"

/* A daemon that is stopped must not stop the job. */
#define PATIENCE_S 10

static struct sockaddr_un address = {.sun_family = AF_UNIX};
static socklen_t address_size;

static void await_probes(void)
{
    int saved_errno = errno;
    const uint32_t packet = HANDOVER_HOLD;
    struct timespec left = {.tv_sec = PATIENCE_S};
    struct pollfd end = {.events = POLLIN};

    end.fd = (int)syscall(SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (end.fd >= 0 && syscall(SYS_connect, end.fd, &address, address_size) == 0 &&
        syscall(SYS_sendto, end.fd, &packet, sizeof(packet), MSG_NOSIGNAL, NULL, 0) > 0) {
        /* The system call takes the time that has passed off `left`. */
        while (syscall(SYS_ppoll, &end, 1, &left, NULL, 0) < 0 && errno == EINTR)
            continue;
    }
    if (end.fd >= 0)
        syscall(SYS_close, end.fd);
    errno = saved_errno;
}

static bool read_address(const char *variable)
{
    size_t length = 0;

    for (const char *name = AGENT_SETTINGS_VARIABLE "="; *name; name++) {
        if (*variable++ != *name)
            return false;
    }
    for (int field = 0; *variable && field <= AGENT_SETTINGS_NUMBERS; variable++) {
        if (*variable == ',')
            field++;
        else if (field == AGENT_SETTINGS_NUMBERS && length < HANDOVER_SOCKET_MAX)
            address.sun_path[++length] = *variable;
    }
    address_size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length);
    return length > 0;
}

__attribute__((constructor)) static void start(UNUSED int count, UNUSED char **arguments,
                                               char **environment)
{
    while (environment && *environment && !read_address(*environment))
        environment++;
    if (!environment || !*environment)
        return;
    pthread_atfork(NULL, NULL, await_probes);
    await_probes();
}
