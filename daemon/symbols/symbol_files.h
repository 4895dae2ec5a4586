/* The files that --symbols gives for stripped binaries, and what became of each. */
#pragma once

#include "daemon/symbols/elf_file.h"
#include "daemon/symbols/listing.h"
#include "shared/util/text.h"

struct symbol_file {
    char *option;              /* BINARY=FILE, as it was given. */
    char *binary;              /* A file's name, or a path. */
    char *binary_path;         /* Where that leads from here, or null. */
    struct build_id binary_id; /* Of the file there, if it has one. */
    char *path;                /* Of a debug file, and absolute; null for a listing. */
    struct elf_file *debug;    /* Open from the first binary that it may be for. */
    struct listing listing;

    bool is_sought; /* The job has mapped the binary. */
    bool is_used;
    char *trouble; /* Why it cannot be read, or did not fit a binary; or null. */
};

struct symbol_files {
    ARRAY(struct symbol_file) files;
};

/*
 * Reads and checks the files of each BINARY=FILE. If they were given on another node, one that is
 * unusable here is only marked as such. Finish them even on failure.
 */
int symbol_files_init(struct symbol_files *files, const text_list *options, bool are_from_afar,
                      struct error *error);
void symbol_files_finish(struct symbol_files *files);

/* Returns the file for a binary that is mapped at `path`, or null. `binary` may be null. */
struct symbol_file *symbol_files_match(struct symbol_files *files, const char *path,
                                       struct elf_file *binary);
