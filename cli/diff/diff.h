/* Compares two recordings. docs/diff.md explains the method. */
#pragma once

#include "cli/diff/run.h"
#include "cli/render/render.h"

#define DIFF_MIN_CHANGE_S 0.01
/* By how much a machine's speed varies from run to run. */
#define DIFF_DRIFT 0.05

struct diff_request {
    struct query query;  /* Its region and its limit. */
    bool has_limit;      /* Even one of 0. */
    double allowed;      /* The fraction of --fail-if-slower, or negative. */
    double min_change_s; /* Or negative. */
};

struct change {
    const struct item *old; /* Never null: what a run lacks has no time. */
    const struct item *new;
    const char *name;
    enum part part;
    bool is_known;    /* Both runs recorded such things. */
    double change_s;  /* Of the mean. */
    double noise_s;   /* What the mean must change by. */
    double certain_s; /* The change that counts, of the mean or else the slowest rank; or 0. */
    bool is_of_slowest;
};

struct diff {
    const struct diff_request *request;
    struct run old;
    struct run new;
    bool uses_sched;
    double floor_s;               /* No smaller change counts. */
    ARRAY(struct change) changes; /* Largest first. */
    double wall_noise_s;
    double wall_certain_s; /* Or 0. */
};

/* It borrows the request, the paths and the profiles: first the old, then the new. */
void diff_init(struct diff *diff, const struct diff_request *request, const char *const paths[2],
               struct profile *const profiles[2]);
void diff_finish(struct diff *diff);

/* The part of a change by the clock that other tasks on the machine do not explain. */
double diff_unexplained_s(const struct diff *diff, const struct amount *old,
                          const struct amount *new);

/* Adds a sentence for each reason why a run cannot stand for its program. */
void fitness_check(const struct run *run, text_list *reasons);

enum verdict {
    VERDICT_PASSED,
    VERDICT_SLOWER,
    VERDICT_UNFIT, /* Nothing could be judged. */
};

/* Judges both runs' fitness and --fail-if-slower, and says why. */
enum verdict gate_judge(const struct diff *diff, text_list *sentences);

/* Fills a table with the facts that differ: name, old and new. */
void differences_find(const struct diff *diff, struct table *table);

/* What changed, and what to do about it. */
void findings_tell(const struct diff *diff, text_list *findings);

/* The document borrows from the diff. */
enum verdict diff_compose(const struct diff *diff, bool is_for_people, struct document *document);
