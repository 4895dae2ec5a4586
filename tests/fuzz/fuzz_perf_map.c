/* Whatever a perf map holds and however it arrives, each line's code is found and has a name. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "daemon/jit/label.h"
#include "daemon/jit/map_file.h"
#include "shared/util/memory.h"

/* Wider code only makes a run slow. */
#define CODE_SIZE_MAX 0x10000

static void take_apart(const char *text)
{
    for (enum runtime runtime = RUNTIME_OTHER; runtime <= RUNTIME_NODE; runtime++) {
        struct label label;

        label_init(&label, text, runtime);
        assert(*label.name);
        label_finish(&label);
    }
}

/* The line is the file's last, so it wins. */
static void check(struct map_file *file, const struct map_file_entry *line)
{
    const struct map_file_entry *entry = map_file_find(file, line->start + line->size - 1);

    assert(entry && entry->start == line->start && entry->size == line->size);

    char *text = map_file_label(file, entry);
    if (text)
        take_apart(text);
    free(text);
}

static void append(struct map_file *file, int fd, const char *bytes, size_t size)
{
    ssize_t written = write(fd, bytes, size);

    assert(written == (ssize_t)size);
    map_file_read(file, UINT64_MAX);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int fd = memfd_create("map", MFD_CLOEXEC);
    struct map_file *file = map_file_create(fd);
    char *copy = memory_new(size + 1, 1);

    memcpy(copy, data, size);
    for (char *line = copy, *end; (end = memchr(line, '\n', (size_t)(copy + size - line)));
         line = end + 1) {
        size_t length = (size_t)(end - line);
        struct map_file_entry entry = {0};

        *end = '\0';

        bool is_code = map_file_parse(line, &entry) && entry.size;
        if (is_code && entry.size > CODE_SIZE_MAX)
            continue;
        append(file, fd, line, length);
        append(file, fd, "\n", 1);
        if (is_code && length < MAP_FILE_LINE_MAX)
            check(file, &entry);
    }
    free(copy);
    map_file_destroy(file);
    return 0;
}
