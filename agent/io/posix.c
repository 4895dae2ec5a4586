/* The wrappers of the calls that open, read, write and close descriptors. */
#include <aio.h>
#include <fcntl.h>
#include <stdarg.h>
#include <sys/uio.h>

#include "agent/io/call.h"

/* glibc marks the requests of aio_read64 and aio_write64 above these bits. */
#define AIO_OPERATION_MASK 127

static bool takes_mode(int flags)
{
    return flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE;
}

static bool opens_folder(int flags)
{
    return flags & (O_DIRECTORY | O_PATH) && (flags & O_TMPFILE) != O_TMPFILE;
}

#define OPEN_BODY(symbol, text, parameters, arguments, path, is_folder) \
    FUNCTION(symbol, text);                                             \
    struct call call = call_enter(&function, FILE_TO_OPEN);             \
    int result = NEXT(int, parameters)(LIST arguments);                 \
                                                                        \
    call_leave_open(&call, result, path, is_folder);                    \
    return result

#define OPEN(symbol, text, parameters, arguments, is_folder)             \
    WRAPPER(int, symbol, parameters)                                     \
    {                                                                    \
        OPEN_BODY(symbol, text, parameters, arguments, path, is_folder); \
    }

#define OPEN_WITH_MODE(symbol, text, parameters, arguments)                        \
    WRAPPER(int, symbol, parameters)                                               \
    {                                                                              \
        va_list rest;                                                              \
                                                                                   \
        va_start(rest, flags);                                                     \
        mode_t mode = takes_mode(flags) ? va_arg(rest, mode_t) : 0;                \
        va_end(rest);                                                              \
        OPEN_BODY(symbol, text, parameters, arguments, path, opens_folder(flags)); \
    }

#define ON_DESCRIPTOR(type, symbol, text, parameters, arguments, io) \
    WRAPPER(type, symbol, parameters)                                \
    {                                                                \
        FUNCTION(symbol, text);                                      \
        struct call call = call_enter(&function, files_find(fd));    \
        type result = NEXT(type, parameters)(LIST arguments);        \
                                                                     \
        call_leave(&call, io);                                       \
        return result;                                               \
    }

#define TRANSFER(symbol, text, operation, parameters, arguments) \
    ON_DESCRIPTOR(ssize_t, symbol, text, parameters, arguments,  \
                  io_transfer(call.file, operation, result))

#define HANDLE(type, symbol, text, parameters, arguments) \
    ON_DESCRIPTOR(type, symbol, text, parameters, arguments, io_plain(call.file))

/* Each end counts the call and its bytes. The time goes to the one that is written. */
#define COPY(symbol, text, parameters, arguments)                    \
    WRAPPER(ssize_t, symbol, parameters)                             \
    {                                                                \
        FUNCTION(symbol, text);                                      \
        uint32_t source = files_find(from);                          \
        struct call call = call_enter(&function, files_find(to));    \
        ssize_t result = NEXT(ssize_t, parameters)(LIST arguments);  \
                                                                     \
        call_count(source, io_transfer(source, IO_READ, result));    \
        call_leave(&call, io_transfer(call.file, IO_WRITE, result)); \
        return result;                                               \
    }

/* libc's own threads do the transfer, and only its result passes through here. */
#define AIO_RESULT(symbol)                                                                     \
    WRAPPER(ssize_t, symbol, (struct aiocb * request))                                         \
    {                                                                                          \
        FUNCTION(symbol, aio_return);                                                          \
        ssize_t result = NEXT(ssize_t, (struct aiocb *))(request);                             \
        int operation = request->aio_lio_opcode & AIO_OPERATION_MASK;                          \
                                                                                               \
        if (operation == LIO_READ || operation == LIO_WRITE) {                                 \
            uint32_t file = files_find(request->aio_fildes);                                   \
                                                                                               \
            call_count(file,                                                                   \
                       io_transfer(file, operation == LIO_READ ? IO_READ : IO_WRITE, result)); \
        }                                                                                      \
        return result;                                                                         \
    }

/* On both processors an off_t has 64 bits, so a call and its 64-bit form differ only in name. */
/* clang-format off */
#define AT_PATH const char *path, int flags
#define INTO int fd, void *data, size_t size
#define FROM int fd, const void *data, size_t size
#define VECTOR int fd, const struct iovec *parts, int count

OPEN_WITH_MODE(open, open, (AT_PATH, ...), (path, flags, mode))
OPEN_WITH_MODE(open64, open, (AT_PATH, ...), (path, flags, mode))
OPEN_WITH_MODE(openat, openat, (int at, AT_PATH, ...), (at, path, flags, mode))
OPEN_WITH_MODE(openat64, openat, (int at, AT_PATH, ...), (at, path, flags, mode))
OPEN(__open_2, open, (AT_PATH), (path, flags), opens_folder(flags))
OPEN(__open64_2, open, (AT_PATH), (path, flags), opens_folder(flags))
OPEN(__openat_2, openat, (int at, AT_PATH), (at, path, flags), opens_folder(flags))
OPEN(__openat64_2, openat, (int at, AT_PATH), (at, path, flags), opens_folder(flags))
OPEN(creat, creat, (const char *path, mode_t mode), (path, mode), false)
OPEN(creat64, creat, (const char *path, mode_t mode), (path, mode), false)
OPEN(mkstemp, mkstemp, (char *path), (path), false)
OPEN(mkstemp64, mkstemp, (char *path), (path), false)
OPEN(mkostemp, mkostemp, (char *path, int flags), (path, flags), false)
OPEN(mkostemp64, mkostemp, (char *path, int flags), (path, flags), false)

