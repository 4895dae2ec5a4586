gptl(3) "perfd"

# NAME

gptl, GPTLinitialize, GPTLfinalize, GPTLis_initialized, GPTLreset, GPTLenable, GPTLdisable - perfd's
library of GPTL timers

# SYNOPSIS

```
#include <gptl.h>

int GPTLinitialize(void);
int GPTLfinalize(void);
int GPTLis_initialized(void);
int GPTLreset(void);
int GPTLenable(void);
int GPTLdisable(void);
```

Build with *pkg-config --cflags --libs perfd-gptl*.

# DESCRIPTION

libgptl takes the place of the GPTL that CIME builds for CESM and E3SM. A model that is relinked
against it changes no source, needs no daemon, and writes the same files. Under *perfd-run*(1), each
timer is also a region of the recording.

One library serves OpenMP and pthreads, and Open MPI, the MPICH family or no MPI. _gptl.inc_
declares the calls for Fortran. None may be made from a signal handler.

*GPTLinitialize*() comes after the options are set, and before the first timer. *GPTLfinalize*() ends
timing, and restores the options' defaults. *GPTLreset*() zeroes all timers, and turns off those that
are on. These three are for one thread, while no other uses a timer.

Between *GPTLdisable*() and *GPTLenable*(), a start or stop does nothing.

# RETURN VALUE

Unless its page says otherwise, every call of the library returns 0, or -1 after a line on standard
error. *GPTLis_initialized*() returns 1 or 0.

# EXAMPLES

```
GPTLinitialize();
GPTLstart("solve");
solve();
GPTLstop("solve");
GPTLpr(0);
GPTLfinalize();
```

# SEE ALSO

*perfd-export*(1), *GPTLpr*(3), *GPTLquery*(3), *GPTLsetoption*(3), *GPTLstamp*(3), *GPTLstart*(3)
