/* The few things about a job that are worth fixing, in plain words. */
#pragma once

#include "cli/analysis/analysis.h"
#include "cli/analysis/hindrance.h"

#define FINDING_COST_MIN_NS (50 * NS_PER_MS)
#define FINDING_NAME_WIDTH 60

struct finding {
    const char *kind;
    char *text;
    uint64_t cost_ns; /* The job's wall time that it loses; 0 if unknown. */
    int32_t rank;     /* The one most to blame, or -1. */
    const char *view; /* Where to see more. */
};

typedef ARRAY(struct finding) finding_list;

/* The costliest comes first. With no analysis, it goes by the totals alone. */
void judge_job(const struct profile *profile, const struct analysis *analysis,
               finding_list *findings);
void findings_finish(finding_list *findings);

/* Parts of judge_job(). */
void judge_mpi(const struct profile *profile, const struct analysis *analysis,
               const struct hindrance *threads, finding_list *findings);
void judge_gpus(const struct profile *profile, finding_list *findings);
void judge_io(const struct profile *profile, finding_list *findings);
void judge_threads(const struct profile *profile, finding_list *findings);
void judge_scheduling(const struct profile *profile, const struct hindrance *threads,
                      finding_list *findings);
