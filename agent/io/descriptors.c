/*
 * The wrappers of the calls that only give a descriptor another meaning. Those that make one are
 * here too, since its last meaning may have ended unseen, in a bare system call.
 */
#include <dirent.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>

#include "agent/io/call.h"

#define FORGETTING(type, symbol, parameters, arguments, forget) \
    WRAPPER(type, symbol, parameters)                           \
    {                                                           \
        FUNCTION(symbol, symbol);                               \
        type result = NEXT(type, parameters)(LIST arguments);   \
                                                                \
        forget;                                                 \
        return result;                                          \
    }

#define MAKE_ONE(symbol, parameters, arguments) \
    FORGETTING(int, symbol, parameters, arguments, files_forget(result))

#define MAKE_TWO(symbol, parameters, arguments) \
    FORGETTING(int, symbol, parameters, arguments, forget_pair(result, pair))

/* Every command takes one word, or none. */
#define CONTROL(symbol)                                             \
    WRAPPER(int, symbol, (int fd, int command, ...))                \
    {                                                               \
        FUNCTION(symbol, symbol);                                   \
        va_list rest;                                               \
                                                                    \
        va_start(rest, command);                                    \
        void *word = va_arg(rest, void *);                          \
        va_end(rest);                                               \
                                                                    \
        int result = NEXT(int, (int, int, ...))(fd, command, word); \
        if (command == F_DUPFD || command == F_DUPFD_CLOEXEC)       \
            files_forget(result);                                   \
        return result;                                              \
    }

static void forget_pair(int result, const int *pair)
{
    if (result == 0) {
        files_forget(pair[0]);
        files_forget(pair[1]);
    }
}

/* clang-format off */
CONTROL(fcntl)
CONTROL(fcntl64)
MAKE_ONE(dup, (int fd), (fd))
MAKE_ONE(dup2, (int fd, int copy), (fd, copy))
MAKE_ONE(dup3, (int fd, int copy, int flags), (fd, copy, flags))
MAKE_ONE(socket, (int domain, int kind, int protocol), (domain, kind, protocol))
MAKE_ONE(accept, (int fd, void *peer, unsigned *size), (fd, peer, size))
MAKE_ONE(accept4, (int fd, void *peer, unsigned *size, int flags), (fd, peer, size, flags))
MAKE_ONE(eventfd, (unsigned count, int flags), (count, flags))
MAKE_ONE(memfd_create, (const char *name, unsigned flags), (name, flags))
MAKE_TWO(pipe, (int *pair), (pair))
MAKE_TWO(pipe2, (int *pair, int flags), (pair, flags))
MAKE_TWO(socketpair, (int domain, int kind, int protocol, int *pair), (domain, kind, protocol, pair))
FORGETTING(int, close_range, (unsigned first, unsigned last, int flags), (first, last, flags),
           files_forget_range(first, last))
/* clang-format on */

WRAPPER(void, closefrom, (int first))
{
    FUNCTION(closefrom, closefrom);

    NEXT(void, (int))(first);
    files_forget_range((unsigned)MAX(first, 0), UINT32_MAX);
}

WRAPPER(int, closedir, (DIR * folder))
{
    FUNCTION(closedir, closedir);
    int fd = folder ? dirfd(folder) : -1;
    int result = NEXT(int, (DIR *))(folder);

    files_forget(fd);
    return result;
}

WRAPPER(int, pclose, (FILE * stream))
{
    FUNCTION(pclose, pclose);
    int fd = stream->_fileno;
    int result = NEXT(int, (FILE *))(stream);

    files_forget(fd);
    return result;
}
