/* Moves one recording's frames from the stream to the depot. */
#pragma once

#include "daemon/collector/depot.h"
#include "daemon/nats/bus.h"

/* The depot has failed, and not NATS. */
#define INTAKE_NOT_STORED ENOSPC

/* What all intakes share. */
struct intake_room {
    struct depot *depot;
    size_t files_left;
    size_t bytes_left;
};

struct intake;

struct intake *intake_create(struct intake_room *room, const char *id);
void intake_destroy(struct intake *intake);

/*
 * Stores a bounded batch, and deletes its messages once it is on disk. Returns how many it has
 * read. After a failure, the next turn starts over at the oldest message.
 */
int intake_take_turn(struct intake *intake, struct bus *bus, struct error *error);
