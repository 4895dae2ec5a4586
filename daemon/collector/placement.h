/* Finds or makes the file in a collector's folder that a first frame belongs to. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "shared/util/error.h"

struct placement {
    int fd;        /* Of the file, which starts with that frame. */
    int folder_fd; /* Of the recording. */
    char *folder;  /* Its name, allocated. */
    bool is_new_recording;
};

/*
 * Another job's recording of that name is left alone, and this one gets NAME.2.perfd or the next.
 * It follows no link. Only one caller at a time may work on `root_fd`. Fails with -EINVAL for a
 * name or a frame that is not allowed.
 */
int placement_find(int root_fd, const char *name, const uint8_t *first_frame, size_t size,
                   struct placement *placement, struct error *error);
