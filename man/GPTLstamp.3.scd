GPTLstamp(3) "perfd"

# NAME

GPTLstamp, GPTLget_memusage, GPTLprint_memusage - read the process's time and memory

# SYNOPSIS

```
#include <gptl.h>

int GPTLstamp(double *wall, double *usr, double *sys);
int GPTLget_memusage(int *size, int *rss, int *shared, int *text,
                     int *data_and_stack);
int GPTLprint_memusage(const char *label);
```

# DESCRIPTION

*GPTLstamp*() gives the seconds since *GPTLinitialize*(3), and the process's user and system time.

*GPTLget_memusage*() gives the process's memory in KiB: its whole size, and what is resident, shared,
code, and data or stack. *GPTLprint_memusage*() prints those figures after _label_.

# RETURN VALUE

0, or -1 after a line on standard error.

# SEE ALSO

*gptl*(3), *GPTLquery*(3)
