/* Uses the C interface, as C or as C++. It is built with no -finstrument-functions. */
#include <errno.h>
#include <perfd.h>
#include <pthread.h>
#include <unistd.h>

#include "measured.h"

MEASURED static int scoped(int early)
{
    PERFD_SCOPE("scope");

    if (early)
        return 1;
    PERFD_SCOPE("rest");
    return 0;
}

static void nested(void)
{
    perfd_id step = perfd_region_id("step");
    char copy[] = "step";

    CHECK(perfd_region_id(copy) == step && perfd_region_id("solve") != step);
    REPEAT(10) {
        perfd_enter(step);
        for (int i = 0; i < 3; i++) {
            perfd_begin("solve");
            scoped(i);
            perfd_end("solve");
        }
        scoped(1);
        perfd_end(copy);
    }
}

MEASURED static void start_phase(void)
{
    volatile char deep[4096] = "";

    perfd_begin("phase");
    CHECK(!deep[0]);
}

MEASURED static void end_phase(void)
{
    perfd_end("phase");
}

static void across_functions(void)
{
    REPEAT(5) {
        start_phase();
        scoped(1);
        end_phase();
        scoped(1);
    }
}

static void descend(int levels)
{
    PERFD_SCOPE("level");

    usleep(5000);
    if (levels > 1)
        descend(levels - 1);
}

static void recursive(void)
{
    PERFD_SCOPE("outer");

    descend(4);
}

static void counters(void)
{
    perfd_id bytes = perfd_counter_id("written", "bytes");

    CHECK(perfd_counter_id("written", "other") == bytes);
    for (int i = 1; i <= 100; i++) {
        PERFD_SCOPE(i % 2 ? "odd" : "even");
        perfd_counter_add(bytes, i);
        perfd_counter_set(perfd_counter_id("residual", NULL), -0.5 * i);
    }
}

static void *work(void *calls)
{
    REPEAT((long)calls) {
        PERFD_SCOPE("work");
        perfd_counter_add(perfd_counter_id("items", NULL), 2);
    }
    return NULL;
}

static void threads(void)
{
    pthread_t workers[4];
    PERFD_SCOPE("main");

    for (long i = 0; i < 4; i++)
        CHECK(pthread_create(&workers[i], NULL, work, (void *)(1000 * (i + 1))) == 0);
    for (int i = 0; i < 4; i++)
        pthread_join(workers[i], NULL);
}

static void keeps_errno(void)
{
    errno = EDOM;
    REPEAT(1000)
        nested();
    counters();
    perfd_mark("mark");
    perfd_pause();
    perfd_resume();
    CHECK(errno == EDOM);
}

static void unknown_ids(void)
{
    PERFD_SCOPE("outer");

    perfd_enter(123456789);
    scoped(1);
    perfd_leave(123456789);
    perfd_counter_add(perfd_region_id("outer"), 1);
}

static void million_names(void)
{
    PERFD_SCOPE("outer");

    for (int i = 0; i < 1000000; i++) {
        char name[32];

        snprintf(name, sizeof(name), "name %d", i);
        perfd_begin(name);
        perfd_end(name);
    }
}

MAIN(SCENARIO(nested), SCENARIO(across_functions), SCENARIO(recursive), SCENARIO(counters),
     SCENARIO(threads), SCENARIO(keeps_errno), SCENARIO(unknown_ids), SCENARIO(million_names))
