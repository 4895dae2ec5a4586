/* Counts a stream's bytes where its buffer meets the kernel. */
#include "agent/io/buffers.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "agent/io/call.h"

/* These stand in this order in each of glibc's tables. */
struct operations {
    ssize_t (*read)(FILE *stream, void *data, ssize_t size);
    ssize_t (*write)(FILE *stream, const void *data, ssize_t size);
    void *seek;
    int (*close)(FILE *stream); /* Not the same in all of them. */
};

struct pages {
    uintptr_t start;
    uintptr_t end;
};

AGENT_THREAD_LOCAL struct stream_call stream_call;

static struct operations libc;
static bool has_failed;

/* A transfer outside the stream's wrappers is a call of its own. */
#define WATCH(direction, operation, data_type)                                             \
    static ssize_t watch_##direction(FILE *stream, data_type data, ssize_t size)           \
    {                                                                                      \
        static struct function function = {.text = #direction};                            \
        uint32_t file = files_find(stream->_fileno);                                       \
        struct call call = call_enter(&function, stream_call.stream == stream ? 0 : file); \
        ssize_t result = libc.direction(stream, data, size);                               \
                                                                                           \
        finish(&call, file, io_transfer(file, operation, result));                         \
        return result;                                                                     \
    }

HOT_INLINE void finish(const struct call *call, uint32_t file, struct io_amount io)
{
    if (call->file) {
        call_leave(call, io);
    } else if (file & FILE_MEASURED) {
        io.calls = 0;
        stream_call.key = io.key;
        call_count(file, io);
    }
}

WATCH(read, IO_READ, void *)
WATCH(write, IO_WRITE, const void *)

static int watch_close(FILE *stream)
{
    int result = libc.close(stream);

    files_forget(stream->_fileno);
    return result;
}

static bool redirect(struct operations *table, struct pages read_only)
{
    uintptr_t page_bytes = getauxval(AT_PAGESZ);
    uintptr_t start = MAX((uintptr_t)table / page_bytes * page_bytes, read_only.start);
    uintptr_t end = MIN((uintptr_t)(table + 1), read_only.end);

    if (start < end && syscall(SYS_mprotect, start, end - start, PROT_READ | PROT_WRITE) < 0)
        return false;
    table->read = watch_read;
    table->write = watch_write;
    if (table->close == libc.close)
        table->close = watch_close;
    if (start < end)
        syscall(SYS_mprotect, start, end - start, PROT_READ);
    return true;
}

/* The loader protects the whole pages of this part once it has relocated the object. */
static struct pages find_read_only(const struct dl_phdr_info *object)
{
    uintptr_t mask = ~(getauxval(AT_PAGESZ) - 1);

    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *part = &object->dlpi_phdr[i];
        uintptr_t start = object->dlpi_addr + part->p_vaddr;

        if (part->p_type == PT_GNU_RELRO)
            return (struct pages){start & mask, (start + part->p_memsz) & mask};
    }
    return (struct pages){0};
}

static bool is_libc(const struct dl_phdr_info *object)
{
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *part = &object->dlpi_phdr[i];

        if (part->p_type == PT_LOAD &&
            (uintptr_t)libc.write - (object->dlpi_addr + part->p_vaddr) < part->p_memsz)
            return true;
    }
    return false;
}

/* Most tables have no symbol, so they are found in libc's data by what they hold. */
static int search(struct dl_phdr_info *object, size_t size UNUSED, void *redirected)
{
    if (!is_libc(object))
        return 0;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *part = &object->dlpi_phdr[i];
        uintptr_t start = object->dlpi_addr + part->p_vaddr;

        if (part->p_type != PT_LOAD || !(part->p_flags & PF_W))
            continue;
        for (uintptr_t at = (start + sizeof(at) - 1) / sizeof(at) * sizeof(at);
             at + sizeof(libc) <= start + part->p_filesz; at += sizeof(at)) {
            struct operations *table = (struct operations *)at;

            if (table->read == libc.read && table->write == libc.write && table->seek == libc.seek)
                *(bool *)redirected |= redirect(table, find_read_only(object));
        }
    }
    return 1;
}

void buffers_watch(void)
{
    bool redirected = false;

    libc = (struct operations){
        dlsym(RTLD_NEXT, "_IO_file_read"),
        dlsym(RTLD_NEXT, "_IO_file_write"),
        dlsym(RTLD_NEXT, "_IO_file_seek"),
        dlsym(RTLD_NEXT, "_IO_file_close"),
    };
    if (libc.read && libc.write && libc.seek && libc.close)
        dl_iterate_phdr(search, &redirected);
    else
        dlerror();
    has_failed = !redirected;
}

void buffers_tell_of_failure(void)
{
    if (LIKELY(!has_failed))
        return;
    has_failed = false;
    perfd_module_note(IO_SOURCE,
                      "The bytes of stdio streams are missing, since a process could not redirect "
                      "its C library's stream tables; that takes glibc, and a security policy "
                      "that allows mprotect on its data");
}
