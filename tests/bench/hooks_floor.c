/* The least that timing a call can cost: hooks in a library that read the clock and store it. */
#include "shared/segment/clock.h"

static volatile uint64_t entered_ticks;
static volatile uint64_t left_ticks;

void __cyg_profile_func_enter(void *function UNUSED, void *call_site UNUSED)
{
    entered_ticks = clock_read_counter();
}

void __cyg_profile_func_exit(void *function UNUSED, void *call_site UNUSED)
{
    left_ticks = clock_read_counter();
}
