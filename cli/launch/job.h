/* Which job this perfd-run belongs to, and so which daemon and folder it uses. */
#pragma once

#include "cli/options/options.h"

enum job_role {
    JOB_WHOLE,  /* It wraps the whole job. */
    JOB_RANK,   /* It wraps one rank of several. */
    JOB_NESTED, /* It runs under another perfd-run. */
};

struct job {
    enum job_role role;
    char *key;
    char *folder; /* Absolute. */
    char socket[HANDOVER_SOCKET_MAX];
    bool keeps_copy;    /* Or else it is streamed, and the folder is only for what cannot be. */
    bool outer_is_here; /* The outer perfd-run is on this node, and its options hold. */
};

/* Fails if --output cannot be expanded, with the role set. Finish the job even then. */
int job_init(struct job *job, const struct options *options, struct error *error);
void job_finish(struct job *job);

/* Sets the variables from which a perfd-run further down learns of this job. */
void job_export(const struct job *job);

/* Returns the folder as the user would type it from the current one. It points into the job. */
const char *job_folder_name(const struct job *job);
