GPTLsetoption(3) "perfd"

# NAME

GPTLsetoption, GPTLsetutr, GPTLevent_name_to_code, GPTLevent_code_to_name, GPTL_PAPIlibraryinit -
choose what GPTL measures and prints

# SYNOPSIS

```
#include <gptl.h>

int GPTLsetoption(int option, int value);
int GPTLsetutr(int clock);
int GPTLevent_name_to_code(const char *name, int *code);
int GPTLevent_code_to_name(int code, char *name);
int GPTL_PAPIlibraryinit(void);
```

# DESCRIPTION

*GPTLsetoption*() sets an option, before *GPTLinitialize*(3). An event's code as the _option_ turns on
that counter; there can be 16. An event that this machine cannot count is refused.

*GPTLevent_name_to_code*() gives the code of a name that *perfd list counters* shows, and
*GPTLevent_code_to_name*() writes a code's name, of up to 128 bytes. *GPTL_PAPIlibraryinit*() loads
the support for counters.

*GPTLsetutr*() accepts *GPTLgettimeofday*, *GPTLnanotime*, *GPTLread_real_time*, *GPTLmpiwtime*,
*GPTLclockgettime* and *GPTLpapitime*. perfd's own clock serves them all.

# OPTIONS

Each is off unless a default is given.

*GPTLwall*, *GPTLoverhead*
	Print wall time, and an estimate of what the timers cost (on).

*GPTLcpu*
	Keep the process's user and system time.

*GPTLpercent*
	Print times as shares of thread 0's first timer.

*GPTLprofile_ovhd*
	Measure what thread 0's timers cost.

*GPTLdepthlimit*
	Leave out timers that lie deeper than this.

*GPTLsync_mpi*
	Under *perfd-run*(1), time MPI calls, and a barrier before each collective that moves data. All
	ranks must set it and be under *perfd-run*.

*GPTLabort_on_error*
	Exit in place of returning -1.

*GPTLverbose*
	Tell of initialize, reset and finalize.

*GPTLprint_method*
	Under which parent a timer is printed: *GPTLfirst_parent*, *GPTLlast_parent*,
	*GPTLmost_frequent* (the default) or *GPTLfull_tree*.

*GPTLprint_mode*
	*GPTLprint_write* (the default) or *GPTLprint_append*.

*GPTLdopr_preamble*, *GPTLdopr_threadsort*, *GPTLdopr_multparent*
	Print an explanation, the table by timer, and the parents of timers that have several (on).

*GPTLdopr_quotes*
	Print names in double quotes.

*GPTLnarrowprint*, *GPTLpersec*
	Print counters in 8 columns and not 16, and in millions per second too (on).

*GPTLmultiplex*
	Let hardware counters take turns with those of others.

*GPTL_IPC*, *GPTL_FPC*
	Instructions, and floating-point operations, per cycle.

*GPTL_FPI*, *GPTL_LSTPI*
	Floating-point operations, and loads and stores, per instruction.

*GPTL_CI*
	Floating-point operations per load or store.

*GPTL_DCMRT*, *GPTL_L2MRT*, *GPTL_L3MRT*
	The miss rates of the three caches.

*GPTL_LSTPDCM*, *GPTL_LSTPL2M*
	Loads and stores per miss of the first cache, and of the second.

*GPTLdopr_collision*, *GPTLtablesize*, *GPTLmaxthreads*
	These have no effect.

# RETURN VALUE

0, or -1 after a line on standard error.

# SEE ALSO

*perfd-list*(1), *gptl*(3), *GPTLpr*(3)
