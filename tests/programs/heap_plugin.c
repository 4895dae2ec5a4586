/* A library that leaks. Its builds differ in -DNAME alone, so one fits where another has been. */
#include <stdlib.h>

#ifndef NAME
#define NAME first
#endif

void *volatile kept;

void NAME(void)
{
    kept = malloc(17);
}
