/* What the parts of the source of counters share. */
#pragma once

#include "daemon/recorder.h"

/* A family's remainder this small is rounding. */
#define REMAINDER_MIN 0.5

/* One counter of a thread or a family. */
struct count {
    struct counter_reader reader;
    struct series series; /* For a family, of what no thread's events saw. */
    double total;         /* From the reader, with pauses. */
    double inside;        /* A thread's, as its agent has it. A family's, what its members saw. */
    double unseen; /* What agents have beyond the series of the thread, or of a family's threads. */
    double logged; /* Of a family's remainder. */
    double credited; /* To the root path. */
    bool has_row;
};

struct family {
    struct family *parent;
    struct process *head; /* Null once it has been removed. */
    uint32_t thread_id;   /* That takes the remainder, or 0 while none is needed. */
    int32_t rank;         /* The head's, once that is removed. */
    struct count counts[];
};

struct thread_counts {
    struct family *family; /* These two may be null. */
    struct family *first_family;
    struct count counts[];
};

struct counters {
    struct recorder *recorder;
    Perfd__V1__Source *row;
    const struct counter_definition *definitions[COUNTERS_MAX]; /* Those that can be counted. */
    uint32_t sites[COUNTERS_MAX];
    size_t count;
    ARRAY(struct family *) families;
    struct map families_by_process; /* By id. */
    uint64_t due_ns;
};

/* reading.c */

/* A process is in the family of its nearest ancestor that has one. Returns null if none has. */
struct family *counters_find_family(struct counters *counters, uint32_t process_id);
void counters_found_family(struct counters *counters, struct process *head, unsigned scope);
/* Opens the thread's events, unless it has them. */
struct thread_counts *counters_watch_thread(struct counters *counters, struct thread *thread,
                                            unsigned scope);
void counters_close(const struct counters *counters, struct count *counts);

void counters_read_thread(struct counters *counters, struct thread *thread, uint64_t time_ns);
void counters_read_all(struct counters *counters, uint64_t time_ns);

/* totals.c */

/* A family is credited after its threads. */
void counters_credit_thread(struct counters *counters, struct thread *thread);
void counters_credit_family(struct counters *counters, struct family *family);
