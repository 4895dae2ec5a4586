/* A temporary working folder for each test, in which it builds the binaries of samples/. */
#pragma once

#include <stdlib.h>
#include <unistd.h>

#include "shared/util/text.h"
#include "tests/unit/unit.h"

#define WORKSHOP_TEST(name) cmocka_unit_test_setup_teardown(name, workshop_enter, workshop_leave)

/* Runs a command, in which $CC is the compiler and $SAMPLES the folder of sources. */
static inline void workshop_run(const char *command)
{
    /* NOLINTNEXTLINE(cert-env33-c): the commands are the tests' own. */
    assert_int_equal(system(command), 0);
}

static inline int workshop_enter(void **state)
{
    const char *parent = getenv("TMPDIR");
    char *folder = text_format("%s/perfd test.XXXXXX", parent ? parent : "/tmp");

    *state = folder;
    if (!mkdtemp(folder))
        return -1;
    return chdir(folder) | setenv("WORKSHOP", folder, 1) | setenv("CC", WORKSHOP_COMPILER, 1) |
           setenv("SAMPLES", WORKSHOP_SAMPLES, 1);
}

static inline int workshop_leave(void **state)
{
    free(*state);
    assert_int_equal(chdir("/"), 0);
    workshop_run("rm -r \"$WORKSHOP\"");
    return 0;
}
