/* All its time is in inlined functions. It prints the CPU seconds of "heavy" and of "light". */
#include <stdio.h>
#include <time.h>

#define INLINED __attribute__((always_inline)) static inline
#define SPIN(count)                                      \
    for (volatile long turn = 0; turn < (count); turn++) \
    continue

void in_other_unit(void);

static double heavy_s;
static double light_s;

__attribute__((noinline)) static double cpu_s(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

__attribute__((noinline)) static void real_leaf(void)
{
    SPIN(4000000);
}

INLINED void heavy(void)
{
    SPIN(24000000); /* The line of heavy. */
}

INLINED void light(void)
{
    SPIN(8000000); /* The line of light. */
}

INLINED void middle(void)
{
    double start_s = cpu_s();

    heavy();
    heavy_s += cpu_s() - start_s;
    real_leaf();
}

__attribute__((noinline)) static void host(void)
{
    middle();

    double start_s = cpu_s();
    light();
    light_s += cpu_s() - start_s;
}

int main(void)
{
    while (cpu_s() < 0.3) {
        host();
        in_other_unit();
    }
    return printf("%f %f\n", heavy_s, light_s) < 0;
}
