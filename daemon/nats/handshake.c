/*
 * Once a server has greeted it, nats.c 3.4 ignores its own timeout: it spins and grows a buffer
 * until the server answers or the socket ends. It does not tell which socket is its own, so a
 * second thread looks for a new one to that port, and ends it.
 */
#include "daemon/nats/handshake.h"

#include <dirent.h>
#include <fcntl.h>
#include <netdb.h>
#include <poll.h>
#include <pthread.h>
#include <stdbool.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "shared/util/array.h"

#define TICK_MS 1000

struct watch {
    const char *port;
    ARRAY(ino_t) older; /* The job may share these. */
    int done_fd;
    int ticks; /* At which the socket was there. */
    bool has_cut;
};

static bool is_new_socket(const struct watch *watch, int fd, ino_t *inode)
{
    struct sockaddr_storage peer;
    socklen_t size = sizeof(peer);
    char port[NI_MAXSERV];
    struct stat status;

    if (getpeername(fd, (struct sockaddr *)&peer, &size) < 0 || fstat(fd, &status) < 0 ||
        getnameinfo((struct sockaddr *)&peer, size, NULL, 0, port, sizeof(port), NI_NUMERICSERV) ||
        strtol(port, NULL, 10) != strtol(watch->port, NULL, 10))
        return false;
    *inode = status.st_ino;
    array_for_each(older, &watch->older) {
        if (*older == *inode)
            return false;
    }
    return true;
}

/* Returns a copy of its descriptor, since the number itself may be reused at any time; or -1. */
static int find_new_socket(const struct watch *watch, ino_t *inode)
{
    DIR *listing = opendir("/proc/self/fd");
    int copy = -1;

    if (!listing)
        return -1;
    for (const struct dirent *entry; copy < 0 && (entry = readdir(listing));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);

        copy = is_new_socket(watch, fd, inode) ? fcntl(fd, F_DUPFD_CLOEXEC, 0) : -1;
        if (copy >= 0 && !is_new_socket(watch, copy, inode)) {
            close(copy);
            copy = -1;
        }
    }
    closedir(listing);
    return copy;
}

static void *keep_watch(void *context)
{
    struct watch *watch = context;
    struct pollfd done = {watch->done_fd, POLLIN, 0};
    ino_t inode;

    while (poll(&done, 1, TICK_MS) <= 0) {
        int fd = find_new_socket(watch, &inode);

        if (fd < 0)
            continue;
        if (++watch->ticks >= HANDSHAKE_TIMEOUT_S)
            watch->has_cut |= shutdown(fd, SHUT_RDWR) == 0;
        close(fd);
    }
    return NULL;
}

natsStatus handshake_connect(natsConnection **connection, natsOptions *settings, const char *port)
{
    struct watch watch = {port, .done_fd = eventfd(0, EFD_CLOEXEC)};
    natsStatus status = NATS_SYS_ERROR;
    pthread_t thread;
    ino_t inode;

    if (watch.done_fd < 0)
        return status;
    for (int fd; (fd = find_new_socket(&watch, &inode)) >= 0; close(fd))
        array_append(&watch.older, inode);
    if (pthread_create(&thread, NULL, keep_watch, &watch) == 0) {
        status = natsConnection_Connect(connection, settings);
        eventfd_write(watch.done_fd, 1);
        pthread_join(thread, NULL);
    }
    if (watch.has_cut) {
        natsConnection_Destroy(*connection);
        *connection = NULL;
        status = NATS_TIMEOUT;
    }
    array_finish(&watch.older);
    close(watch.done_fd);
    return status;
}
