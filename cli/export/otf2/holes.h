/*
 * Finds the messages and collectives that would make a reader pair the wrong ones.
 *
 * OTF2 has no numbers: the nth send of a channel goes with its nth receive. So where one side lacks
 * a number and has a later one, the other sides must lose that number too.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "shared/util/map.h"

/* A series of messages or, with the communicator alone, of collectives. */
struct hole_channel {
    uint64_t communicator;
    uint32_t sender; /* Like the next, plus 1. */
    uint32_t receiver;
    uint64_t tag;
};

/* All zeros is one that has seen nothing. */
struct holes {
    struct map sides;    /* From a channel and a side to the numbers that it has. */
    struct map channels; /* From a channel to the numbers that some side lacks. */
    bool overflowed;     /* There are more sides than it keeps. */
};

void holes_see(struct holes *holes, const struct hole_channel *channel, uint32_t side,
               uint32_t number);
/* Comes between the last holes_see() and the first holes_contain(). */
void holes_settle(struct holes *holes);
bool holes_contain(const struct holes *holes, const struct hole_channel *channel, uint32_t number);
void holes_finish(struct holes *holes);
