GPTLquery(3) "perfd"

# NAME

GPTLquery, GPTLquerycounters, GPTLget_wallclock, GPTLget_eventvalue, GPTLget_nregions,
GPTLget_regionname - read GPTL timers

# SYNOPSIS

```
#include <gptl.h>

int GPTLquery(const char *name, int thread, int *count, int *on,
              double *wall, double *usr, double *sys,
              long long *counters, int counters_max);
int GPTLquerycounters(const char *name, int thread,
                      long long *counters);
int GPTLget_wallclock(const char *name, int thread,
                      double *seconds);
int GPTLget_eventvalue(const char *name, const char *event,
                       int thread, double *value);
int GPTLget_nregions(int thread, int *count);
int GPTLget_regionname(int thread, int region, char *name,
                       int size);
```

# DESCRIPTION

*GPTLquery*() gives a timer's calls, whether it is on, its wall, user and system time in seconds, and
up to _counters_max_ counters, in the order in which they were first needed. *GPTLquerycounters*(),
*GPTLget_wallclock*() and *GPTLget_eventvalue*() give only the counters, the wall time, or one event.
The figures are those of the calls that have ended.

*GPTLget_nregions*() gives the number of a thread's timers, and *GPTLget_regionname*() the name of
one, counting from 0. A name that fills _size_ gets no null byte.

A _thread_ has its number in the outermost OpenMP team; others take the free numbers in order of
first use. A negative one is the caller.

# RETURN VALUE

0, or -1 after a line on standard error.

# SEE ALSO

*gptl*(3), *GPTLsetoption*(3), *GPTLstart*(3)
