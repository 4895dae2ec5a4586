/* Checks the files of --plugin before the job starts, without running any of their code. */
#pragma once

#include "daemon/options.h"
#include "shared/util/error.h"

/*
 * Makes each path absolute, and sets `kind`. It fails for a file that is no plugin. One that was
 * built for another version of perfd only gets a `refusal`.
 */
int plugins_check(struct daemon_options *options, struct error *error);
