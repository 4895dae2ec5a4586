/* The node's counters of traffic and energy, as sysfs has them. */
#pragma once

#include "daemon/record/series.h"

/* A number that only grows, in a file that stays open. */
struct dial {
    int fd;
    uint32_t field; /* Among the file's numbers, from 0. */
    uint64_t range; /* It starts again at 0 after this; 0 if it does not. */
    uint64_t stuck; /* It stops here; 0 if it does not. */
    uint64_t last;
};

/* One series: the sum of its dials, such as those of all disks. */
struct meter {
    char *name;
    double scale; /* From a dial's steps to the series' unit. */
    struct series series;
    ARRAY(struct dial) dials;
};

struct meters {
    struct recorder *recorder;
    ARRAY(struct meter) list;
    size_t dial_count;
};

struct dial_options {
    const char *name;
    const char *unit;
    double scale;
    uint32_t field;
    uint64_t range;
    uint64_t stuck;
};

/* Opens FOLDER/FILE, and takes its first reading. Returns 0 or a negative errno. */
int meters_add(struct meters *meters, const char *folder, const char *file,
               const struct dial_options *options);
void meters_read(struct meters *meters, uint64_t time_ns);
void meters_finish(struct meters *meters);

/* Returns the first number in FOLDER/FILE, or 0. */
uint64_t meters_read_number(const char *folder, const char *file);
