perfd_pause(3) "perfd"

# NAME

perfd_pause, perfd_resume - leave a phase of a program out of its recording

# SYNOPSIS

```
#include <perfd.h>

void perfd_pause(void);
void perfd_resume(void);
```

Build with *pkg-config --cflags --libs perfd*.

# DESCRIPTION

*perfd_pause*() stops all recording of the calling process, on every thread and of every source, and
*perfd_resume*() starts it again. Pauses do not nest. A child that is forked meanwhile starts paused.
*MPI_Pcontrol*(), *cudaProfilerStop*() and *cudaProfilerStart*() do the same.

Paused time is left out of every total. A region that began during a pause keeps its place in the
path and gets its time after the pause, but that call is not counted.

With *--start-paused*, *perfd-run*(1) records nothing before the first *perfd_resume*(). That call
does not open a window that *--delay* or *--duration* holds shut.

They work on any thread and in signal handlers, keep _errno_, and are harmless when nothing records.

# SEE ALSO

*perfd-run*(1), *perfd_begin*(3)
