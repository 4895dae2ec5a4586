/* Pairs the two sides of each message, and gathers the members of each collective. */
#pragma once

#include "cli/analysis/analysis.h"
#include "cli/analysis/numbering.h"

/* A thread's arrival at an operation. */
struct arrival {
    uint32_t thread; /* PROFILE_NONE if it is not known. */
    uint64_t time_ns;
};

#define ARRIVAL_UNKNOWN ((struct arrival){PROFILE_NONE, 0})

/* The call that a record lies in. */
struct caller {
    struct arrival arrival;
    uint32_t process;
    int32_t rank;
    uint64_t idle_since_ns; /* When its previous MPI call ended. */
    bool holds_all;
    uint8_t hold; /* An enum hold. */
};

struct meeting_key {
    uint64_t hash;
    int32_t sender;
    int32_t receiver;
};

/* One side of a message. */
struct side {
    struct arrival start;  /* The call that sent it, or posted its receive. */
    struct arrival finish; /* The call that completed its receive. */
    uint64_t idle_since_ns;
};

enum meeting_kind {
    MEETING_SEND,
    MEETING_RECEIVE,
    MEETING_COLLECTIVE,
    MEETING_MEMBER, /* One rank's part in a collective. */
};

struct meeting {
    enum meeting_kind kind;
    uint32_t references;
    bool is_settled; /* Nothing more will be learned of it. */
    bool is_matched;
    bool is_probe; /* A receive that takes nothing. */
    struct meeting_key key;
    uint64_t created_ns;
    uint64_t communicator;
    union {
        struct meeting *next_spare;
        struct {
            struct side own;
            struct side other;
            uint64_t bytes;
            uint64_t ticket_key; /* Of a send that has not ended, or 0. */
        };
        struct {
            struct arrival latest;
            struct arrival root;
            uint32_t size;
            uint32_t arrived;
            struct arrival *arrivals; /* By the profile's rank, if members wait for neighbours. */
        };
        struct {
            struct meeting *collective; /* A reference. */
            struct arrival awaited;     /* The last one that it can have waited for. */
            bool met_all;               /* All had arrived when it left. */
            bool needs_root;
            bool needs_all;
            bool is_held; /* It cannot have left before the last had come. */
            uint32_t neighbour_count;
            uint32_t *neighbours; /* Indexes of the profile's ranks; null if it needs all. */
        };
    };
};

#define RECENT_POSTS 4

/* A posted receive. Most end before many more are posted, and then need no place in the map. */
struct post {
    uint32_t ticket; /* 0 if there is none. */
    uint32_t thread;
    uint64_t time_ns;
};

struct matching {
    const struct profile *profile;
    struct pairing *pairing;
    const bool *has_timeline; /* By the profile's rank. */
    size_t timeline_ranks;
    struct map open;
    struct post (*posts)[RECENT_POSTS]; /* By process, then by ticket. */
    struct meeting *spares;
    struct numbering *numbering; /* Null if all ranks count from the start. */
};

/* Ranks, as they are stored. */
typedef ARRAY(uint64_t) neighbour_list;

void matching_init(struct matching *matching, const struct profile *profile,
                   const bool *has_timeline, struct pairing *pairing);
void matching_finish(struct matching *matching);
void matching_release(struct matching *matching, struct meeting *meeting);

/*
 * These take a record's values, with number and ticket decoded. They return a reference to what the
 * call waits for, or null.
 */
struct meeting *matching_send(struct matching *matching, const struct caller *caller,
                              const uint64_t *values);
struct meeting *matching_receive(struct matching *matching, const struct caller *caller,
                                 const uint64_t *values);
struct meeting *matching_probe(struct matching *matching, const struct caller *caller,
                               const uint64_t *values);
struct meeting *matching_collective(struct matching *matching, const struct caller *caller,
                                    const uint64_t *values, const neighbour_list *neighbours);
struct meeting *matching_done(struct matching *matching, const struct caller *caller,
                              const uint64_t *values);
void matching_post(struct matching *matching, const struct caller *caller, const uint64_t *values);
void matching_number(struct matching *matching, const struct caller *caller,
                     const uint64_t *values);

/* The call that waits for the meeting ends. Every earlier arrival must have been seen. */
void matching_leave(struct matching *matching, struct meeting *meeting, uint64_t enter_ns);

/* Whether more may yet be learned of what a call waited for. */
static inline bool matching_is_pending(const struct meeting *meeting)
{
    return !(meeting->kind == MEETING_MEMBER ? meeting->collective : meeting)->is_settled;
}
