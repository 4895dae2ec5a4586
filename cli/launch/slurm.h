/* Why Slurm ended a job. It sends the same signals at a time limit as for scancel. */
#pragma once

#include <stddef.h>

/*
 * If this process's Slurm job has run out of time, writes its limit as squeue spells it. It leaves
 * the text alone if not, or if Slurm does not answer at once.
 */
void slurm_find_exhausted_limit(char *limit, size_t size);
