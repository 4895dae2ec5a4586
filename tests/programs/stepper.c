/*
 * Does what the lines on its input say, and prints "ok N" after the Nth:
 *
 *     calls N          enters and leaves the region "step" N times, for uneven times
 *     region N         the same for the region "late"
 *     burn MS          uses CPU time in the region "busy"
 *     exec 0           replaces itself with a fresh copy, which says the "ok"
 *     scribble SEED    writes noise over a part of the agent's segment, which the seed picks
 */
#include <perfd.h>
#include <stdint.h>
#include <unistd.h>

#include "measured.h"

#define PAGE_BYTES 4096

static uint64_t noise = 1;

static uint64_t next_noise(void)
{
    noise = noise * 6364136223846793005U + 1442695040888963407U;
    return noise ^ noise >> 29;
}

static void call(const char *name, long count)
{
    perfd_id region = perfd_region_id(name);

    for (long i = 0; i < count; i++) {
        long turns = (long)(next_noise() % 64);

        perfd_enter(region);
        REPEAT(turns)
            continue;
        perfd_leave(region);
    }
}

MEASURED static void burn(long milliseconds)
{
    PERFD_SCOPE("busy");
    burn_ms(milliseconds);
}

/* Seed 0 covers every page that is in use; the others a few words of each. */
static void scribble(long seed)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[512];
    uintptr_t start;
    uintptr_t end;

    CHECK(maps);
    noise = (uint64_t)seed;
    while (fgets(line, sizeof(line), maps)) {
        if (!strstr(line, "perfd-segment") || sscanf(line, "%lx-%lx", &start, &end) != 2)
            continue;
        for (uint64_t *page = (uint64_t *)start; page < (uint64_t *)end; page += PAGE_BYTES / 8) {
            int used = 0;

            for (int i = 0; i < PAGE_BYTES / 8; i++)
                used |= page[i] != 0;
            for (int i = 0; used && i < PAGE_BYTES / 8; i++) {
                if (seed == 0 || next_noise() % (16 * (uint64_t)seed) == 0)
                    page[i] = next_noise() >> next_noise() % 64;
            }
        }
    }
    fclose(maps);
}

static void replace(char *path, long done)
{
    char text[24];

    snprintf(text, sizeof(text), "%ld", done);
    CHECK(execl(path, path, text, NULL) == 0);
}

static void confirm(long done)
{
    CHECK(printf("ok %ld\n", done) > 0 && fflush(stdout) == 0);
}

int main(int count, char **arguments)
{
    long done = count > 1 ? atol(arguments[1]) : 0;
    char word[16];
    long number;

    if (done)
        confirm(done);
    while (scanf("%15s %ld", word, &number) == 2) {
        done++;
        if (strcmp(word, "calls") == 0)
            call("step", number);
        else if (strcmp(word, "region") == 0)
            call("late", number);
        else if (strcmp(word, "burn") == 0)
            burn(number);
        else if (strcmp(word, "exec") == 0)
            replace(arguments[0], done);
        else
            scribble(number);
        confirm(done);
    }
    return 0;
}
