/* Brings the totals that the BPF program keeps into the recording. */
#pragma once

#include "daemon/sources/probe/uprobes.h"

/* Set the first two fields, and zero the rest. */
struct harvest {
    struct recorder *recorder;
    const struct uprobes *uprobes;

    struct map processes;     /* By the id of the row. */
    struct map ended_threads; /* By that id and a tid: the thread's row. */
    struct map paths;         /* By the program's hash. */
    struct map credits;       /* By probe_total_key. */
    struct map sums;          /* By site. */
    uint64_t calls;
};

void harvest_finish(struct harvest *harvest);

void harvest_add_process(struct harvest *harvest, struct process *process);
void harvest_end_thread(struct harvest *harvest, const struct thread *thread);

/* Reads all totals. `ending` may be null; it is a process that is read for the last time. */
void harvest_read(struct harvest *harvest, struct process *ending);

/* Notes which functions have calls with no time. */
void harvest_note_untimed(struct harvest *harvest);
