/* The calls that write timing files. */
#pragma once

#include "agent/gptl/mpi.h"

#define FILES_SUMMARY "timing.summary"

int files_write_summary(struct ranks ranks, const char *file);
