/* The agent's side of the segment. */
#include "agent/segment.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "agent/system.h"

/* Under `ulimit -v`, the segment takes at most this share, and private memory about as much. */
#define ADDRESS_SPACE_SHARE 32
#define HALVINGS_MAX 10
#define SLOTS_WANTED 8

static uint32_t slots_within_limits(const struct segment_geometry *geometry)
{
    uint64_t bytes = MIN(system_limit(RLIMIT_FSIZE), system_limit(RLIMIT_AS) / ADDRESS_SPACE_SHARE);
    uint64_t head_bytes = segment_head_bytes(geometry);

    if (bytes < head_bytes)
        return 0;
    return (uint32_t)MIN((bytes - head_bytes) / slot_bytes(geometry), SEGMENT_SLOTS_MAX);
}

/* Halves every cap until a few threads fit within the process's limits. */
static struct segment_geometry choose_geometry(const struct agent_settings *settings)
{
    struct segment_geometry geometry = {.page_bytes = (uint32_t)getauxval(AT_PAGESZ)};
    uint64_t ring = AGENT_RING_BYTES_MIN;

    while (ring < MIN(settings->ring_bytes, AGENT_RING_BYTES_MAX))
        ring *= 2;
    for (int halvings = 0; halvings <= HALVINGS_MAX && geometry.slots < SLOTS_WANTED; halvings++) {
        geometry.names = SEGMENT_NAMES_MAX >> halvings;
        geometry.text_bytes = SEGMENT_TEXT_MAX >> halvings;
        geometry.nodes = SEGMENT_NODES_MAX >> halvings;
        geometry.sums = SEGMENT_SUMS_MAX >> halvings;
        geometry.ring_words = MAX(ring >> halvings, AGENT_RING_BYTES_MIN) / sizeof(uint64_t);
        if (settings->flags & AGENT_HEAP)
            geometry.heap_places = geometry.names * HEAP_PLACES_PER_NAME;
        geometry.slots = slots_within_limits(&geometry);
    }
    return geometry;
}

static uint64_t inode_of(long fd)
{
    struct stat status = {0};

    return syscall(SYS_fstat, fd, &status) < 0 ? 0 : status.st_ino;
}

/* The job gets the same descriptor numbers as it would without perfd. */
static long move_out_of_the_way(long fd)
{
    uint64_t floor = MIN(system_limit(RLIMIT_NOFILE), 1024) * 7 / 8;
    long moved = syscall(SYS_fcntl, fd, F_DUPFD_CLOEXEC, floor);

    if (moved < 0)
        return fd;
    syscall(SYS_close, fd);
    return moved;
}

int segment_create(struct segment *segment, const struct segment_geometry *inherited,
                   const struct agent_settings *settings)
{
    struct segment_geometry geometry = inherited ? *inherited : choose_geometry(settings);

    geometry.slots = slots_within_limits(&geometry);
    size_t bytes = segment_slot_offset(&geometry, geometry.slots);
    /* Trying would raise SIGXFSZ. */
    if (bytes > system_limit(RLIMIT_FSIZE))
        return -EFBIG;

    long fd = syscall(SYS_memfd_create, SEGMENT_FILE_NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd < 0)
        return -errno;
    fd = move_out_of_the_way(fd);

    struct segment_header *header = NULL;
    if (syscall(SYS_ftruncate, fd, bytes) == 0 &&
        syscall(SYS_fcntl, fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0)
        header = system_map(segment_head_bytes(&geometry), (int)fd, 0);
    if (!header) {
        int code = errno;

        syscall(SYS_close, fd);
        return -code;
    }
    header->version = SEGMENT_VERSION;
    header->geometry = geometry;
    header->pid = (int32_t)syscall(SYS_getpid);
    *segment = (struct segment){
        .header = header,
        .geometry = geometry,
        .fd = (int)fd,
        .inode = inode_of(fd),
        .mapped_end = (char *)header + segment_head_bytes(&geometry),
    };
    return 0;
}

/* The job may have closed the descriptor, and opened something else under its number. */
static bool descriptor_is_ours(const struct segment *segment)
{
    return inode_of(segment->fd) == segment->inode &&
           syscall(SYS_fcntl, segment->fd, F_GET_SEALS) & F_SEAL_SHRINK;
}

void segment_close(struct segment *segment)
{
    if (descriptor_is_ours(segment))
        syscall(SYS_close, segment->fd);
    segment->fd = -1;
}

bool segment_claim(_Atomic uint32_t *used, uint32_t amount, uint32_t limit, uint32_t *start)
{
    *start = *used;
    do {
        if (amount > limit - *start)
            return false;
    } while (!atomic_compare_exchange_weak(used, start, *start + amount));
    return true;
}

/* Needs no descriptor: from an old size of 0, mremap maps the same file again, at any length. */
static char *map_after(char *mapped_end, size_t page_bytes, size_t bytes)
{
    long address =
        syscall(SYS_mremap, mapped_end - page_bytes, 0, page_bytes + bytes, MREMAP_MAYMOVE);

    return address == -1 ? NULL : (char *)address + page_bytes;
}

struct segment_slot *segment_map_slot(struct segment *segment, uint32_t index)
{
    const struct segment_geometry *geometry = &segment->geometry;
    size_t bytes = slot_bytes(geometry);
    char *slot = descriptor_is_ours(segment)
                     ? system_map(bytes, segment->fd, segment_slot_offset(geometry, index))
                     : map_after(segment->mapped_end, geometry->page_bytes, bytes);

    if (slot)
        segment->mapped_end = slot + bytes;
    return (struct segment_slot *)slot;
}
