perfd-stacks(1) "perfd"

# NAME

perfd-stacks - show where every rank is now, and who waits for whom

# SYNOPSIS

*perfd stacks* [_RECORDING_ | _PID_...] [_OPTIONS_]

# DESCRIPTION

Shows every thread's stack, innermost first, with equal ones merged. For a job under *perfd-run*(1),
it also shows the MPI call that each rank is in, for how long, whom it waits for, and any deadlock.

A recording, by default the newest here, answers for all nodes of its job. Pids stand for this
node's processes and their descendants, with or without perfd in them. Write ./4711 for a recording
whose name is a number.

# OPTIONS

; man/refresh: options of stacks
*--name* _GLOB_
	Your processes with this name; repeats.

*--slurm-job* _ID_
	This node's processes of a Slurm job.

*--rank* _LIST_
	Only these ranks, such as 0,4-7.

*--by* _LIST_
	Merge only within a host, rank, process or thread.

*--format* _FORMAT_
	text, csv or json (default: text).

*-o*, *--output* _FILE_
	Write to a file.
; end

# EXAMPLES

```
perfd stacks
perfd stacks --name lmp --format json
```

# SEE ALSO

*perfd*(1), *perfd-attach*(1), *perfd-report*(1), *perfd-top*(1)
