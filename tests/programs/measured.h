/*
 * What the test programs share. With MAIN, one runs the scenario that its first argument names. A
 * scenario is a function, and so under -finstrument-functions the root of its paths.
 */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define PLAIN __attribute__((no_instrument_function))
#define MEASURED __attribute__((noinline))

/* Defines a function that does nothing, and is neither removed nor merged with another. */
#define LEAF(name)                    \
    MEASURED static void name(void)   \
    {                                 \
        __asm__ volatile("# " #name); \
    }

#define CHECK(condition)                                                \
    do {                                                                \
        if (!(condition)) {                                             \
            fprintf(stderr, "line %d: not %s\n", __LINE__, #condition); \
            _Exit(99);                                                  \
        }                                                               \
    } while (0)

#define REPEAT(count) for (volatile long turn = 0; turn < (count); turn = turn + 1)

struct scenario {
    const char *name;
    void (*run)(void);
};

/* clang-format off */
#define SCENARIO(name) {#name, name}
/* clang-format on */

#define MAIN(...)                                           \
    PLAIN int main(int count, char **arguments)             \
    {                                                       \
        static const struct scenario all[] = {__VA_ARGS__}; \
        size_t index = 0;                                   \
                                                            \
        CHECK(count > 1);                                   \
        while (strcmp(all[index].name, arguments[1]) != 0)  \
            CHECK(++index < sizeof(all) / sizeof(all[0]));  \
        all[index].run();                                   \
        return puts("done") < 0;                            \
    }

PLAIN static inline double read_s(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Uses at least this much CPU time, nearly all of it in the caller's own code: so it is a macro. */
#define burn_ms(milliseconds)                                                                \
    do {                                                                                     \
        const long burn_ns = (milliseconds)*1000000L;                                        \
        struct timespec burn_start;                                                          \
        struct timespec burn_now;                                                            \
                                                                                             \
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &burn_start);                                 \
        do {                                                                                 \
            for (volatile long burn_turn = 0; burn_turn < 200000; burn_turn = burn_turn + 1) \
                continue;                                                                    \
            clock_gettime(CLOCK_THREAD_CPUTIME_ID, &burn_now);                               \
        } while ((burn_now.tv_sec - burn_start.tv_sec) * 1000000000 + burn_now.tv_nsec -     \
                     burn_start.tv_nsec <                                                    \
                 burn_ns);                                                                   \
    } while (0)
