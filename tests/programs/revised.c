/* A program in two revisions: with -DPERCENT=130, `revised` takes 30% more CPU time. */
#include <signal.h>

#include "measured.h"

#ifndef PERCENT
#define PERCENT 100
#endif

#define TIMED_S 5

MEASURED static void revised(void)
{
    burn_ms(40 * PERCENT / 100);
}

MEASURED static void steady(void)
{
    burn_ms(10);
}

static void work(void)
{
    CHECK(puts("started") >= 0 && fflush(stdout) == 0);
    REPEAT(20) {
        revised();
        steady();
    }
}

/* Ends at a set time, however little of a CPU it gets. */
static void timed(void)
{
    double end_s = read_s(CLOCK_MONOTONIC) + TIMED_S;

    while (read_s(CLOCK_MONOTONIC) < end_s) {
        REPEAT(200000)
            continue;
    }
}

static void crash(void)
{
    revised();
    raise(SIGSEGV);
}

static void fail(void)
{
    revised();
    exit(1);
}

static void hold(void)
{
    revised();
    getchar();
}

MAIN(SCENARIO(work), SCENARIO(timed), SCENARIO(crash), SCENARIO(fail), SCENARIO(hold))
