/*
 * An open ELF file that any thread may read. It is read and never mapped, and what was read counts
 * only while the file is intact, so overwriting it can neither crash nor mislead the reader.
 */
#pragma once

#include <elfutils/libdw.h>
#include <gelf.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/stat.h>

#include "daemon/symbols/binary.h"
#include "shared/util/array.h"

struct build_id {
    uint8_t size;
    uint8_t bytes[63]; /* Zeros follow the id. */
};

struct elf_file {
    int fd;
    struct stat status;               /* When it was opened. */
    _Atomic uint64_t intact_ctime_ns; /* The last change that left the content alone. */
    struct build_id build_id;
    enum binary_class class;
    bool has_gpu_code;
    uint64_t entry;        /* The address at which a process starts; 0 in a library. */
    ARRAY(GElf_Phdr) code; /* The executable segments. */
};

/* Returns null unless the path leads to a regular file in ELF format. Opens nothing else. */
struct elf_file *elf_file_open(const char *path);
/* The same for the file behind a descriptor, which stays the caller's. */
struct elf_file *elf_file_reopen(int fd);
void elf_file_close(struct elf_file *file);

/* Whether the content is still what it was when the file was opened. */
bool elf_file_is_intact(struct elf_file *file);

/* Returns the number of bytes read, which is 0 if the file is not intact. */
size_t elf_file_read(struct elf_file *file, uint64_t offset, void *buffer, size_t size);
/* The same, by an address in the file's own tables. */
size_t elf_file_read_code(struct elf_file *file, uint64_t address, uint8_t *code, size_t size);

/* These convert between code's offset in the file and its address in the file's own tables. */
bool elf_file_address(const struct elf_file *file, uint64_t offset, uint64_t *address);
bool elf_file_offset(const struct elf_file *file, uint64_t address, uint64_t *offset);

/* Returns a handle for the calling thread alone, or null. Call elf_file_is_intact() after use. */
Elf *elf_file_begin(const struct elf_file *file);

/* Returns null if there is no such section, or if its content was stripped. */
Elf_Scn *elf_file_section(Elf *elf, const char *name, GElf_Shdr *header);

/* Returns null if the section is larger than any real one. */
Elf_Data *elf_file_section_data(Elf_Scn *section);

/*
 * libdw loads and decompresses every DWARF section that it sees. This hides from the handle all but
 * those in `wanted`, which ends with a null, and returns the memory that they will take.
 */
uint64_t elf_file_select_dwarf(struct elf_file *file, Elf *elf, const char *const *wanted);

bool build_id_equal(const struct build_id *a, const struct build_id *b);
/* Returns it allocated, in hexadecimal. */
char *build_id_format(const struct build_id *id);
