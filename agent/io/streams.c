/* The wrappers of stdio. They count calls and time; agent/io/buffers.h counts the bytes. */
#include <gnu/libc-version.h>
#include <stdarg.h>
#include <string.h>

#include "agent/io/buffers.h"
#include "agent/io/call.h"

/* In a stream's flags. Those of fmemopen and fopencookie have it too, and no descriptor. */
#define HAS_FILE_BUFFER 0x2000

HOT_INLINE int descriptor_of(const FILE *stream)
{
    return stream && stream->_flags & HAS_FILE_BUFFER ? stream->_fileno : -1;
}

HOT_INLINE uint32_t file_of(const FILE *stream)
{
    int fd = descriptor_of(stream);

    return fd < 0 ? 0 : files_find(fd);
}

HOT_INLINE struct call stream_enter(struct function *function, const FILE *stream, uint32_t file)
{
    struct call call = call_enter(function, file);

    stream_call = (struct stream_call){stream, 0};
    return call;
}

/* The call counts as what its last transfer was, so that tiny ones are seen with their time. */
HOT_INLINE void stream_leave(const struct call *call)
{
    struct io_amount io = io_plain(call->file);

    if (stream_call.key && (uint32_t)stream_call.key == (uint32_t)io.key)
        io.key = stream_call.key;
    stream_call.stream = NULL;
    call_leave(call, io);
}

#define ON_STREAM(type, symbol, text, stream, parameters, arguments)         \
    WRAPPER(type, symbol, parameters)                                        \
    {                                                                        \
        FUNCTION(symbol, text);                                              \
        struct call call = stream_enter(&function, stream, file_of(stream)); \
        type result = NEXT(type, parameters)(LIST arguments);                \
                                                                             \
        stream_leave(&call);                                                 \
        return result;                                                       \
    }

/* Timing one character would take ten times as long as moving it, so these are only counted. */
#define CHARACTER(symbol, stream, parameters, arguments) \
    WRAPPER(int, symbol, parameters)                     \
    {                                                    \
        FUNCTION(symbol, symbol);                        \
        uint32_t file = file_of(stream);                 \
                                                         \
        call_count(file, io_plain(file));                \
        return NEXT(int, parameters)(LIST arguments);    \
    }

/* A function that takes any arguments after `format`, and its twin that takes them as a list. */
#define FORMATTED(symbol, list_symbol, text, stream, parameters, arguments)       \
    WRAPPER(int, symbol, (LIST parameters, ...))                                  \
    {                                                                             \
        FUNCTION(list_symbol, text);                                              \
        struct call call = stream_enter(&function, stream, file_of(stream));      \
        va_list rest;                                                             \
                                                                                  \
        va_start(rest, format);                                                   \
        int result = NEXT(int, (LIST parameters, va_list))(LIST arguments, rest); \
        va_end(rest);                                                             \
        stream_leave(&call);                                                      \
        return result;                                                            \
    }                                                                             \
    ON_STREAM(int, list_symbol, v##text, stream, (LIST parameters, va_list rest), \
              (LIST arguments, rest))

/* Before 2.37, dprintf writes through a stream of its own, whose transfers count as calls. */
#define TO_DESCRIPTOR_BODY(list_symbol, parameters, arguments)                           \
    FUNCTION(list_symbol, dprintf);                                                      \
    struct call call = call_enter(&function, dprintf_has_stream() ? 0 : files_find(fd)); \
    int result = NEXT(int, (LIST parameters, va_list))(LIST arguments, rest);            \
                                                                                         \
    call_leave(&call, io_transfer(call.file, IO_WRITE, result))

#define TO_DESCRIPTOR(symbol, list_symbol, parameters, arguments) \
    WRAPPER(int, symbol, (LIST parameters, ...))                  \
    {                                                             \
        va_list rest;                                             \
                                                                  \
        va_start(rest, format);                                   \
        TO_DESCRIPTOR_BODY(list_symbol, parameters, arguments);   \
        va_end(rest);                                             \
        return result;                                            \
    }                                                             \
    WRAPPER(int, list_symbol, (LIST parameters, va_list rest))    \
    {                                                             \
        TO_DESCRIPTOR_BODY(list_symbol, parameters, arguments);   \
        return result;                                            \
    }

#define OPEN(symbol, text, path, old, parameters, arguments)           \
    WRAPPER(FILE *, symbol, parameters)                                \
    {                                                                  \
        FUNCTION(symbol, text);                                        \
        int old_fd = descriptor_of(old);                               \
        struct call call = stream_enter(&function, old, FILE_TO_OPEN); \
        FILE *result = NEXT(FILE *, parameters)(LIST arguments);       \
                                                                       \
        stream_call.stream = NULL;                                     \
        files_forget(old_fd);                                          \
        call_leave_open(&call, descriptor_of(result), path, false);    \
        return result;                                                 \
    }

static bool dprintf_has_stream(void)
{
    return strverscmp(gnu_get_libc_version(), "2.37") < 0;
}

/* clang-format off */
#define NAMED const char *path, const char *mode
#define ITEMS size_t size, size_t count, FILE *stream
#define LINE char **line, size_t *size
#define FORMAT const char *format

OPEN(fopen, fopen, path, NULL, (NAMED), (path, mode))
OPEN(fopen64, fopen, path, NULL, (NAMED), (path, mode))
OPEN(freopen, freopen, path, stream, (NAMED, FILE *stream), (path, mode, stream))
OPEN(freopen64, freopen, path, stream, (NAMED, FILE *stream), (path, mode, stream))
OPEN(tmpfile, tmpfile, NULL, NULL, (void), ())
OPEN(tmpfile64, tmpfile, NULL, NULL, (void), ())

