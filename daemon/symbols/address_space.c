/* Keeps a process's executable mappings sorted and disjoint. */
#include "daemon/symbols/address_space.h"

#include <errno.h>
#include <string.h>

#include "shared/util/file.h"
#include "shared/util/text.h"

#define MAPS_SIZE_MAX (64 * MIB)

void address_space_finish(struct address_space *space)
{
    array_finish(&space->mappings);
}

void address_space_copy(struct address_space *to, const struct address_space *from)
{
    array_resize(&to->mappings, from->mappings.count);
    for (size_t index = 0; index < from->mappings.count; index++)
        to->mappings.items[index] = from->mappings.items[index];
}

static size_t first_ending_after(const struct address_space *space, uint64_t address)
{
    return array_bisect(mapping, &space->mappings, mapping->end > address);
}

void address_space_map(struct address_space *space, const struct mapping *mapping)
{
    if (mapping->start >= mapping->end)
        return;

    const struct mapping *old = space->mappings.items;
    size_t old_count = space->mappings.count;
    size_t first = first_ending_after(space, mapping->start);
    size_t last = first;
    while (last < old_count && old[last].start < mapping->end)
        last++;

    /* The overlapped ones give way to the new one and to what sticks out on either side. */
    struct mapping pieces[3];
    size_t count = 0;
    if (first < last && old[first].start < mapping->start) {
        pieces[count] = old[first];
        pieces[count++].end = mapping->start;
    }
    pieces[count++] = *mapping;
    if (first < last && old[last - 1].end > mapping->end) {
        pieces[count] = old[last - 1];
        pieces[count].offset += mapping->end - pieces[count].start;
        pieces[count++].start = mapping->end;
    }

    size_t new_count = old_count - (last - first) + count;
    struct mapping *items = array_resize(&space->mappings, MAX(old_count, new_count));
    memmove(items + first + count, items + last, (old_count - last) * sizeof(*items));
    memcpy(items + first, pieces, count * sizeof(*items));
    array_resize(&space->mappings, new_count);
}

/* Reads "START-END PERMISSIONS OFFSET DEVICE INODE PATH". Returns whether it is executable. */
static bool parse_line(char *line, struct mapping *mapping, struct mapped_file *file)
{
    char *fields[5];

    for (size_t index = 0; index < LENGTH(fields); index++) {
        fields[index] = strsep(&line, " ");
        if (!fields[index])
            return false;
    }

    const char *dash = strchr(fields[0], '-');
    if (!dash || !strchr(fields[1], 'x'))
        return false;
    mapping->start = strtoull(fields[0], NULL, 16);
    mapping->end = strtoull(dash + 1, NULL, 16);
    mapping->offset = strtoull(fields[2], NULL, 16);
    file->inode = strtoull(fields[4], NULL, 10);
    file->path = line ? line + strspn(line, " ") : "";
    if (!file->path[0]) {
        /* As perf_event describes anonymous memory. */
        file->path = "//anon";
        mapping->offset = mapping->start;
    }
    return true;
}

int address_space_read(struct address_space *space, struct binary_set *binaries, pid_t pid)
{
    char *path = text_format("/proc/%d/maps", pid);
    char *text = file_read(path, MAPS_SIZE_MAX, NULL);
    int code = errno;

    free(path);
    if (!text)
        return -code;

    struct address_space fresh = {0};
    /* A last line with no newline was cut short. */
    for (char *line = text, *end; (end = strchr(line, '\n')); line = end + 1) {
        struct mapping mapping = {0};
        struct mapped_file file = {0};

        *end = '\0';
        if (parse_line(line, &mapping, &file)) {
            mapping.binary = binary_set_open(binaries, pid, &file);
            address_space_map(&fresh, &mapping);
        }
    }
    free(text);
    /* The list of a process that has ended is empty until it is reaped. */
    if (!fresh.mappings.count)
        return -ESRCH;
    address_space_finish(space);
    *space = fresh;
    return 0;
}

struct code_location address_space_locate(const struct address_space *space, uint64_t address)
{
    size_t index = first_ending_after(space, address);

    if (index == space->mappings.count || address < space->mappings.items[index].start)
        return (struct code_location){.offset = address};

    const struct mapping *mapping = &space->mappings.items[index];
    return (struct code_location){mapping->binary, address - mapping->start + mapping->offset};
}

bool address_space_has_file(const struct address_space *space, const char *name_prefix)
{
    array_for_each(mapping, &space->mappings) {
        if (text_after(basename(binary_path(mapping->binary)), name_prefix))
            return true;
    }
    return false;
}