TRANSFER(read, read, IO_READ, (INTO), (fd, data, size))
TRANSFER(__read_chk, read, IO_READ, (INTO, size_t room), (fd, data, size, room))
TRANSFER(pread, pread, IO_READ, (INTO, off_t at), (fd, data, size, at))
TRANSFER(pread64, pread, IO_READ, (INTO, off_t at), (fd, data, size, at))
TRANSFER(__pread_chk, pread, IO_READ, (INTO, off_t at, size_t room), (fd, data, size, at, room))
TRANSFER(__pread64_chk, pread, IO_READ, (INTO, off_t at, size_t room), (fd, data, size, at, room))
TRANSFER(readv, readv, IO_READ, (VECTOR), (fd, parts, count))
TRANSFER(preadv, preadv, IO_READ, (VECTOR, off_t at), (fd, parts, count, at))
TRANSFER(preadv64, preadv, IO_READ, (VECTOR, off_t at), (fd, parts, count, at))
TRANSFER(preadv2, preadv2, IO_READ, (VECTOR, off_t at, int how), (fd, parts, count, at, how))
TRANSFER(preadv64v2, preadv2, IO_READ, (VECTOR, off_t at, int how), (fd, parts, count, at, how))

TRANSFER(write, write, IO_WRITE, (FROM), (fd, data, size))
TRANSFER(pwrite, pwrite, IO_WRITE, (FROM, off_t at), (fd, data, size, at))
TRANSFER(pwrite64, pwrite, IO_WRITE, (FROM, off_t at), (fd, data, size, at))
TRANSFER(writev, writev, IO_WRITE, (VECTOR), (fd, parts, count))
TRANSFER(pwritev, pwritev, IO_WRITE, (VECTOR, off_t at), (fd, parts, count, at))
TRANSFER(pwritev64, pwritev, IO_WRITE, (VECTOR, off_t at), (fd, parts, count, at))
TRANSFER(pwritev2, pwritev2, IO_WRITE, (VECTOR, off_t at, int how), (fd, parts, count, at, how))
TRANSFER(pwritev64v2, pwritev2, IO_WRITE, (VECTOR, off_t at, int how), (fd, parts, count, at, how))

COPY(sendfile, sendfile, (int to, int from, off_t *at, size_t size), (to, from, at, size))
COPY(sendfile64, sendfile, (int to, int from, off_t *at, size_t size), (to, from, at, size))
COPY(copy_file_range, copy_file_range,
     (int from, off_t *from_at, int to, off_t *to_at, size_t size, unsigned how),
     (from, from_at, to, to_at, size, how))
COPY(splice, splice, (int from, off_t *from_at, int to, off_t *to_at, size_t size, unsigned how),
     (from, from_at, to, to_at, size, how))

AIO_RESULT(aio_return)
AIO_RESULT(aio_return64)

HANDLE(off_t, lseek, lseek, (int fd, off_t at, int whence), (fd, at, whence))
HANDLE(off_t, lseek64, lseek, (int fd, off_t at, int whence), (fd, at, whence))
HANDLE(int, fsync, fsync, (int fd), (fd))
HANDLE(int, fdatasync, fdatasync, (int fd), (fd))
HANDLE(int, sync_file_range, sync_file_range, (int fd, off_t at, off_t size, unsigned how),
       (fd, at, size, how))
HANDLE(int, ftruncate, ftruncate, (int fd, off_t size), (fd, size))
HANDLE(int, ftruncate64, ftruncate, (int fd, off_t size), (fd, size))
HANDLE(int, fallocate, fallocate, (int fd, int how, off_t at, off_t size), (fd, how, at, size))
HANDLE(int, fallocate64, fallocate, (int fd, int how, off_t at, off_t size), (fd, how, at, size))
HANDLE(int, posix_fallocate, posix_fallocate, (int fd, off_t at, off_t size), (fd, at, size))
HANDLE(int, posix_fallocate64, posix_fallocate, (int fd, off_t at, off_t size), (fd, at, size))
/* clang-format on */

/* A descriptor that was never used is not asked about, since programs close thousands blindly. */
WRAPPER(int, close, (int fd))
{
    FUNCTION(close, close);
    struct call call = call_enter(&function, files_recall(fd));

    /* Before, since the thread may be cancelled; and after, since another may have asked. */
    files_forget(fd);
    int result = NEXT(int, (int))(fd);
    files_forget(fd);
    call_leave(&call, io_plain(call.file));
    return result;
}
