/*
 * Joins one file's rows to the profile, and translates the file's ids. An id whose definition is
 * lost gives something unknown, so that what refers to it still counts.
 */
#pragma once

#include "cli/profile/profile.h"

struct linked_path {
    uint32_t node; /* For a hidden path, that of its nearest shown ancestor. */
    bool hidden;
};

struct linked_stack {
    uint32_t node;
    uint32_t location;
    struct frame inner; /* With the inlined functions. */
};

/* Adds what every profile has. */
void link_init(struct profile *profile);

/* Times stay on the file's clock, for clocks_align. */
void link_file(struct profile *profile, struct file *file, struct rows *rows);
/* Its first two steps. */
void link_code(struct profile *profile, struct file *file, struct rows *rows);
void link_tasks(struct profile *profile, struct file *file, struct rows *rows);

struct origin link_origin(struct profile *profile, struct file *file, uint32_t thread,
                          uint32_t path);
uint32_t link_process(struct profile *profile, struct file *file, uint32_t id);
uint32_t link_thread(struct profile *profile, struct file *file, uint32_t id);
/* Returns PROFILE_NONE for one that is not defined. */
uint32_t link_find_thread(const struct file *file, uint32_t id);
/* The function that makes the MPI call on a path. */
uint32_t link_caller_name(const struct profile *profile, const struct file *file, uint32_t path);
uint32_t link_name(const struct profile *profile, const struct file *file, uint32_t site);
struct linked_path link_path(struct profile *profile, const struct file *file, uint32_t id);
struct linked_stack link_stack(struct profile *profile, const struct file *file, uint32_t id);
