/* Instrumented functions that are left by exceptions. It links relay.c, which has no hooks. */
#include "measured.h"

extern "C" void relay(void (*function)(void));

LEAF(after)
LEAF(handle)

struct guard {
    MEASURED ~guard()
    {
        __asm__ volatile("");
    }
};

MEASURED static void thrower()
{
    throw 1;
}

MEASURED static void middle()
{
    guard cleanup;

    thrower();
}

MEASURED static void rethrower()
{
    try {
        middle();
    } catch (int) {
        handle();
        throw;
    }
}

MEASURED static void through_library()
{
    relay(middle);
}

__attribute__((always_inline)) static inline void inlined_thrower()
{
    thrower();
}

MEASURED static void catcher(void (*function)(void))
{
    try {
        function();
    } catch (int) {
        handle();
    }
    after();
}

MEASURED static void inlining_catcher()
{
    try {
        inlined_thrower();
    } catch (int) {
        handle();
    }
}

static void caught()
{
    REPEAT(100)
        catcher(middle);
}

static void rethrown()
{
    REPEAT(100)
        catcher(rethrower);
}

static void library()
{
    REPEAT(100)
        catcher(through_library);
}

static void inlined()
{
    REPEAT(100) {
        inlining_catcher();
        after();
    }
}

MAIN(SCENARIO(caught), SCENARIO(rethrown), SCENARIO(library), SCENARIO(inlined))
