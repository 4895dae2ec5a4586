/* Asks squeue. */
#include "cli/launch/slurm.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/launch/inquiry.h"
#include "shared/util/text.h"

#define ANSWER_TIMEOUT_MS 2000

/* It inherits the blocked signals, so a second SIGTERM for the job does not end it. */
static void become_squeue(const void *job)
{
    unsetenv("LD_PRELOAD");
    execlp("squeue", "squeue", "--noheader", "--states=all", "--format=%r %l", "--jobs", job, NULL);
}

void slurm_find_exhausted_limit(char *limit, size_t size)
{
    const char *job = getenv("SLURM_JOB_ID");
    char answer[64] = "";

    if (!job)
        return;
    inquiry_run(&(struct inquiry){become_squeue, job, ANSWER_TIMEOUT_MS}, answer,
                sizeof(answer) - 1);

    const char *value = text_after(answer, "TimeLimit ");
    if (value)
        snprintf(limit, size, "%.*s", (int)strcspn(value, "\n"), value);
}
