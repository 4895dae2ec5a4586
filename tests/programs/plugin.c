/* A library whose one function of its own has the name that -DNAME gives. */
#include "measured.h"

#ifndef NAME
#define NAME unnamed
#endif

MEASURED static void NAME(long milliseconds)
{
    burn_ms(milliseconds);
}

PLAIN void plugin_run(long milliseconds)
{
    NAME(milliseconds);
}
