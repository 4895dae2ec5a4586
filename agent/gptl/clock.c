/* Seconds, from the agent's ticks. */
#include "agent/gptl/clock.h"

#include <sys/resource.h>

#include "agent/gptl/state.h"
#include "agent/timers.h"

#define TRIES 4

struct moment {
    uint64_t ticks;
    uint64_t ns;
};

static struct moment origin;
static uint64_t measured_ticks; /* How many the rate was measured over. */
static double seconds_per_tick;

/* The try that was least disturbed counts. */
static struct moment read_both_clocks(void)
{
    struct moment best = {0};
    uint64_t best_ticks = UINT64_MAX;

    for (int try = 0; try < TRIES; try++) {
        uint64_t before = perfd_timers_read_ticks();
        uint64_t ns = clock_now_ns();
        uint64_t ticks = perfd_timers_read_ticks() - before;

        if (ticks <= best_ticks) {
            best_ticks = ticks;
            best = (struct moment){before + ticks / 2, ns};
        }
    }
    return best;
}

void clock_start(void)
{
    origin = read_both_clocks();
    measured_ticks = 0;
}

/* No timer is more than twice as long as the measurement, so none is off by over some 100 ns. */
double clock_seconds_per_tick(void)
{
    if (perfd_timers_read_ticks() - origin.ticks > 2 * measured_ticks) {
        struct moment now = read_both_clocks();

        measured_ticks = MAX(now.ticks - origin.ticks, 1);
        seconds_per_tick = (double)(now.ns - origin.ns) / NS_PER_S / (double)measured_ticks;
    }
    return seconds_per_tick;
}

static double seconds_of(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

void clock_read_cpu(double *user_s, double *system_s)
{
    struct rusage usage = {0};

    getrusage(RUSAGE_SELF, &usage);
    *user_s = seconds_of(usage.ru_utime);
    *system_s = seconds_of(usage.ru_stime);
}

int GPTLstamp(double *wall, double *usr, double *sys)
{
    if (state_require(__func__) < 0)
        return -1;
    if (!wall || !usr || !sys)
        return state_fail(__func__, "a result has no place; give three pointers");
    clock_read_cpu(usr, sys);
    *wall = (double)(clock_now_ns() - origin.ns) / NS_PER_S;
    return 0;
}
