/*
 * What stands for JIT code in a stack. Its addresses mean nothing outside their process, so a place
 * is a number in a module that has no file. Code that has its name when it is sampled has one place
 * for each function, in all processes. Other code has one for each address, which is named later.
 */
#pragma once

#include "daemon/jit/program.h"
#include "daemon/recorder.h"

struct jit_place {
    struct code_location location;
    Perfd__V1__Site *site; /* Null past the cap on sites. */
    uint32_t samples;      /* Those with this innermost frame, while it has no name. */
    bool is_named;
    bool is_python;
};

struct jit_places {
    struct recorder *recorder;
    ARRAY(struct jit_place) all;
    struct map by_label;
    uint32_t overflow; /* The one for all that came after the cap, or 0. */
};

void jit_places_finish(struct jit_places *places);

/* The place lasts until the next call. */
struct jit_place *jit_places_find(struct jit_places *places, struct jit_program *program,
                                  uint64_t address);

/* Names the program's waiting places from what has been read of its map. */
void jit_places_settle(struct jit_places *places, struct jit_program *program);

/* Returns null unless the location is a place's. */
struct jit_place *jit_places_at(struct jit_places *places, struct code_location location);
