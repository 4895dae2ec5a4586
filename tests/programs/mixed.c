/* Regions among instrumented functions. */
#include <perfd.h>

#include "measured.h"

LEAF(leaf)

MEASURED static void solve(void)
{
    PERFD_SCOPE("scope");

    leaf();
    perfd_begin("region");
    leaf();
    perfd_end("region");
}

static void nested(void)
{
    REPEAT(10)
        solve();
}

MEASURED static void start_phase(void)
{
    perfd_begin("phase");
}

MEASURED static void end_phase(void)
{
    perfd_end("phase");
}

static void across_functions(void)
{
    REPEAT(10) {
        start_phase();
        leaf();
        end_phase();
        leaf();
    }
}

MAIN(SCENARIO(nested), SCENARIO(across_functions))