ON_STREAM(size_t, fread, fread, stream, (void *data, ITEMS), (data, size, count, stream))
ON_STREAM(size_t, fread_unlocked, fread, stream, (void *data, ITEMS), (data, size, count, stream))
ON_STREAM(size_t, __fread_chk, fread, stream, (void *data, size_t room, ITEMS),
          (data, room, size, count, stream))
ON_STREAM(size_t, __fread_unlocked_chk, fread, stream, (void *data, size_t room, ITEMS),
          (data, room, size, count, stream))
ON_STREAM(char *, fgets, fgets, stream, (char *line, int size, FILE *stream), (line, size, stream))
ON_STREAM(char *, fgets_unlocked, fgets, stream, (char *line, int size, FILE *stream),
          (line, size, stream))
ON_STREAM(char *, __fgets_chk, fgets, stream, (char *line, size_t room, int size, FILE *stream),
          (line, room, size, stream))
ON_STREAM(char *, __fgets_unlocked_chk, fgets, stream,
          (char *line, size_t room, int size, FILE *stream), (line, room, size, stream))
ON_STREAM(ssize_t, getline, getline, stream, (LINE, FILE *stream), (line, size, stream))
ON_STREAM(ssize_t, getdelim, getdelim, stream, (LINE, int end, FILE *stream),
          (line, size, end, stream))
/* The header turns getline into this. */
ON_STREAM(ssize_t, __getdelim, getline, stream, (LINE, int end, FILE *stream),
          (line, size, end, stream))

ON_STREAM(size_t, fwrite, fwrite, stream, (const void *data, ITEMS), (data, size, count, stream))
ON_STREAM(size_t, fwrite_unlocked, fwrite, stream, (const void *data, ITEMS),
          (data, size, count, stream))
ON_STREAM(int, fputs, fputs, stream, (const char *line, FILE *stream), (line, stream))
ON_STREAM(int, fputs_unlocked, fputs, stream, (const char *line, FILE *stream), (line, stream))
ON_STREAM(int, puts, puts, stdout, (const char *line), (line))
ON_STREAM(int, fflush, fflush, stream, (FILE *stream), (stream))
ON_STREAM(int, fflush_unlocked, fflush, stream, (FILE *stream), (stream))
ON_STREAM(int, fseek, fseek, stream, (FILE *stream, long at, int whence), (stream, at, whence))
ON_STREAM(int, fseeko, fseek, stream, (FILE *stream, off_t at, int whence), (stream, at, whence))
ON_STREAM(int, fseeko64, fseek, stream, (FILE *stream, off_t at, int whence), (stream, at, whence))

FORMATTED(printf, vprintf, printf, stdout, (FORMAT), (format))
FORMATTED(__printf_chk, __vprintf_chk, printf, stdout, (int level, FORMAT), (level, format))
FORMATTED(fprintf, vfprintf, fprintf, stream, (FILE *stream, FORMAT), (stream, format))
FORMATTED(__fprintf_chk, __vfprintf_chk, fprintf, stream, (FILE *stream, int level, FORMAT),
          (stream, level, format))
FORMATTED(scanf, vscanf, scanf, stdin, (FORMAT), (format))
FORMATTED(__isoc99_scanf, __isoc99_vscanf, scanf, stdin, (FORMAT), (format))
FORMATTED(fscanf, vfscanf, fscanf, stream, (FILE *stream, FORMAT), (stream, format))
FORMATTED(__isoc99_fscanf, __isoc99_vfscanf, fscanf, stream, (FILE *stream, FORMAT),
          (stream, format))
#if __GLIBC_PREREQ(2, 38)
FORMATTED(__isoc23_scanf, __isoc23_vscanf, scanf, stdin, (FORMAT), (format))
FORMATTED(__isoc23_fscanf, __isoc23_vfscanf, fscanf, stream, (FILE *stream, FORMAT),
          (stream, format))
#endif
TO_DESCRIPTOR(dprintf, vdprintf, (int fd, FORMAT), (fd, format))
TO_DESCRIPTOR(__dprintf_chk, __vdprintf_chk, (int fd, int level, FORMAT), (fd, level, format))

CHARACTER(fgetc, stream, (FILE *stream), (stream))
CHARACTER(fgetc_unlocked, stream, (FILE *stream), (stream))
CHARACTER(getc, stream, (FILE *stream), (stream))
CHARACTER(getc_unlocked, stream, (FILE *stream), (stream))
CHARACTER(_IO_getc, stream, (FILE *stream), (stream))
CHARACTER(getchar, stdin, (void), ())
CHARACTER(getchar_unlocked, stdin, (void), ())
CHARACTER(fputc, stream, (int character, FILE *stream), (character, stream))
CHARACTER(fputc_unlocked, stream, (int character, FILE *stream), (character, stream))
CHARACTER(putc, stream, (int character, FILE *stream), (character, stream))
CHARACTER(putc_unlocked, stream, (int character, FILE *stream), (character, stream))
CHARACTER(_IO_putc, stream, (int character, FILE *stream), (character, stream))
CHARACTER(putchar, stdout, (int character), (character))
CHARACTER(putchar_unlocked, stdout, (int character), (character))
/* clang-format on */

WRAPPER(int, fclose, (FILE * stream))
{
    FUNCTION(fclose, fclose);
    int fd = descriptor_of(stream);
    struct call call = stream_enter(&function, stream, files_recall(fd));
    int result = NEXT(int, (FILE *))(stream);

    files_forget(fd);
    stream_leave(&call);
    return result;
}
