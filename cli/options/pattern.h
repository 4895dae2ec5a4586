/* The patterns of --output: %j is the job's key, %q{VAR} a variable, and %% a percent sign. */
#pragma once

#include "shared/util/error.h"

/* Fails if the pattern is malformed. It reads no variable. */
int pattern_check(const char *pattern, struct error *error);

/* Allocates `*expanded`. Fails if a variable is not set. */
int pattern_expand(const char *pattern, const char *job_key, char **expanded, struct error *error);
