perfd_counter_id(3) "perfd"

# NAME

perfd_counter_id, perfd_counter_add, perfd_counter_set - record a program's own figures

# SYNOPSIS

```
#include <perfd.h>

perfd_id perfd_counter_id(const char *name, const char *unit);
void perfd_counter_add(perfd_id counter, double amount);
void perfd_counter_set(perfd_id counter, double value);
```

Build with *pkg-config --cflags --libs perfd*.

# DESCRIPTION

*perfd_counter_id*() returns the id of the counter with that name. The _unit_ may be null, and a
counter keeps the unit that it was first given.

*perfd_counter_add*() adds to a total, such as the bytes written, which a report can split by
region. *perfd_counter_set*() notes a level, such as a residual, of which a report gives the minimum,
mean and maximum. Both are in the view *counters* of *perfd-report*(1).

They work on any thread and in signal handlers, keep _errno_, and are harmless when nothing records.
In Fortran, a value is a *real(c_double)*, and the unit is optional.

# EXAMPLES

```
perfd_id written = perfd_counter_id("written", "bytes");

perfd_counter_add(written, write_state());
```

# SEE ALSO

*perfd-report*(1), *perfd_begin*(3), *perfd_plugin*(3)
