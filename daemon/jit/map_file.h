/* Follows a perf map: a file that may grow or be written anew, with "START SIZE LABEL" per line. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define MAP_FILE_LINE_MAX 4096

struct map_file;

struct map_file_entry {
    uint64_t start;
    uint32_t size;
    uint32_t position; /* Of its line. */
    uint32_t value;    /* The caller's; 0 at first. */
};

struct map_file_health {
    uint64_t malformed_lines;
    bool is_capped;
};

/* Takes over the descriptor. Nothing is read yet. */
struct map_file *map_file_create(int fd);
void map_file_destroy(struct map_file *file);

/* Reads what is new, up to about that many bytes. Returns whether the file has changed. */
bool map_file_read(struct map_file *file, uint64_t bytes_max);

/* Whether all that the last read saw has been taken in. */
bool map_file_is_read(const struct map_file *file);
struct map_file_health map_file_health(const struct map_file *file);

/* Returns the last entry that holds the address, or null. It lasts until the next read. */
struct map_file_entry *map_file_find(struct map_file *file, uint64_t address);

/* Returns an entry's label, allocated, or null if the file has another line there by now. */
char *map_file_label(const struct map_file *file, const struct map_file_entry *entry);

/* Returns the label in a line that has no newline, or null if the line is malformed. */
const char *map_file_parse(const char *line, struct map_file_entry *entry);
