/*
 * Opens the library that each line of its input names, calls it as often as the line's number
 * says, prints the function's address to standard error, and closes it.
 */
#include <dlfcn.h>

#include "measured.h"

#define BURN_MS 40

static void use(const char *name, int calls)
{
    void *library = dlopen(name, RTLD_NOW);

    CHECK(library);
    void (*run)(long) = (void (*)(long))dlsym(library, "plugin_run");
    REPEAT(calls)
        run(BURN_MS);
    CHECK(dlclose(library) == 0);
    fprintf(stderr, "used %p\n", (void *)run);
}

PLAIN int main(void)
{
    char name[256];

    for (int calls = 1; scanf("%255s", name) == 1; calls++)
        use(name, calls);
    return 0;
}
