/* Indexes the lines of a perf map by address. Labels stay in the file: few are ever needed. */
#include "daemon/jit/map_file.h"

#include <ctype.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "shared/util/map.h"
#include "shared/util/memory.h"
#include "shared/util/text.h"

#define FILE_SIZE_MAX (256 * MIB)
#define CODE_SIZE_MAX (16 * MIB)
#define LINKS_MAX (1U << 21)
#define CELLS_MAX (1U << 19)
#define CELL_BITS 10
#define STEPS_MAX 4096
#define BLOCK_SIZE (64 * KIB)
#define TAIL_SIZE 64

/* The entries that touch one cell of addresses form a list, from the newest on. */
struct link {
    uint32_t entry;
    uint32_t next; /* An index plus 1, or 0. */
};

struct map_file {
    int fd;
    struct stat status; /* At the last read. */
    bool is_read;
    uint64_t position;
    bool is_in_long_line;
    char tail[TAIL_SIZE]; /* What precedes `position`. */
    struct map_file_health health;

    ARRAY(struct map_file_entry) entries;
    ARRAY(struct link) links;
    struct map cells; /* To the index of the first link, plus 1. */
};

struct map_file *map_file_create(int fd)
{
    struct map_file *file = memory_new(1, sizeof(*file));

    file->fd = fd;
    return file;
}

static void start_over(struct map_file *file)
{
    array_finish(&file->entries);
    array_finish(&file->links);
    map_finish(&file->cells);
    *file = (struct map_file){.fd = file->fd};
}

void map_file_destroy(struct map_file *file)
{
    if (!file)
        return;
    start_over(file);
    close(file->fd);
    free(file);
}

static const char *parse_number(const char *text, uint64_t *number)
{
    char *end;

    if (!isxdigit((unsigned char)*text))
        return NULL;
    *number = strtoull(text, &end, 16);
    return isblank((unsigned char)*end) ? end + strspn(end, " \t") : NULL;
}

const char *map_file_parse(const char *line, struct map_file_entry *entry)
{
    uint64_t size = 0;
    const char *rest = parse_number(line, &entry->start);

    rest = rest ? parse_number(rest, &size) : NULL;
    if (!rest || !*rest || size > CODE_SIZE_MAX || entry->start + size < entry->start)
        return NULL;
    entry->size = (uint32_t)size;
    return rest;
}

static void add_line(struct map_file *file, const char *line)
{
    struct map_file_entry entry = {.position = (uint32_t)file->position};

    if (!map_file_parse(line, &entry)) {
        file->health.malformed_lines += *line != '\0';
        return;
    }
    if (!entry.size)
        return;
    for (uint64_t cell = entry.start >> CELL_BITS;
         cell <= (entry.start + entry.size - 1) >> CELL_BITS; cell++) {
        union map_value *first = map_put(&file->cells, &cell, sizeof(cell));

        *array_push(&file->links) =
            (struct link){(uint32_t)file->entries.count, (uint32_t)first->number};
        first->number = file->links.count;
    }
    array_append(&file->entries, entry);
}

static bool is_full(const struct map_file *file)
{
    return file->links.count >= LINKS_MAX || file->cells.count >= CELLS_MAX ||
           file->position >= FILE_SIZE_MAX;
}

/* Returns whether there may be more. A last line with no newline is still being written. */
static bool read_block(struct map_file *file, char *block)
{
    ssize_t size = pread(file->fd, block, BLOCK_SIZE, (off_t)file->position);
    char *line = block;

    if (size <= 0)
        return false;
    for (char *end; !is_full(file) && (end = memchr(line, '\n', (size_t)(block + size - line)));
         line = end + 1) {
        *end = '\0';
        if (!file->is_in_long_line)
            add_line(file, line);
        file->is_in_long_line = false;
        file->position += (uint64_t)(end + 1 - line);
    }
    if (line == block && size == BLOCK_SIZE) {
        file->health.malformed_lines += !file->is_in_long_line;
        file->is_in_long_line = true;
        file->position += BLOCK_SIZE;
    }
    return size == BLOCK_SIZE;
}

static void read_tail(const struct map_file *file, char *tail)
{
    size_t size = MIN(file->position, TAIL_SIZE);

    memset(tail, 0, TAIL_SIZE);
    if (pread(file->fd, tail, size, (off_t)(file->position - size)) < 0)
        memset(tail, 0, TAIL_SIZE);
}

bool map_file_read(struct map_file *file, uint64_t bytes_max)
{
    struct stat status;
    char tail[TAIL_SIZE];

    if (fstat(file->fd, &status) < 0 ||
        (file->is_read && status.st_size == file->status.st_size &&
         memcmp(&status.st_mtim, &file->status.st_mtim, sizeof(status.st_mtim)) == 0))
        return false;
    read_tail(file, tail);
    if (memcmp(tail, file->tail, TAIL_SIZE) != 0 ||
        (file->is_read && status.st_size <= file->status.st_size))
        start_over(file);
    file->status = status;

    char *block = memory_resize(NULL, BLOCK_SIZE, 1);
    uint64_t start = file->position;
    bool has_more = true;
    while (has_more && !is_full(file) && file->position - start < bytes_max)
        has_more = read_block(file, block);
    free(block);
    file->health.is_capped = is_full(file);
    file->is_read = !has_more || is_full(file);
    read_tail(file, file->tail);
    return true;
}

bool map_file_is_read(const struct map_file *file)
{
    return file->is_read;
}

struct map_file_health map_file_health(const struct map_file *file)
{
    return file->health;
}

struct map_file_entry *map_file_find(struct map_file *file, uint64_t address)
{
    uint64_t cell = address >> CELL_BITS;
    uint64_t next = map_get(&file->cells, &cell, sizeof(cell)).number;

    for (int step = 0; next && step < STEPS_MAX; step++) {
        const struct link *link = &file->links.items[next - 1];
        struct map_file_entry *entry = &file->entries.items[link->entry];

        if (address - entry->start < entry->size)
            return entry;
        next = link->next;
    }
    return NULL;
}

char *map_file_label(const struct map_file *file, const struct map_file_entry *entry)
{
    char line[MAP_FILE_LINE_MAX + 1];
    ssize_t size = pread(file->fd, line, MAP_FILE_LINE_MAX, entry->position);
    struct map_file_entry found;

    line[MAX(size, 0)] = '\0';
    line[strcspn(line, "\r\n")] = '\0';

    const char *label = map_file_parse(line, &found);
    return label && found.start == entry->start && found.size == entry->size ? text_copy(label)
                                                                             : NULL;
}
