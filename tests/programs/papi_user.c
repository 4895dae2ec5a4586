/* Counts its own page faults with PAPI inside a region, shuts PAPI down, and goes on. */
#include <papi.h>
#include <perfd.h>
#include <stdio.h>
#include <stdlib.h>

#include "pages.h"

static void check(int result)
{
    if (result < 0) {
        fprintf(stderr, "%s\n", PAPI_strerror(result));
        exit(1);
    }
}

int main(void)
{
    int set = PAPI_NULL;
    long long faults;

    perfd_begin("own");
    if (PAPI_is_initialized() != PAPI_NOT_INITED)
        return 2;
    check(PAPI_library_init(PAPI_VER_CURRENT));
    check(PAPI_create_eventset(&set));
    /* On a processor that this PAPI does not know, it fails with or without perfd. */
    if (PAPI_add_named_event(set, "perf::PAGE-FAULTS") == PAPI_OK) {
        check(PAPI_start(set));
        touch(PAGES);
        check(PAPI_stop(set, &faults));
        printf("%lld hundred\n", faults / 100);
    }
    PAPI_shutdown();
    perfd_end("own");
    perfd_begin("later");
    touch(PAGES);
    perfd_end("later");
    return 0;
}
