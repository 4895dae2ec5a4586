/* Has a frame of each awkward kind. It stops for its tracer where its own code begins. */
#include <signal.h>
#include <stdlib.h>
#include <time.h>

#define SEPARATE __attribute__((noinline))

static volatile int size = 40;

SEPARATE static void use(volatile char *bytes)
{
    bytes[0] = (char)size;
}

/* Needs the frame pointer, whose value its callees save and restore. */
SEPARATE static int with_variable_size(int (*inner)(void))
{
    char bytes[size];

    use(bytes);
    return inner() + bytes[0];
}

/* GCC describes this frame with expressions. */
SEPARATE static int with_realigned_stack(void)
{
    _Alignas(64) char aligned[64];
    char bytes[size];

    use(aligned);
    use(bytes);
    return aligned[0] + bytes[0];
}

/* Goes through a PLT entry, the loader's lazy binding and the vDSO. */
SEPARATE static int with_library_calls(void)
{
    struct timespec now;

    return clock_gettime(CLOCK_MONOTONIC_COARSE, &now) + (int)strtol("12", NULL, 10);
}

int main(void)
{
    raise(SIGSTOP);
    size = with_variable_size(with_realigned_stack);
    size = with_variable_size(with_library_calls);
    return 0;
}
