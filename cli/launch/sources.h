/* The sources of a job that is about to start: which can work, and what the job must load. */
#pragma once

#include "cli/launch/job.h"
#include "cli/launch/libraries.h"

struct sources {
    struct options *options;
    const struct job *job;
    struct libraries libraries;
    uint32_t preloaded;        /* A bit for each source whose library the job will load. */
    struct error cuda_refusal; /* The options may point to its text. */
};

/* Fails for a collector, plugin or counter that cannot be what the user meant. */
int sources_check_options(struct daemon_options *options, struct error *error);

/* For a source that does not work, for that reason: fails if --require names it. */
int sources_check_required(const struct options *options, enum source_id id, const char *reason,
                           struct error *error);

/* The options and the job need not be filled in until sources_probe(). */
void sources_init(struct sources *sources, struct options *options, const struct job *job);
void sources_finish(struct sources *sources);

/* Finds out what it can before there is a folder or a daemon. Fails for an unmet --require. */
int sources_probe(struct sources *sources, struct error *error);
void sources_warn_of_counters(const struct sources *sources);

/* These set the variables that the job inherits: what its agent is to do, and how it gets one. */
void sources_export_settings(const struct daemon_options *options);
void sources_export_libraries(const struct sources *sources);
