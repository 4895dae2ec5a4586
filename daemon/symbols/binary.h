/*
 * The executables and libraries that the job has mapped. Each is opened once, as soon as it is
 * seen, and stays open, so it can be read after it is deleted or rebuilt.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

struct binary;
struct binary_set;
struct symbol_files;

/* A file as the kernel described it when it was mapped. */
struct mapped_file {
    const char *path; /* As the process sees it; also "[vdso]", "//anon" or "... (deleted)". */
    uint64_t inode;   /* 0 if unknown. */
    uint8_t build_id[20];
    size_t build_id_size; /* 0 if unknown. */
};

struct binary_set *binary_set_create(void);
void binary_set_destroy(struct binary_set *set);

/* Binaries that are seen from now on take their names from these files, which outlive the set. */
void binary_set_use_symbols(struct binary_set *set, struct symbol_files *files);

/*
 * Returns the binary that `pid` has mapped, which may have ended since. It is never null: where the
 * file is gone, or is now another one, the binary has no content and yields no names.
 */
struct binary *binary_set_open(struct binary_set *set, pid_t pid, const struct mapped_file *file);

/* Whether a binary has no content only because too few descriptors were left to keep it open. */
bool binary_set_lacks_descriptors(const struct binary_set *set);

/* Counts from 0, in the order of first sight. */
uint32_t binary_index(const struct binary *binary);
const char *binary_path(const struct binary *binary);
/* In hexadecimal, or empty. */
const char *binary_build_id(const struct binary *binary);

enum binary_class {
    BINARY_UNREADABLE, /* No file, or not ELF. */
    BINARY_FOREIGN,    /* For another processor or word size. */
    BINARY_STATIC,     /* An executable that no loader runs, so nothing can be preloaded. */
    BINARY_DYNAMIC,
};

enum binary_class binary_class(const struct binary *binary);
bool binary_has_gpu_code(const struct binary *binary);
