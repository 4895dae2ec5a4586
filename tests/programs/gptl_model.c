/*
 * A coupled model in small, on two threads. gptl_model.F90 is its twin. With "sync" it sets
 * GPTLsync_mpi and communicates; with "endless" it prints its pid in the third step, and waits.
 */
#include <gptl.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define STEPS 5
#define VALUES 100
#define LATENESS_MS 30

static int rank;

static void work(const char *timer, unsigned time_ms)
{
    GPTLstart(timer);
    usleep(1000 * time_ms);
    GPTLstop(timer);
}

static void run_atmosphere(void)
{
    GPTLstart("CPL:ATM_RUN");
    GPTLprefix_set("a:");
#pragma omp parallel num_threads(2)
    work("physics", 2 + 2 * (unsigned)rank);
    GPTLprefix_unset();
    for (int side = 0; side < 2; side++)
        work("halo", 1);
    GPTLstop("CPL:ATM_RUN");
}

static void run_ocean(void)
{
    GPTLstart("CPL:OCN_RUN");
    work("halo", 1);
    for (int level = 0; level < 3; level++)
        GPTLstart("refine");
    usleep(1000);
    for (int level = 0; level < 3; level++)
        GPTLstop("refine");
    GPTLstop("CPL:OCN_RUN");
}

/* Rank 1 is late for the reduction, whatever the machine does. */
static void communicate(void)
{
    double values[VALUES] = {0};

    if (rank == 0)
        MPI_Send(values, VALUES / 2, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);
    if (rank == 1) {
        MPI_Recv(values, VALUES, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        work("late", LATENESS_MS);
    }
    MPI_Allreduce(MPI_IN_PLACE, values, VALUES, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

static void set_up(int is_synchronized)
{
    GPTLsetoption(GPTLdopr_preamble, 0);
    GPTLsetoption(GPTLdopr_quotes, 1);
    GPTLsetoption(GPTLsync_mpi, is_synchronized);
    GPTLinitialize();
}

int main(int count, char **arguments)
{
    const char *mode = count > 1 ? arguments[1] : "";
    int is_synchronized = strncmp(mode, "sync", strlen("sync")) == 0;
    int provided;

    if (strcmp(mode, "sync_early") == 0)
        set_up(1);
    MPI_Init_thread(&count, &arguments, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (!GPTLis_initialized())
        set_up(is_synchronized);

    work("CPL:INIT", 2);
    GPTLstart("CPL:RUN_LOOP");
    for (int step = 1; step <= STEPS; step++) {
        work("CPL:CLOCK_ADVANCE", 1);
        run_atmosphere();
        if (step == 3 && strcmp(mode, "endless") == 0) {
            dprintf(STDOUT_FILENO, "pid %d\n", getpid());
            pause();
        }
        run_ocean();
        if (is_synchronized)
            communicate();
    }
    GPTLstop("CPL:RUN_LOOP");
    if (rank == 1)
        work("only_on_rank_1", 2);
    GPTLstartstop_vals("measured_elsewhere", 2.5, 4);
    GPTLstart("still_on");

    int failed = GPTLpr(rank) | GPTLpr_summary_file(MPI_COMM_WORLD, "model_timing_stats");
    failed |= GPTLfinalize();
    MPI_Finalize();
    return failed;
}
