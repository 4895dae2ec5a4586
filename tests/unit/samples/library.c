/* Functions to be named. find_places() gives addresses in one of them, with their lines. */
#include <stdlib.h>

#ifndef EXPORTED
#define EXPORTED first
#endif

struct place {
    const char *address;
    unsigned line;
};

__attribute__((noinline)) static void note(struct place *place, unsigned line)
{
    place->address = (const char *)__builtin_return_address(0) - 1;
    place->line = line;
}

__attribute__((always_inline)) static inline void inlined(struct place *place, unsigned line)
{
    note(place, line);
}

__attribute__((noinline)) static void hidden(struct place *places)
{
    note(&places[0], __LINE__);
    note(&places[1], __LINE__);
    inlined(&places[2], __LINE__);
    /* Keeps the last call from becoming a jump. */
    __asm__ volatile("" ::: "memory");
}

void find_places(struct place places[3])
{
    hidden(places);
}

const char *EXPORTED(void)
{
    return getenv("HOME");
}
