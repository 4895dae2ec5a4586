/* Opens ELF files, and notices when they change. */
#include "daemon/symbols/elf_file.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "daemon/symbols/machine.h"
#include "shared/util/memory.h"
#include "shared/util/text.h"

#define SEGMENTS_MAX 256
#define DYNAMIC_SIZE_MAX (64 * KIB)
#define SECTION_SIZE_MAX (256 * MIB)

static uint64_t nanoseconds(struct timespec time)
{
    return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_nsec;
}

bool build_id_equal(const struct build_id *a, const struct build_id *b)
{
    return a->size == b->size && memcmp(a->bytes, b->bytes, a->size) == 0;
}

char *build_id_format(const struct build_id *id)
{
    char *text = memory_new(2 * (size_t)id->size + 1, 1);

    for (size_t index = 0; index < id->size; index++)
        snprintf(text + 2 * index, 3, "%02x", id->bytes[index]);
    return text;
}

static struct build_id read_build_id(Elf *elf)
{
    struct build_id id = {0};
    const void *bytes = NULL;
    ssize_t size = elf ? dwelf_elf_gnu_build_id(elf, &bytes) : 0;

    if (size > 0) {
        id.size = (uint8_t)MIN((size_t)size, sizeof(id.bytes));
        memcpy(id.bytes, bytes, id.size);
    }
    return id;
}

/* What tells programs, libraries and the loader apart. */
struct linking {
    bool has_loader;
    bool needs_libraries;
    bool is_executable;
};

static void read_dynamic(Elf *elf, const GElf_Phdr *segment, struct linking *linking)
{
    Elf_Data *data = elf_getdata_rawchunk(elf, (int64_t)segment->p_offset,
                                          MIN(segment->p_filesz, DYNAMIC_SIZE_MAX), ELF_T_DYN);
    GElf_Dyn entry;

    for (int index = 0; gelf_getdyn(data, index, &entry) && entry.d_tag != DT_NULL; index++) {
        if (entry.d_tag == DT_NEEDED)
            linking->needs_libraries = true;
        if (entry.d_tag == DT_FLAGS_1 && (entry.d_un.d_val & DF_1_PIE))
            linking->is_executable = true;
    }
}

static bool read_headers(struct elf_file *file, Elf *elf)
{
    GElf_Ehdr header;
    if (!gelf_getehdr(elf, &header))
        return false;

    struct linking linking = {.is_executable = header.e_type == ET_EXEC};
    GElf_Phdr segment;
    for (int index = 0; index < SEGMENTS_MAX && gelf_getphdr(elf, index, &segment); index++) {
        if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X))
            array_append(&file->code, segment);
        else if (segment.p_type == PT_INTERP)
            linking.has_loader = true;
        else if (segment.p_type == PT_DYNAMIC)
            read_dynamic(elf, &segment, &linking);
    }

    if (header.e_machine != machine_elf_number || header.e_ident[EI_CLASS] != ELFCLASS64 ||
        header.e_ident[EI_DATA] != ELFDATA2LSB)
        file->class = BINARY_FOREIGN;
    else
        file->class = linking.is_executable && !linking.has_loader ? BINARY_STATIC : BINARY_DYNAMIC;
    /* Some linkers give a library an entry point, which nothing ever enters. */
    if (linking.has_loader || !linking.needs_libraries)
        file->entry = header.e_entry;
    file->build_id = read_build_id(elf);
    file->has_gpu_code = elf_file_section(elf, ".nv_fatbin", &(GElf_Shdr){0});
    return true;
}

/* Opening a device or a pipe may block or act, so the type is checked on a handle that cannot. */
static int open_regular(const char *path, struct stat *status)
{
    int handle = open(path, O_PATH | O_CLOEXEC);
    if (handle < 0)
        return -1;

    int fd = -1;
    if (fstat(handle, status) == 0 && S_ISREG(status->st_mode)) {
        char *link = text_format("/proc/self/fd/%d", handle);

        fd = open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        free(link);
    }
    close(handle);
    return fd;
}

struct elf_file *elf_file_open(const char *path)
{
    struct stat status;
    int fd = open_regular(path, &status);
    if (fd < 0)
        return NULL;

    struct elf_file *file = memory_new(1, sizeof(*file));
    file->fd = fd;
    file->status = status;
    file->intact_ctime_ns = nanoseconds(status.st_ctim);

    Elf *elf = elf_file_begin(file);
    bool is_elf = elf && read_headers(file, elf);
    elf_end(elf);
    if (is_elf)
        return file;
    elf_file_close(file);
    return NULL;
}

