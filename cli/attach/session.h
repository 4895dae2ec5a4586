/* One attachment: from the options and the processes to a finished recording. */
#pragma once

#include "cli/attach/targets.h"
#include "cli/launch/job.h"
#include "daemon/sinks/remote.h"
#include "daemon/symbols/symbol_files.h"

struct session {
    struct options *options;
    number_list pids; /* Without their descendants. */
    struct job job;
    char *injected_library;
    struct symbol_files symbol_files;
    struct delivery delivery;
    bool created_folder;
    bool looks; /* Set it to end with the stack of every thread. */
};

/* Makes a new folder under TMPDIR, whose path can be given to --output. Returns that, or null. */
char *session_make_temporary(const char *prefix, struct error *error);

/*
 * Finds the processes that the options name, checks what can be checked, and makes the folder.
 * Fails with -EINVAL for wrong usage. Finish the session even on failure.
 */
int session_init(struct session *session, struct options *options, struct error *error);
void session_finish(struct session *session);

/* Records in this process, until the duration is over, a signal comes or the job ends. */
int session_record(struct session *session, struct error *error);
