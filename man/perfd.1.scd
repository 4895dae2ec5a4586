perfd(1) "perfd"

# NAME

perfd - profile MPI and GPU jobs from outside the process

# SYNOPSIS

*perfd* _VERB_ [_ARGUMENTS_]++
*perfd* [_VERB_] *--help*++
*perfd --version*

# DESCRIPTION

perfd tells which rank of a job is slow, in which code, and why: its own work, a late peer, the
scheduler or the GPU. It needs no rebuild and no root.

```
perfd-run -- mpirun -np 4 ./app
perfd report
```

One daemon on each node writes the job's _recording_, a folder named _NAME_.perfd. A recording can
be read while it grows, after the job has crashed, and on a machine that has none of the job's
binaries. A verb that is given no recording takes the newest in the working folder, and names it.

# VERBS

; man/refresh: verbs
*perfd-run*(1)
	Record a job; the same as perfd-run.

*perfd-attach*(1)
	Record a job that is running already.

*perfd-report*(1)
	Print a view of a recording.

*perfd-top*(1)
	Watch a running job's ranks and hot code.

*perfd-stacks*(1)
	Show where every rank is now, and who waits for whom.

*perfd-export*(1)
	Write a recording in another tool's format.

*perfd-diff*(1)
	Show what changed between two recordings.

*perfd-collect*(1)
	Receive recordings from other nodes.

*perfd-send*(1)
	Deliver a recording to a collector.

*perfd-list*(1)
	List the views, counters or GPU counters.

*perfd-doctor*(1)
	Show what works on this machine, and how to turn on the rest.
; end

# VALUES

_TIME_
	A number and a unit, such as 200ms, 1.5s, 5m or 1h.

_SIZE_
	Bytes, or powers of 1024, such as 4096, 4M or 1.5G.

_LIST_
	Names with commas between them. A list of ranks may have ranges: 0,4-7.

_GLOB_
	A pattern as in *glob*(7), which must match the whole name as a report shows it.

# EXIT STATUS

0 on success, 1 on failure, and 2 on wrong usage. *perfd-diff*(1) exits 3 on a regression, and
*perfd-run*(1) ends as its job did.

# ENVIRONMENT

*NO_COLOR*
	Turns off colour, which is used only on a terminal.

*perfd-run*(1) has the variables that set how a job is recorded.

# FILES

_NAME_.perfd/_HOST_._N_.pb.zst
	One daemon's part of a recording: protobuf messages in zstd frames.

_PREFIX_/share/perfd/perfd.proto
	Their schema.

# SEE ALSO

*perfd_begin*(3), *perfd_counter_id*(3), *perfd_mark*(3), *perfd_pause*(3), *perfd_plugin*(3),
*gptl*(3)
