/* Which job this perfd-run belongs to, and so which daemon and folder it uses. */
#pragma once

#include "cli/options/options.h"

#define JOB_HOST_VARIABLE "PERFD_JOB_HOST"
#define JOB_OPTIONS_VARIABLE "PERFD_JOB_OPTIONS" /* Empty if they are too long. */

/* Those that job_export sets, and a null. */
extern const char *const job_variables[];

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
void job_export(const struct job *job, const struct options *options);

/* Whether the variables name this node as the outer perfd-run's. */
bool job_began_here(void);

/* Whether this perfd-run belongs to a job whose options came with it from another node. */
bool job_has_options_from_afar(const struct options *options);

/* Replaces all options but the operands by the outer perfd-run's. */
int job_adopt_options(struct options *options, struct error *error);

/* Has the facts name the outer perfd-run's command, if there is one. */
void job_adopt_command(const struct job *job, text_list *facts);

/* Warns once on each node: a launcher repeats perfd-run for each rank, with the same trouble. */
void job_warn(const struct job *job, const char *cause, const char *consequence);

/* Returns the folder as the user would type it from the current one. It points into the job. */
const char *job_folder_name(const struct job *job);
