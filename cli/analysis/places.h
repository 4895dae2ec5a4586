/* Turns measured paths, call sites and sampled stacks into nodes of one tree of names. */
#pragma once

#include "cli/profile/profile.h"

/* Whether no MPI can let a member leave a collective before all have come. */
enum hold {
    HOLD_NOT_SURELY,
    HOLD_WITH_DATA,
    HOLD_ALWAYS,
};

static inline bool hold_is_sure(enum hold hold, uint64_t sent_bytes, uint64_t received_bytes)
{
    return hold == HOLD_ALWAYS || (hold == HOLD_WITH_DATA && sent_bytes && received_bytes);
}

/* One of a file's paths. */
struct path_place {
    uint32_t place;   /* 0 for the root. For an MPI call outside every region: its call site. */
    uint32_t outside; /* Where the thread is after leaving it. */
    uint32_t caller;  /* For such a call, the place of the function that makes it. */
    uint32_t name;
    bool is_known;
    bool is_hidden;
    bool is_mpi;
    bool is_in_mpi; /* It is an MPI call, or lies inside one. */
    bool is_poll;
    bool holds_all;
    uint8_t hold; /* An enum hold. */
};

typedef ARRAY(struct path_place) path_places;

struct places {
    struct profile *profile;
    struct tree *tree;
    path_places *paths; /* By file, then by id. */
    struct path_place unknown;
    ARRAY(uint32_t) of_paths; /* By the profile's path; 0 until it is needed, like the next. */
    ARRAY(uint32_t) of_stacks;
    ARRAY(uint32_t) of_work;
    ARRAY(uint32_t) sampled; /* By a call site's place: a whole stack that a sample had. */
};

/* Whether a function is of libc, a language's run time or perfd, and so not the job's own. */
bool places_name_is_of_system(const struct name *name);

void places_init(struct places *places, struct profile *profile, struct tree *tree);
void places_finish(struct places *places);

const struct path_place *places_resolve_path(struct places *places, uint32_t file, uint32_t id);

/* The result lasts until the next call. */
static inline const struct path_place *places_path(struct places *places, uint32_t file,
                                                   uint32_t id)
{
    const path_places *paths = &places->paths[file];

    return id < paths->count && paths->items[id].is_known ? &paths->items[id]
                                                          : places_resolve_path(places, file, id);
}

/* The job's own function that a sample was in, or that called the system's. */
uint32_t places_of_work(struct places *places, uint32_t stack);

/* The stack of the MPI call that a sample was in, or 0 if the sample does not tell. */
uint32_t places_of_call(struct places *places, const struct path_place *call, uint32_t stack);

/* Gives the whole stack in place of a call site or its function, if a sample has told it. */
uint32_t places_improve(struct places *places, uint32_t place);
