/* How the agent reaches the system. */
#include "agent/system.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "shared/util/macros.h"

#define MAPS_BUFFER_BYTES (16 * KIB)

void *system_map(size_t bytes, int fd, size_t offset)
{
    int flags = MAP_NORESERVE | (fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED);
    long address = syscall(SYS_mmap, NULL, bytes, PROT_READ | PROT_WRITE, flags, fd, offset);

    if (address == -1)
        return NULL;
    syscall(SYS_madvise, address, bytes, MADV_DONTDUMP);
    /* Most of it is never touched, and one huge page would cost more than all that is. */
    syscall(SYS_madvise, address, bytes, MADV_NOHUGEPAGE);
    return (void *)address;
}

void system_unmap(void *memory, size_t bytes)
{
    if (memory)
        syscall(SYS_munmap, memory, bytes);
}

uint64_t system_limit(int resource)
{
    struct rlimit limit = {.rlim_cur = RLIM_INFINITY};

    syscall(SYS_prlimit64, 0, resource, NULL, &limit);
    return limit.rlim_cur;
}

static uint64_t signal_bit(int signal)
{
    return UINT64_C(1) << (signal - 1);
}

uint64_t system_block_signals(void)
{
    uint64_t blocked = ~(signal_bit(SIGSEGV) | signal_bit(SIGBUS) | signal_bit(SIGSYS));
    uint64_t mask = 0;

    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &blocked, &mask, sizeof(mask));
    return mask;
}

void system_restore_signals(uint64_t mask)
{
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof(mask));
}

/* swapcontext would do, but a sanitizer in the job prints a warning about it. */
__asm__(".pushsection .text\n"
        ".p2align 4\n"
        ".globl system_call_on_stack\n"
        ".hidden system_call_on_stack\n"
        ".type system_call_on_stack, %function\n"
        "system_call_on_stack:\n"
        ".cfi_startproc\n"
#if defined(__x86_64__)
        "push %rbp\n"
        ".cfi_def_cfa_offset 16\n"
        ".cfi_offset %rbp, -16\n"
        "mov %rsp, %rbp\n"
        ".cfi_def_cfa_register %rbp\n"
        "mov %rdx, %rsp\n"
        "xchg %rdi, %rsi\n"
        "call *%rsi\n"
        "leave\n"
        ".cfi_def_cfa %rsp, 8\n"
#else
        "stp x29, x30, [sp, #-16]!\n"
        "mov x29, sp\n"
        ".cfi_def_cfa x29, 16\n"
        ".cfi_offset x29, -16\n"
        ".cfi_offset x30, -8\n"
        "mov sp, x2\n"
        "mov x2, x0\n"
        "mov x0, x1\n"
        "blr x2\n"
        "mov sp, x29\n"
        "ldp x29, x30, [sp], #16\n"
        ".cfi_def_cfa sp, 0\n"
#endif
        "ret\n"
        ".cfi_endproc\n"
        ".size system_call_on_stack, . - system_call_on_stack\n"
        ".popsection");

size_t system_read_file(const char *path, char *text, size_t size)
{
    long fd = syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    long length = fd < 0 ? 0 : syscall(SYS_read, fd, text, size - 1);

    text[MAX(length, 0)] = '\0';
    if (fd >= 0)
        syscall(SYS_close, fd);
    return (size_t)MAX(length, 0);
}

uint64_t system_parse_number(const char **text, unsigned base)
{
    uint64_t number = 0;

    for (;; (*text)++) {
        char character = **text;

        if (character >= '0' && character <= '9')
            number = number * base + (unsigned)(character - '0');
        else if (base == 16 && character >= 'a' && character <= 'f')
            number = number * base + (unsigned)(character - 'a' + 10);
        else
            break;
    }
    *text += **text != '\0';
    return number;
}

/* A line is: start-end permissions offset major:minor inode path */
static void parse_mapping(const char *line, struct system_mapping *mapping)
{
    mapping->start = system_parse_number(&line, 16);
    mapping->end = system_parse_number(&line, 16);
    line += strnlen(line, sizeof("rwxp"));
    mapping->offset = system_parse_number(&line, 16);
    system_parse_number(&line, 16);
    system_parse_number(&line, 16);
    mapping->inode = system_parse_number(&line, 10);
    while (*line == ' ')
        line++;
    mapping->path = line;
}

static bool search_maps(long fd, char *buffer, uintptr_t address, struct system_mapping *mapping)
{
    size_t used = 0;
    long count;

    while ((count = syscall(SYS_read, fd, buffer + used, MAPS_BUFFER_BYTES - used)) > 0) {
        char *end = buffer + used + count;
        char *line = buffer;

        for (char *newline; (newline = memchr(line, '\n', (size_t)(end - line)));) {
            *newline = '\0';
            parse_mapping(line, mapping);
            if (address < mapping->end)
                return address >= mapping->start;
            line = newline + 1;
        }
        used = (size_t)(end - line);
        memmove(buffer, line, used);
    }
    return false;
}

void system_find_mapping(uintptr_t address,
                         void (*found)(void *context, const struct system_mapping *mapping),
                         void *context)
{
    /* Unlike /proc/self, this still works after the main thread has ended. */
    long fd = syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return;

    /* Not on the stack, which may be a signal handler's or a coroutine's. */
    char *buffer = system_map(MAPS_BUFFER_BYTES, -1, 0);
    struct system_mapping mapping;
    if (buffer && search_maps(fd, buffer, address, &mapping))
        found(context, &mapping);
    system_unmap(buffer, MAPS_BUFFER_BYTES);
    syscall(SYS_close, fd);
}
