/* What every wrapper does on its way in and out. */
#pragma once

#include <sys/types.h>

#include "agent/io/files.h"
#include "agent/io/start.h"
#include "agent/io/tally.h"

/* Starts a wrapper. It has another name in C, since libc's headers redirect the symbol. */
#define WRAPPER(type, symbol, parameters)                        \
    AGENT_EXPORT type wrap_##symbol parameters __asm__(#symbol); \
    AGENT_EXPORT type wrap_##symbol parameters

/* In a wrapper that has a FUNCTION(): what it stands in front of. */
#define NEXT(type, parameters) ((type(*)(LIST parameters))function_next(&function))
#define LIST(...) __VA_ARGS__

/* For a file that is not known until the call has opened it. */
#define FILE_TO_OPEN (files_can_record() ? FILE_MEASURED | FILE_LISTED : 0)

struct call {
    uint32_t file;
    uint32_t name;
    uint64_t start_ticks;
};

/* It must be inlined into the wrapper, whose frame the call belongs to. */
HOT_INLINE struct call call_enter(struct function *function, uint32_t file)
{
    struct call call = {.file = file};

    if (!(file & FILE_MEASURED))
        return call;
    if (file & FILE_LISTED) {
        if (UNLIKELY(!function->name))
            function->name = tally_name(NAME_IO, function->text);
        call.name = function->name;
    }
    call.start_ticks =
        tally_enter(call.name, __builtin_frame_address(0), __builtin_return_address(0));
    return call;
}

/* A call that moves no data. */
HOT_INLINE struct io_amount io_plain(uint32_t file)
{
    return (struct io_amount){.key = io_key(file & FILE_NAME_MASK, IO_OTHER), .calls = 1};
}

/* A call that makes one transfer, with this result. */
HOT_INLINE struct io_amount io_transfer(uint32_t file, enum io_operation operation, ssize_t result)
{
    if (result > 0 && result < IO_TINY_BYTES && file & FILE_STORED)
        operation = operation == IO_READ ? IO_TINY_READ : IO_TINY_WRITE;
    return (struct io_amount){io_key(file & FILE_NAME_MASK, operation), 1, (uint64_t)MAX(result, 0),
                              1};
}

HOT_INLINE void call_leave(const struct call *call, struct io_amount io)
{
    if (call->file & FILE_MEASURED)
        tally_leave(call->name, call->start_ticks, &io);
}

HOT_INLINE void call_leave_open(const struct call *call, int fd, const char *path, bool is_folder)
{
    if (!(call->file & FILE_MEASURED)) {
        files_forget(fd);
        return;
    }

    uint32_t file = files_note_opened(fd, path, is_folder);
    call_leave(call, io_plain(file & FILE_MEASURED ? file : NAME_OTHER));
}

/* Counts what is not timed. */
HOT_INLINE void call_count(uint32_t file, struct io_amount io)
{
    if (file & FILE_MEASURED)
        tally_add(&io);
}
