GPTLstart(3) "perfd"

# NAME

GPTLstart, GPTLstop, GPTLstart_handle, GPTLstop_handle, GPTLstartf, GPTLstopf, GPTLstartf_handle,
GPTLstopf_handle, GPTLstartstop_vals, GPTLstartstop_valsf, GPTLbarrier, GPTLprefix_set,
GPTLprefix_setf, GPTLprefix_unset - start and stop GPTL timers

# SYNOPSIS

```
#include <gptl.h>

int GPTLstart(const char *name);
int GPTLstop(const char *name);
int GPTLstart_handle(const char *name, void **handle);
int GPTLstop_handle(const char *name, void **handle);
int GPTLstartstop_vals(const char *name, double seconds, int count);
int GPTLbarrier(MPI_Comm communicator, const char *name);
int GPTLprefix_set(const char *prefix);
int GPTLprefix_unset(void);

int GPTLstartf(const char *name, int length);
int GPTLstopf(const char *name, int length);
int GPTLstartf_handle(const char *name, int length, void **handle);
int GPTLstopf_handle(const char *name, int length, void **handle);
int GPTLstartstop_valsf(const char *name, int length,
                        double seconds, int count);
int GPTLprefix_setf(const char *prefix, int length);
```

# DESCRIPTION

*GPTLstart*() and *GPTLstop*() turn the calling thread's timer of that name on and off. Timers may
nest or overlap. Under recursion, only the outermost call is timed. A _handle_, which starts null,
saves looking up the name.

*GPTLstartstop_vals*() adds time and calls that were measured elsewhere. *GPTLbarrier*() times an MPI
barrier.

*GPTLprefix_set*() puts _prefix_ before all names, until *GPTLprefix_unset*(). Set outside parallel
regions, it applies to all threads. Set inside one, it follows that prefix, on the calling thread
alone. A name counts up to 127 characters, with its prefix.

A name with a _length_ needs no null byte, and loses its trailing blanks.

# RETURN VALUE

0, or -1 after a line on standard error, as for the stop of a timer that is off. Before
*GPTLinitialize*(3) or while disabled, a start or stop does nothing and returns 0.

# SEE ALSO

*gptl*(3), *GPTLpr*(3), *GPTLquery*(3)
