/* Looks for debug files by debug link and by build id, and checks that they belong. */
#include "daemon/symbols/debug_file.h"

#include <elfutils/libdwelf.h>
#include <string.h>
#include <zlib.h>

#include "daemon/symbols/symbol_files.h"
#include "shared/util/text.h"

#define INSTALLED "/usr/lib/debug"
#define CHECKED_SIZE_MAX GIB

static bool has_checksum(struct elf_file *file, uint32_t expected)
{
    uint8_t block[32 * KIB];
    uLong checksum = 0;
    uint64_t offset = 0;

    if ((uint64_t)file->status.st_size > CHECKED_SIZE_MAX)
        return false;
    for (size_t size; (size = elf_file_read(file, offset, block, sizeof(block))); offset += size)
        checksum = crc32(checksum, block, (uInt)size);
    return checksum == expected;
}

static bool belongs(struct elf_file *debug, const struct elf_file *file, uint32_t checksum)
{
    /* A debug link may have the binary's own name. */
    if (debug->status.st_dev == file->status.st_dev && debug->status.st_ino == file->status.st_ino)
        return false;
    if (file->build_id.size)
        return build_id_equal(&debug->build_id, &file->build_id);
    return has_checksum(debug, checksum);
}

static void list_candidates(const struct binary *binary, text_list *paths, uint32_t *checksum)
{
    Elf *elf = elf_file_begin(binary->file);
    const char *link = elf ? dwelf_elf_gnu_debuglink(elf, checksum) : NULL;
    const char *slash = strrchr(binary->path, '/');

    if (link && slash && elf_file_is_intact(binary->file)) {
        int folder_size = (int)(slash - binary->path);

        array_append(paths, text_format("%.*s/%s", folder_size, binary->path, link));
        array_append(paths, text_format("%.*s/.debug/%s", folder_size, binary->path, link));
        array_append(paths, text_format(INSTALLED "%.*s/%s", folder_size, binary->path, link));
    }
    if (binary->build_id[0])
        array_append(paths, text_format(INSTALLED "/.build-id/%.2s/%s.debug", binary->build_id,
                                        binary->build_id + 2));
    elf_end(elf);
}

static struct elf_file *try_path(const struct binary *binary, const char *path, uint32_t checksum)
{
    struct elf_file *debug = elf_file_open(path);

    if (debug && belongs(debug, binary->file, checksum))
        return debug;
    elf_file_close(debug);
    return NULL;
}

/* It has been checked, and may have been deleted since. */
static struct elf_file *open_given(const struct symbol_file *given)
{
    if (!given || !given->debug || !elf_file_is_intact(given->debug))
        return NULL;
    return elf_file_reopen(given->debug->fd);
}

struct elf_file *debug_file_open(const struct binary *binary, bool *is_installed)
{
    struct elf_file *debug = open_given(binary->given);
    text_list paths = {0};
    uint32_t checksum = 0;

    list_candidates(binary, &paths, &checksum);
    for (size_t index = 0; !debug && index < paths.count; index++) {
        const char *path = paths.items[index];
        char *rooted = text_format("/proc/%d/root%s", binary->pid, path);

        debug = try_path(binary, rooted, checksum);
        if (!debug)
            debug = try_path(binary, path, checksum);
        *is_installed = debug && text_after(path, INSTALLED "/");
        free(rooted);
    }
    text_list_finish(&paths);
    return debug;
}
