perfd-attach(1) "perfd"

# NAME

perfd-attach - record a job that is running already

# SYNOPSIS

*perfd attach* [_OPTIONS_] [_PID_...]

# DESCRIPTION

Records processes of this node and their descendants, until *--duration* has passed, the job ends,
or SIGINT, SIGTERM or SIGHUP comes. The job runs on as before, even if perfd is killed. To cover
several nodes, run it on each with *srun --overlap*; they then share one recording.

By default it loads nothing into the job, and records samples, the scheduler's data, the node's, and
counters. A job that is under *perfd-run*(1), or links libperfd, also gives its regions and MPI calls
since its start. For any other, *--inject* gives MPI calls from now on; it needs ptrace and x86-64.

# OPTIONS

The options, variables and config file of *perfd-run*(1) apply, except *--start-paused* and
*--capture*. *--delay* waits before attaching. These are flags only:

; man/refresh: options of attach, except run
*--name* _GLOB_
	Attach to your processes with this name; repeats.

*--slurm-job* _ID_
	Attach to this node's processes of a Slurm job, or of its step ID.STEP.

*--inject*
	Load the agent into the processes that use MPI, for their calls and bytes.
; end

# EXIT STATUS

0 on success, 1 if it could not attach, and 2 on wrong usage.

# EXAMPLES

```
perfd attach --duration 10s $(pgrep mpirun)
perfd attach --name lmp --inject
```

# SEE ALSO

*perfd*(1), *perfd-report*(1), *perfd-run*(1), *perfd-stacks*(1), *perfd-top*(1)
