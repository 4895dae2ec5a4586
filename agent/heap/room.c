/* The module's own memory. */
#include "agent/heap/room.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "agent/system.h"

#define ADDRESS_SPACE_SHARE 16

static _Atomic uint64_t mapped_bytes;

void *room_map(size_t bytes)
{
    int saved_errno = errno;
    uint64_t total_bytes = atomic_fetch_add(&mapped_bytes, bytes) + bytes;
    bool fits = total_bytes <= system_limit(RLIMIT_AS) / ADDRESS_SPACE_SHARE;
    void *memory = fits ? system_map(bytes, -1, 0) : NULL;

    if (!memory)
        mapped_bytes -= bytes;
    errno = saved_errno;
    return memory;
}

void room_unmap(void *memory, size_t bytes)
{
    int saved_errno = errno;

    if (memory)
        mapped_bytes -= bytes;
    system_unmap(memory, bytes);
    errno = saved_errno;
}

void room_wipe_on_fork(void *memory, size_t bytes)
{
    int saved_errno = errno;

    syscall(SYS_madvise, memory, bytes, MADV_WIPEONFORK);
    errno = saved_errno;
}

/* The kernel fetches the mask before it finds that there is no such way to apply one. */
bool room_is_readable(uintptr_t address)
{
    int saved_errno = errno;
    bool is_readable =
        syscall(SYS_rt_sigprocmask, -1, address, NULL, sizeof(uint64_t)) < 0 && errno == EINVAL;

    errno = saved_errno;
    return address && is_readable;
}
