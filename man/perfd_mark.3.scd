perfd_mark(3) "perfd"

# NAME

perfd_mark - note a moment

# SYNOPSIS

```
#include <perfd.h>

void perfd_mark(const char *text);
```

Build with *pkg-config --cflags --libs perfd*.

# DESCRIPTION

Records _text_ with the time, rank and thread, for the view *marks* of *perfd-report*(1). The text is
copied, and cut after 1015 bytes. Marks are kept even with *--timeline off*.

It works on any thread and in signal handlers, keeps _errno_, and is harmless when nothing records.

# SEE ALSO

*perfd-report*(1), *perfd_begin*(3)
