/* The steps of profile_load(), for a caller that keeps the files' rows itself. */
#pragma once

#include "cli/profile/profile.h"
#include "shared/util/text.h"

struct loader {
    struct profile *profile;
    struct map hosts;
};

/* Lists a folder's files in order, or else the one file that the path names. */
int load_list_files(const char *path, text_list *paths, struct error *error);

void loader_init(struct loader *loader);

/*
 * Sorts some lists of the rows. Their strings must come from one pool for all files, and outlive
 * the profile. `failure` is why the file cannot be read, or null.
 */
struct file *loader_add(struct loader *loader, const char *path, struct rows *rows,
                        struct store_health health, const char *failure);

struct profile *loader_finish(struct loader *loader, const char *path);
