/* What the summary and the brief both say about a job. The strings are allocated. */
#pragma once

#include "cli/views/view.h"

/* "2 ranks on node7, 2.31 s wall, 4.40 s CPU". */
char *overview_size(const struct profile *profile);

/* Returns the sum of a column of times or numbers, or of counts or bytes. */
double overview_sum(const struct table *table, const char *column);
uint64_t overview_count(const struct table *table, const char *column);

/* Two views of the selected ranks. */
struct overview {
    struct table ranks;
    struct table hotspots; /* Of the job's own code, which MPI's polling and perfd would hide. */
    double sampled_s;      /* Inside MPI too. */
    double kernel_s;       /* Left out of the hotspots, since it may have been inside MPI. */
    double agent_s;        /* Left out too: in perfd's hooks. */
    bool has_mpi;
};

void overview_init(struct overview *overview, const struct profile *profile,
                   const struct query *query);
void overview_finish(struct overview *overview);

/* Says how evenly the ranks work, if that is known. */
void overview_note_balance(const struct overview *overview, text_list *notes);
