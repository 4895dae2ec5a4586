/*
 * Usage: timers WAY TIMERS CALLS. Starts and stops that many timers in turn, inside an outer one,
 * and prints the thread's CPU time per pair in ns, from the least disturbed batch.
 */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "agent/gptl/include/gptl.h"
#include "tests/bench/bench.h"

#define NAME_SIZE 32
#define BATCHES 40

/* The floor, from hooks_floor.c. */
void __cyg_profile_func_enter(void *function, void *call_site);
void __cyg_profile_func_exit(void *function, void *call_site);
/* As Fortran calls them. */
int gptlstart_(const char *name, size_t length);
int gptlstop_(const char *name, size_t length);

static char (*names)[NAME_SIZE];
static void **handles;
static size_t name_length;
static uint64_t random_state;

static void floor_round(long timers)
{
    for (long i = 0; i < timers; i++) {
        __cyg_profile_func_enter(names[i], &handles[i]);
        __cyg_profile_func_exit(names[i], &handles[i]);
    }
}

static void handle_round(long timers)
{
    for (long i = 0; i < timers; i++) {
        GPTLstart_handle(names[i], &handles[i]);
        GPTLstop_handle(names[i], &handles[i]);
    }
}

static void name_round(long timers)
{
    for (long i = 0; i < timers; i++) {
        GPTLstart(names[i]);
        GPTLstop(names[i]);
    }
}

static void fortran_round(long timers)
{
    for (long i = 0; i < timers; i++) {
        gptlstart_(names[i], name_length);
        gptlstop_(names[i], name_length);
    }
}

static void random_round(long timers)
{
    for (long i = 0; i < timers; i++) {
        random_state = random_state * UINT64_C(6364136223846793005) + 1;

        const char *name = names[(random_state >> 32) * (uint64_t)timers >> 32];
        GPTLstart(name);
        GPTLstop(name);
    }
}

static const struct way {
    const char *name;
    void (*run_round)(long timers);
} ways[] = {
    {"floor", floor_round},     {"handle", handle_round}, {"name", name_round},
    {"fortran", fortran_round}, {"random", random_round},
};

static double time_pairs(const struct way *way, long timers, long rounds)
{
    double start_ns = bench_read_ns(CLOCK_THREAD_CPUTIME_ID);

    for (long round = 0; round < rounds; round++)
        way->run_round(timers);
    return (bench_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns) / (double)(timers * rounds);
}

static long count_calls(long timers)
{
    long calls = 0;

    for (long i = 0; i < timers; i++) {
        double times_s[3];
        int count = 0;
        int on;

        GPTLquery(names[i], -1, &count, &on, &times_s[0], &times_s[1], &times_s[2], NULL, 0);
        calls += count;
    }
    return calls;
}

int main(int count, char **arguments)
{
    long timers = bench_argument(count, arguments, 2);
    long rounds = bench_argument(count, arguments, 3) / timers / BATCHES;
    double best_ns = INFINITY;
    const struct way *way = ways;

    while (strcmp(way->name, arguments[1]) != 0)
        way++;
    names = calloc((size_t)timers, sizeof(*names));
    handles = calloc((size_t)timers, sizeof(*handles));
    for (long i = 0; i < timers; i++)
        name_length = (size_t)snprintf(names[i], NAME_SIZE, "dyn_core_%05d", (int)i);

    GPTLinitialize();
    GPTLstart("total");
    for (int batch = 0; batch < BATCHES; batch++) {
        double pair_ns = time_pairs(way, timers, rounds);

        best_ns = pair_ns < best_ns ? pair_ns : best_ns;
    }
    printf("%f\n", best_ns);
    GPTLstop("total");
    return way != ways && count_calls(timers) != BATCHES * rounds * timers;
}
