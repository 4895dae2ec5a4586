/*
 * Hydra names each launch kvs_PID_GROUP_RANDOM_HOST. A rank may ask its proxy for that name, but
 * then counts as failed unless it goes on to use MPI. So the name is read from the proxy's heap.
 */
#include "cli/launch/hydra.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "shared/util/hash.h"
#include "shared/util/memory.h"
#include "shared/util/procfs.h"
#include "shared/util/text.h"

#define NAME_START "kvs_"
#define NAME_NUMBERS 3
#define HEAP_SIZE_MAX (64 * MIB)

char *hydra_read_address(pid_t pid)
{
    static const char option[] = "--control-port";
    size_t size = 0;
    char *line = procfs_read(pid, 0, "cmdline", &size);
    const char *found = line ? memmem(line, size, option, sizeof(option)) : NULL;
    char *address = found ? text_copy(found + sizeof(option)) : NULL;

    free(line);
    return address;
}

/* Returns the heap's size, or 0. */
static size_t find_heap(pid_t pid, uint64_t *start)
{
    char *maps = procfs_read(pid, 0, "maps", NULL);
    char *line = maps ? strstr(maps, "[heap]") : NULL;
    uint64_t end = 0;

    *start = 0;
    if (line) {
        while (line > maps && line[-1] != '\n')
            line--;
        *start = strtoull(line, &line, 16);
        end = strtoull(line + 1, NULL, 16);
    }
    free(maps);
    return MIN(end - *start, HEAP_SIZE_MAX);
}

/* Returns the length of the name without its host, or 0 if the text is none. */
static size_t measure_name(const char *text)
{
    const char *end = text + strlen(NAME_START);

    for (int i = 0; i < NAME_NUMBERS; i++) {
        size_t digits = strspn(end, "0123456789");

        if (!digits || end[digits] != '_')
            return 0;
        end += digits + 1;
    }
    return (size_t)(end - text);
}

uint64_t hydra_read_launch(pid_t proxy)
{
    char path[64];
    uint64_t start;
    uint64_t launch = 0;
    size_t size = find_heap(proxy, &start);
    char *heap = memory_new(size + 1, 1);

    snprintf(path, sizeof(path), "/proc/%d/mem", (int)proxy);

    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t count = fd < 0 ? 0 : pread(fd, heap, size, (off_t)start);
    const char *end = heap + MAX(count, 0);
    for (const char *at = heap;
         !launch && (at = memmem(at, (size_t)(end - at), NAME_START, strlen(NAME_START))); at++) {
        if (measure_name(at))
            launch = hash_bytes(at, measure_name(at));
    }
    if (fd >= 0)
        close(fd);
    free(heap);
    return launch;
}
