/* The ranks view: how each rank's time divides between MPI and its own work. */
#include "cli/analysis/efficiency.h"
#include "cli/views/grouping.h"
#include "shared/util/memory.h"

struct rank_sum {
    uint64_t cpu_ns;
    uint64_t mpi_ns; /* Of its thread that spent the most. */
    uint64_t sent_bytes;
    uint64_t received_bytes;
};

static const struct column columns[] = {
    {"rank", COLUMN_ID, 0},
    {"host", COLUMN_TEXT, 0},
    {"wall_s", COLUMN_SECONDS, 0},
    {"cpu_s", COLUMN_SECONDS, 0},
    {"compute_s", COLUMN_SECONDS, 0},
    {"mpi_s", COLUMN_SECONDS, 0},
    {"compute_fraction", COLUMN_BAR, 0},
    {"sent_bytes", COLUMN_BYTES, COLUMN_DETAIL},
    {"received_bytes", COLUMN_BYTES, COLUMN_DETAIL},
};

/* `sums` has one more entry than there are ranks, for the processes that have none. */
static struct rank_sum *sum_of(const struct profile *profile, struct rank_sum *sums,
                               const struct process *process)
{
    const struct rank *rank = profile_find_rank(profile, process->rank);

    return &sums[rank ? (size_t)(rank - profile->ranks.items) : profile->ranks.count];
}

static void add_mpi_time(const struct profile *profile, struct rank_sum *sums)
{
    uint64_t *thread_ns = efficiency_mpi_times(profile);

    for (uint32_t thread = 0; thread < profile->threads.count; thread++) {
        struct rank_sum *sum = sum_of(profile, sums, profile_process_of(profile, thread));

        sum->mpi_ns = MAX(sum->mpi_ns, thread_ns[thread]);
    }
    free(thread_ns);
}

static void add_row(const struct profile *profile, const struct rank *rank,
                    const struct rank_sum *sum, struct table *table)
{
    const struct process *process = &profile->processes.items[rank->process];
    uint64_t recorded_ns = process_recorded_ns(process, process->life);
    uint64_t compute_ns = subtract_capped(recorded_ns, sum->mpi_ns);
    bool known = process->uses_mpi;

    table_add(table, cell_id(rank->number),
              cell_text(profile->hosts.items[profile->files.items[process->file].host]),
              cell_seconds(span_length_ns(process->life)),
              cell_if(sum->cpu_ns > 0, cell_seconds(sum->cpu_ns)),
              cell_if(known, cell_seconds(compute_ns)), cell_if(known, cell_seconds(sum->mpi_ns)),
              cell_if(known && recorded_ns > 0,
                      cell_number((double)compute_ns / (double)MAX(recorded_ns, 1))),
              cell_if(known, cell_count(sum->sent_bytes)),
              cell_if(known, cell_count(sum->received_bytes)));
}

static void fill(const struct profile *profile, const struct query *query, struct table *table)
{
    struct rank_sum *sums = memory_new(profile->ranks.count + 1, sizeof(*sums));

    add_mpi_time(profile, sums);
    array_for_each(process, &profile->processes)
        sum_of(profile, sums, process)->cpu_ns += process->row.cpu_ns;
    array_for_each(traffic, &profile->measures.traffic) {
        struct rank_sum *sum =
            sum_of(profile, sums, profile_process_of(profile, traffic->origin.thread));

        sum->sent_bytes += traffic_is_sent(traffic) ? traffic->bytes : 0;
        sum->received_bytes += traffic_is_received(traffic) ? traffic->bytes : 0;
    }
    table_add_columns(table, columns, LENGTH(columns));
    for (size_t i = 0; i < profile->ranks.count; i++) {
        if (query_selects_rank(query, profile->ranks.items[i].number))
            add_row(profile, &profile->ranks.items[i], &sums[i], table);
    }
    free(sums);
}

const struct view ranks_view = {
    .name = "ranks",
    .description = "each rank's time inside and outside MPI",
    .options = BY_HOST | BY_RANK | SELECT_RANK,
    .when_empty = "The job has no ranks; --view processes lists its processes.",
    .fill = fill,
};
