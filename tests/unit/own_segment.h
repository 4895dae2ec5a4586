/* The segment of the agent in the test's own process. */
#pragma once

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "shared/segment/layout.h"
#include "tests/unit/unit.h"

static inline int find_segment(void)
{
    for (int fd = 0; fd < 1024; fd++) {
        char link[32];
        char target[64] = "";

        snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
        if (readlink(link, target, sizeof(target) - 1) > 0 && strstr(target, SEGMENT_FILE_NAME))
            return fd;
    }
    return -1;
}

struct view {
    struct segment_header *header;
    struct segment_slot *slot;
    size_t bytes;
};

/* Maps the segment as far as the newest slot. */
static inline struct view map_segment(void)
{
    struct segment_header header;
    int fd = find_segment();

    assert_int_equal(pread(fd, &header, sizeof(header), 0), sizeof(header));
    assert_int_equal(header.magic, SEGMENT_MAGIC);

    size_t bytes = segment_slot_offset(&header.geometry, header.slot_count);
    char *start = mmap(NULL, bytes, PROT_READ, MAP_SHARED, fd, 0);
    assert_true(start != MAP_FAILED);
    return (struct view){(struct segment_header *)start,
                         (struct segment_slot *)(start + bytes - slot_bytes(&header.geometry)),
                         bytes};
}
