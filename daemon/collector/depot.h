/*
 * A collector's folder. It stores each frame once, however often and from however many senders it
 * comes. Any thread may call these, but one at a time for each shelf.
 *
 * They fail with -EINVAL over what a sender gave. That changes nothing. Any other failure may
 * pass, and after it the shelf is only closed.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "shared/util/error.h"

struct depot;
/* One sender's hold on one file. */
struct shelf;

struct depot_request {
    const char *name;
    const uint8_t *first_frame;
    size_t first_frame_size;
    uint64_t resend_from; /* The sender has every frame from this number on. */
};

/* Makes the folder if its parent exists. Unless it is quiet, it logs each new recording. */
int depot_create(const char *path, bool is_quiet, struct depot **depot, struct error *error);
void depot_destroy(struct depot *depot);
/* Absolute. */
const char *depot_path(const struct depot *depot);

/* After a crash, it cuts off what is damaged and can be sent again. */
int depot_open(struct depot *depot, const struct depot_request *request, struct shelf **shelf,
               struct error *error);
void shelf_close(struct shelf *shelf);

/* The recording's absolute path. */
const char *shelf_folder(const struct shelf *shelf);

/* Checks the frame, and appends it unless the file has that number or a later one. */
int shelf_add(struct shelf *shelf, const uint8_t *frame, size_t size, struct error *error);

/* Waits until all is on disk, and gives the number after the last frame. */
int shelf_sync(struct shelf *shelf, uint64_t *next, struct error *error);
