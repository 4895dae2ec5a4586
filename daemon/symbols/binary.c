/* Finds the file behind a mapping, and keeps one binary for each distinct content. */
#include "daemon/symbols/binary.h"

#include <dirent.h>
#include <limits.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include "daemon/symbols/binary_private.h"
#include "daemon/symbols/symbol_files.h"
#include "shared/util/file.h"
#include "shared/util/map.h"
#include "shared/util/memory.h"
#include "shared/util/text.h"

#define DELETED " (deleted)"

struct binary_set {
    ARRAY(struct binary *) binaries;
    struct map by_description; /* What the kernel said of a file, to the last answer. */
    struct map by_inode;       /* struct inode_key */
    struct map by_content;     /* struct content_key */
    struct binary *vdso;
    struct symbol_files *symbol_files; /* May be null. */
    int open_count;
    bool lacks_descriptors;
};

/* One version of one file. */
struct inode_key {
    uint64_t device;
    uint64_t inode;
    int64_t size;
    struct timespec modified;
};

/* A stripped copy has the build id of its original, but not the size. */
struct content_key {
    struct build_id build_id;
    int64_t size;
};

struct search {
    struct binary_set *set;
    pid_t pid;
    const char *path; /* With no mark of deletion. */
    uint64_t inode;
    struct build_id build_id;
};

struct binary_set *binary_set_create(void)
{
    return memory_new(1, sizeof(struct binary_set));
}

void binary_set_destroy(struct binary_set *set)
{
    if (!set)
        return;
    for (size_t index = 0; index < set->binaries.count; index++) {
        struct binary *binary = set->binaries.items[index];

        elf_file_close(binary->file);
        free(binary->path);
        free(binary->build_id);
        free(binary);
    }
    array_finish(&set->binaries);
    map_finish(&set->by_description);
    map_finish(&set->by_inode);
    map_finish(&set->by_content);
    free(set);
}

void binary_set_use_symbols(struct binary_set *set, struct symbol_files *files)
{
    set->symbol_files = files;
}

static struct binary *add_binary(const struct search *search, struct elf_file *file)
{
    struct binary *binary = memory_new(1, sizeof(*binary));

    *binary = (struct binary){
        .index = (uint32_t)search->set->binaries.count,
        .pid = search->pid,
        .path = text_copy(search->path),
        .build_id = build_id_format(file ? &file->build_id : &search->build_id),
        .file = file,
    };
    if (search->set->symbol_files)
        binary->given = symbol_files_match(search->set->symbol_files, search->path, file);
    array_append(&search->set->binaries, binary);
    return binary;
}

static bool is_usable(const struct binary *binary)
{
    return binary && binary->file && elf_file_is_intact(binary->file);
}

static struct inode_key inode_key(const struct stat *status)
{
    return (struct inode_key){status->st_dev, status->st_ino, status->st_size, status->st_mtim};
}

static bool matches(const struct search *search, const struct build_id *id, uint64_t inode)
{
    return search->build_id.size ? build_id_equal(&search->build_id, id) : search->inode == inode;
}

/* A descriptor is kept for good, so the more the binaries have, the more they leave to segments. */
static struct binary *add_if_room(const struct search *search, struct elf_file *file)
{
    struct binary_set *set = search->set;
    int quarter = getdtablesize() / 4;

    if (file_is_among_last(file->fd + MIN(set->open_count, quarter))) {
        set->lacks_descriptors = true;
        elf_file_close(file);
        return NULL;
    }
    set->open_count++;
    return add_binary(search, file);
}

/* Takes the file, and returns the binary that has its content; or null if it cannot be kept. */
static struct binary *adopt(const struct search *search, struct elf_file *file)
{
    if (!file->build_id.size)
        return add_if_room(search, file);

    struct content_key key = {file->build_id, file->status.st_size};
    union map_value *known = map_put(&search->set->by_content, &key, sizeof(key));
    if (is_usable(known->pointer))
        elf_file_close(file);
    else
        known->pointer = add_if_room(search, file);
    return known->pointer;
}

/* Returns the binary at `path` if it is the one searched for. */
static struct binary *try_path(const struct search *search, const char *path)
{
    struct stat status;
    if (stat(path, &status) < 0 || (!search->build_id.size && search->inode != status.st_ino))
        return NULL;

    struct inode_key key = inode_key(&status);
    struct binary *binary = map_get(&search->set->by_inode, &key, sizeof(key)).pointer;
    if (is_usable(binary) && matches(search, &binary->file->build_id, status.st_ino))
        return binary;

    struct elf_file *file = elf_file_open(path);
    if (!file || !matches(search, &file->build_id, file->status.st_ino)) {
        elf_file_close(file);
        return NULL;
    }
    key = inode_key(&file->status);
    binary = adopt(search, file);
    map_put(&search->set->by_inode, &key, sizeof(key))->pointer = binary;
    return binary;
}

static struct binary *try_in_process(const struct search *search, const char *entry,
                                     const char *rest)
{
    char *path = text_format("/proc/%d/%s%s", search->pid, entry, rest);
    struct binary *binary = try_path(search, path);

    free(path);
    return binary;
}

