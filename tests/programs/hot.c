/* Instrumented functions that are too small and too frequent for the budget. */
#include <perfd.h>
#include <unistd.h>

#include "measured.h"

LEAF(tiny)

MEASURED static void slow(void)
{
    usleep(1000);
}

PLAIN static void call_tiny(long calls)
{
    for (long call = 0; call < calls; call++)
        tiny();
}

static void huge(void)
{
    REPEAT(200) {
        call_tiny(1000000);
        slow();
    }
}

static void brief(void)
{
    call_tiny(2000000);
}

static void cooling(void)
{
    call_tiny(5000000);
    perfd_mark("cooling");
    REPEAT(2100) {
        if (turn == 2000)
            perfd_mark("cool");
        usleep(100);
        call_tiny(1);
    }
}

static void hot_region(void)
{
    perfd_id region = perfd_region_id("region");

    REPEAT(5000000) {
        perfd_enter(region);
        perfd_leave(region);
    }
}

MEASURED static void tiny_parent(long number)
{
    if (number % 100000 == 0)
        slow();
}

static void slow_under_tiny(void)
{
    for (long number = 1; number <= 5000000; number++)
        tiny_parent(number);
}

/* Prints a line, and makes its calls once it has read one. */
static void on_cue(void)
{
    tiny();
    CHECK(puts("ready") >= 0 && fflush(stdout) == 0 && getchar() != EOF);
    call_tiny(99999);
}

MAIN(SCENARIO(huge), SCENARIO(brief), SCENARIO(cooling), SCENARIO(hot_region),
     SCENARIO(slow_under_tiny), SCENARIO(on_cue))
