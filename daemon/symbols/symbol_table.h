/* The functions in a binary's symbol tables. Names stay in the file until they are asked for. */
#pragma once

#include "daemon/symbols/elf_file.h"
#include "daemon/symbols/listing.h"
#include "daemon/symbols/spans.h"

/* A section of null-terminated names. */
struct name_section {
    struct elf_file *file;
    uint64_t offset;
    uint64_t size;
};

struct symbol {
    uint32_t name;   /* An offset in the section, or an index in the listing's functions. */
    uint8_t section; /* An index in the table's `sections`, or one that stands for the listing. */
    bool is_local;
    bool is_untyped;  /* It may be data. */
    bool is_indirect; /* Its code only chooses the function that is called. */
};

/* All zeros is an empty one. */
struct symbol_table {
    ARRAY(struct name_section) sections;
    const struct listing *listing;
    ARRAY(struct symbol) symbols;
    span_list spans; /* Their values are indexes in `symbols`. */
};

/* Reads .dynsym and .symtab, and adds `debug` and `listing` unless null. All must outlive it. */
void symbol_table_init(struct symbol_table *table, struct elf_file *file, struct elf_file *debug,
                       const struct listing *listing);
void symbol_table_finish(struct symbol_table *table);
size_t symbol_table_memory(const struct symbol_table *table);

/* Returns the best name of a function from spans_find(), demangled and allocated, or null. */
char *symbol_table_name(const struct symbol_table *table, const struct span *function);

/* Returns the source file that the listing gives the function, allocated, or null. */
char *symbol_table_file(const struct symbol_table *table, const struct span *function);

/* Finds the names of the symbol table that has this header. */
bool name_section_init(struct name_section *names, struct elf_file *file, Elf *elf,
                       const GElf_Shdr *symbols);
/* Returns a symbol as it is spelled there, allocated, or null. */
char *name_section_read(const struct name_section *names, uint64_t offset);