/* The only way to a deleted library. The kernel opens these links to a privileged user alone. */
static struct binary *try_mapped_files(const struct search *search)
{
    char *folder_path = text_format("/proc/%d/map_files", search->pid);
    DIR *folder = opendir(folder_path);
    struct binary *binary = NULL;

    free(folder_path);
    if (!folder)
        return NULL;
    for (const struct dirent *entry; !binary && (entry = readdir(folder));) {
        char target[PATH_MAX] = "";

        if (readlinkat(dirfd(folder), entry->d_name, target, sizeof(target) - 1) > 0 &&
            text_after(target, search->path))
            binary = try_in_process(search, "map_files/", entry->d_name);
    }
    closedir(folder);
    return binary;
}

static struct binary *try_by_name(const struct search *search)
{
    struct binary *binary = try_in_process(search, "root", search->path);

    return binary ? binary : try_path(search, search->path);
}

static struct binary *find_file(const struct search *search, const char *marked_path)
{
    struct binary *binary = NULL;
    bool is_marked = strcmp(marked_path, search->path) != 0;

    if (is_marked) {
        /* The mark may be part of the name. */
        struct search literal = *search;

        literal.path = marked_path;
        binary = try_by_name(&literal);
    }
    /* The successor of a deleted file may have its inode number, but not its build id. */
    if (!binary && (!is_marked || search->build_id.size))
        binary = try_by_name(search);
    if (!binary)
        binary = try_in_process(search, "exe", "");
    return binary ? binary : try_mapped_files(search);
}

static struct elf_file *copy_own_vdso(void)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel passes the address as a number. */
    const Elf64_Ehdr *image = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    int fd = image ? memfd_create("vdso", MFD_CLOEXEC) : -1;
    if (fd < 0)
        return NULL;

    /* The section headers come last. */
    size_t size = image->e_shoff + (size_t)image->e_shnum * image->e_shentsize;
    struct elf_file *file = file_write(fd, image, size) == 0 ? elf_file_reopen(fd) : NULL;
    close(fd);
    return file;
}

static bool runs_foreign_program(pid_t pid)
{
    char *path = text_format("/proc/%d/exe", pid);
    struct elf_file *program = elf_file_open(path);
    bool is_foreign = program && program->class == BINARY_FOREIGN;

    elf_file_close(program);
    free(path);
    return is_foreign;
}

/* The kernel gives the same vDSO to all processes of one word size. */
static struct binary *find_vdso(const struct search *search)
{
    if (runs_foreign_program(search->pid))
        return NULL;
    if (!search->set->vdso)
        search->set->vdso = add_binary(search, copy_own_vdso());
    return search->set->vdso;
}

static struct binary *find(const struct search *search, const char *marked_path)
{
    if (strcmp(marked_path, BINARY_VDSO_PATH) == 0)
        return find_vdso(search);
    if (marked_path[0] != '/' || (!search->inode && !search->build_id.size))
        return NULL;
    return find_file(search, marked_path);
}

static struct binary *find_or_add(const struct search *search, const char *marked_path)
{
    char *id = build_id_format(&search->build_id);
    char *key = text_format("%s %ju %s", id, (uintmax_t)search->inode, search->path);
    union map_value *last = map_put(&search->set->by_description, key, strlen(key));
    struct binary *known = last->pointer;

    free(key);
    free(id);
    /* With no build id the description is ambiguous: inode numbers repeat across file systems. */
    if (search->build_id.size && is_usable(known))
        return known;

    struct binary *binary = find(search, marked_path);
    if (binary && binary == search->set->vdso)
        return binary;
    /* An open file keeps its inode number from being reused. */
    if (!binary && known && (!known->file || is_usable(known)))
        binary = known;
    last->pointer = binary ? binary : add_binary(search, NULL);
    return last->pointer;
}

struct binary *binary_set_open(struct binary_set *set, pid_t pid, const struct mapped_file *file)
{
    char *path = text_copy(file->path);
    struct search search = {.set = set, .pid = pid, .path = path, .inode = file->inode};

    if (text_ends_with(path, DELETED))
        path[strlen(path) - strlen(DELETED)] = '\0';
    search.build_id.size = (uint8_t)MIN(file->build_id_size, sizeof(file->build_id));
    memcpy(search.build_id.bytes, file->build_id, search.build_id.size);

    struct binary *binary = find_or_add(&search, file->path);
    free(path);
    return binary;
}

bool binary_set_lacks_descriptors(const struct binary_set *set)
{
    return set->lacks_descriptors;
}

uint32_t binary_index(const struct binary *binary)
{
    return binary->index;
}

const char *binary_path(const struct binary *binary)
{
    return binary->path;
}

const char *binary_build_id(const struct binary *binary)
{
    return binary->build_id;
}

enum binary_class binary_class(const struct binary *binary)
{
    return binary->file ? binary->file->class : BINARY_UNREADABLE;
}

bool binary_has_gpu_code(const struct binary *binary)
{
    return binary->file && binary->file->has_gpu_code;
}