struct elf_file *elf_file_reopen(int fd)
{
    char *path = text_format("/proc/self/fd/%d", fd);
    struct elf_file *file = elf_file_open(path);

    free(path);
    return file;
}

void elf_file_close(struct elf_file *file)
{
    if (!file)
        return;
    close(file->fd);
    array_finish(&file->code);
    free(file);
}

bool elf_file_is_intact(struct elf_file *file)
{
    struct stat now;

    if (fstat(file->fd, &now) < 0 || now.st_size != file->status.st_size)
        return false;
    if (!file->build_id.size)
        return nanoseconds(now.st_mtim) == nanoseconds(file->status.st_mtim);
    if (nanoseconds(now.st_ctim) == file->intact_ctime_ns)
        return true;

    /* Deleting, renaming or touching a file changes that time too. */
    Elf *elf = elf_file_begin(file);
    struct build_id id = read_build_id(elf);
    elf_end(elf);
    if (!build_id_equal(&id, &file->build_id))
        return false;
    file->intact_ctime_ns = nanoseconds(now.st_ctim);
    return true;
}

size_t elf_file_read(struct elf_file *file, uint64_t offset, void *buffer, size_t size)
{
    ssize_t count = TEMP_FAILURE_RETRY(pread(file->fd, buffer, size, (off_t)offset));

    return count > 0 && elf_file_is_intact(file) ? (size_t)count : 0;
}

bool elf_file_address(const struct elf_file *file, uint64_t offset, uint64_t *address)
{
    array_for_each(segment, &file->code) {
        if (offset - segment->p_offset < segment->p_filesz) {
            *address = offset - segment->p_offset + segment->p_vaddr;
            return true;
        }
    }
    return false;
}

bool elf_file_offset(const struct elf_file *file, uint64_t address, uint64_t *offset)
{
    array_for_each(segment, &file->code) {
        if (address - segment->p_vaddr < segment->p_filesz) {
            *offset = address - segment->p_vaddr + segment->p_offset;
            return true;
        }
    }
    return false;
}

size_t elf_file_read_code(struct elf_file *file, uint64_t address, uint8_t *code, size_t size)
{
    uint64_t offset;

    return elf_file_offset(file, address, &offset) ? elf_file_read(file, offset, code, size) : 0;
}

static void start_libelf(void)
{
    elf_version(EV_CURRENT);
}

Elf *elf_file_begin(const struct elf_file *file)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, start_libelf);
    return elf_begin(file->fd, ELF_C_READ, NULL);
}

/* Returns the section's name, which is empty if it has no content. */
static const char *read_section_header(Elf *elf, Elf_Scn *section, GElf_Shdr *header)
{
    const char *name = NULL;
    size_t names;

    if (gelf_getshdr(section, header) && header->sh_type != SHT_NOBITS &&
        elf_getshdrstrndx(elf, &names) == 0)
        name = elf_strptr(elf, names, header->sh_name);
    return name ? name : "";
}

Elf_Scn *elf_file_section(Elf *elf, const char *name, GElf_Shdr *header)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (strcmp(read_section_header(elf, section, header), name) == 0)
            return section;
    }
    return NULL;
}

Elf_Data *elf_file_section_data(Elf_Scn *section)
{
    GElf_Shdr header;

    if (!gelf_getshdr(section, &header) || header.sh_size > SECTION_SIZE_MAX)
        return NULL;
    return elf_getdata(section, NULL);
}

static uint64_t loaded_size(struct elf_file *file, const GElf_Shdr *header)
{
    Elf64_Chdr compression = {0};

    /* gelf_getchdr() would read the whole section. */
    if (header->sh_flags & SHF_COMPRESSED)
        elf_file_read(file, header->sh_offset, &compression, sizeof(compression));
    return MIN(MAX(header->sh_size, compression.ch_size), UINT32_MAX);
}

static bool is_among(const char *name, const char *const *names)
{
    while (*names && strcmp(*names, name) != 0)
        names++;
    return *names;
}

uint64_t elf_file_select_dwarf(struct elf_file *file, Elf *elf, const char *const *wanted)
{
    uint64_t size = 0;

    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        const char *name = read_section_header(elf, section, &header);

        if (is_among(name, wanted)) {
            size += loaded_size(file, &header);
        } else if (strstr(name, "debug") || strcmp(name, ".gdb_index") == 0) {
            /* This includes .gnu_debugaltlink, whose target libdw would open and map unchecked. */
            header.sh_type = SHT_NOBITS;
            gelf_update_shdr(section, &header);
        }
    }
    return size;
}
