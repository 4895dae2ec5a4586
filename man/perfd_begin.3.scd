perfd_begin(3) "perfd"

# NAME

perfd_begin, perfd_end, perfd_region_id, perfd_enter, perfd_leave, PERFD_SCOPE, perfd_scope_enter,
perfd_scope_leave - count and time a region of a program

# SYNOPSIS

```
#include <perfd.h>

typedef uint32_t perfd_id;

void perfd_begin(const char *name);
void perfd_end(const char *name);

perfd_id perfd_region_id(const char *name);
void perfd_enter(perfd_id region);
void perfd_leave(perfd_id region);

PERFD_SCOPE(name);
```

Build with *pkg-config --cflags --libs perfd*.

# DESCRIPTION

*perfd_begin*() opens a region, and *perfd_end*() closes it. Regions nest, and end on the thread
where they began, though not always in the same function. The views *regions* and *tree* of
*perfd-report*(1) show their calls and times.

*perfd_enter*() and *perfd_leave*() do the same without looking up the name. *perfd_region_id*()
returns their id: it copies the name, and the same name gives the same id.

*PERFD_SCOPE*() opens a region that lasts to the end of the block, however the block is left. It is
made of *perfd_scope_enter*() and *perfd_scope_leave*(), which a program does not call itself.

All of these work in C and C++, on any thread and in signal handlers, and keep _errno_. Without
*perfd-run*(1), the program runs as usual and writes no file. In Fortran, *use perfd* gives the same
calls but for *PERFD_SCOPE*(), and an id is an *integer(perfd_id)*.

# ERRORS

No call fails. A null name, an id that perfd did not give out, and the end of a region that is not
open are ignored. A region that is left out of order ends, and those inside it go on under its
parent. The summary names each kind of mistake once.

# EXAMPLES

```
for (int step = 0; step < steps; step++) {
    PERFD_SCOPE("step");

    perfd_begin("solve");
    solve();
    perfd_end("solve");
}
```

# SEE ALSO

*perfd-run*(1), *perfd_counter_id*(3), *perfd_mark*(3), *perfd_pause*(3)
