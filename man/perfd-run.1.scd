perfd-run(1) "perfd"

# NAME

perfd-run - record a job

# SYNOPSIS

*perfd-run* [_OPTIONS_] [*--*] _COMMAND_...++
*perfd run* [_OPTIONS_] [*--*] _COMMAND_...

# DESCRIPTION

Runs _COMMAND_, and records it and its descendants for *perfd-report*(1). It may stand before a
launcher such as mpirun, srun or torchrun, or behind one. Both forms give one recording of the
whole job. Before a launcher, it reaches other nodes only through the launchers that it knows;
behind one, it always does.

Standard output is the job's alone. At the end, a short summary with the recording's name goes to
standard error. The job gets each signal once, and dies if *perfd-run* is killed.

# OPTIONS

*perfd*(1) says how times, sizes, lists and globs are written. A switch takes a value after an
equals sign, as in *--force=off*.

; man/refresh: options of run
*-o*, *--output* _DIR_
	The recording, in place of PROGRAM-JOB.perfd; %j is the job's key, %q{VAR} a variable.

*--force*
	Replace another job's recording in that folder.

*--label* _KEY_=_VALUE_
	A fact for the job view; repeats.

*--with* _LIST_
	Sources to turn on (default: sample,regions,mpi,sched,cuda,openmp,node).

*--without* _LIST_
	Sources to turn off.

*--require* _LIST_
	Do not start the job unless these sources work.

*--rate* _HZ_
	Samples per second of a thread's CPU time (default: 199).

*--timeline* *on*|*off*
	Store each event, beside the totals (default: on).

*--timeline-ranks* _LIST_
	The ranks whose timeline is stored, such as 0,4-7 (default: all).

*--budget* _PERCENT_|*off*
	How much of a thread's time measuring may take (default: 2).

*--lossless*
	Thin and drop nothing, even if the job must wait.

*--ring-size* _SIZE_
	Each thread's buffer for events (default: 1M).

*--max-size* _SIZE_
	Past this size of a node's file, keep only the timeline's end (default: 2G).

*--start-paused*
	Record nothing before perfd\_resume.

*--delay* _TIME_
	Start recording after this long.

*--duration* _TIME_
	Stop recording after this much more.

*--capture* _REGION_:_FIRST_-_LAST_
	Record only during these calls of a region.

*--include* _GLOB_
	Record only these functions and regions; repeats.

*--exclude* _GLOB_
	Leave out these functions and regions; repeats.

*--max-depth* _N_
	Leave out calls nested deeper than this; 0 for no limit (default: 0).

*--symbols* _BINARY_=_FILE_
	A debug file or the output of nm, for a stripped program or library; repeats.

*--counters* _LIST_
	PAPI presets and native events to count; ALIAS=EVENT renames one.

*--gpu-counters* _LIST_
	CUPTI metrics to sample on the job's GPUs; ALIAS=METRIC renames one.

*--keep-gpu-counters*
	Go on sampling them when the job loads a profiler that may need them.

*--plugin* _FILE_[:_ARGS_]
	A counter plugin, built with perfd\_plugin.h; repeats.

*--probe* [_LIBRARY_:]_GLOB_
	Count and time these functions of an unmodified binary; needs root; repeats.

*--hang-after* _TIME_|*off*
	Warn once, and keep all stacks, when every rank on a node has waited in MPI for this long
	(default: 5m).

*--max-perf-events* _N_
	Past this many ranks times CPUs, sample thread by thread (default: 4096).

*--send-to* _URL_
	perfd://HOST:PORT or nats://HOST:PORT,... A job then keeps a local copy only with *-o*.

*--token-file* _FILE_
	Holds the collector's or NATS's token. In a config file it may stand itself, as *token*.

*--fingerprint* _SHA256_
	Trust the collector's certificate only if it has this one.

*--tls-ca* _FILE_
	With no fingerprint, trust this authority; except for NATS, in place of the system's.

*--tls-cert* _FILE_
	The certificate to show to NATS, or a listening collector's in place of its own.

*--tls-key* _FILE_
	Its key, unless that is in the same file.

*--nats-user* _NAME_
	The user for NATS, or the public half of an NKey.

*--nats-password-file* _FILE_
	Holds that user's password. In a config file it may stand itself, as *nats-password*.

*--nats-creds* _FILE_
	A .creds file for NATS, or the seed of an NKey.

*--spool-size* _SIZE_
	With no local copy, how much may wait under TMPDIR while the collector is away (default:
	256M).

*--send-wait* _TIME_
	At the end, how long to wait for a collector that is away (default: 10s).

*--config* _FILE_
	Read options from this file.

*-q*, *--quiet*
	Print only warnings and errors.
; end

# SOURCES

A source that cannot work falls back or stays off. *perfd-doctor*(1) tells which do here, and the
view *sources* tells which did.

*sample*
	The stacks of running threads, at *--rate*.

*regions*
	Those of *perfd_begin*(3), NVTX ranges, GPTL timers, and functions that were built with
	*-finstrument-functions*.

*mpi*
	MPI calls and messages.

*sched*
	When threads ran, waited for a CPU or were blocked, and who took their CPU.

*cuda*
	Kernels, copies and idle time of NVIDIA GPUs.

*openmp*
	OpenMP's constructs and waits.

*node*
	Memory, traffic and energy.

*io*
	Calls, bytes and time by file. Off by default.

*heap*
	Allocations by path. Off by default.

*probe*
	The functions that *--probe* names, which turns it on. It needs root.

# ENVIRONMENT

Each option is also a variable: *PERFD_* and its name in capitals, with underscores, as in
*PERFD_RING_SIZE=4M*. A flag wins over a variable, and a variable over the config file.

*PERFD_CUDA_ROOT*
	The CUDA Toolkit whose CUPTI to use, unless the job has loaded one.

*RANK*, *OMPI_COMM_WORLD_RANK*, *PMIX_RANK*, *PMI_RANK*, *PALS_RANKID*, *SLURM_PROCID*
	The first that is set gives a process's rank, until MPI tells it.

In the job, perfd adds its libraries to *LD_PRELOAD*, and sets *CUDA_INJECTION64_PATH* and
*NVTX_INJECTION64_PATH* unless they are set. The variables that start with *PERFD_AGENT* and
*PERFD_JOB* are for its own use.

# CONFIG FILE

The file of *--config* has one option on each line. A comment starts with # or a semicolon.

```
ring-size = 4M
exclude = "std::*"    # quotes are optional
lossless
```

Only this file may give the secrets *token* and *nats-password* themselves.

# EXIT STATUS

*perfd-run* ends as the job did, with the same exit code or signal. Its own codes are:

*125*
	Wrong options, an unmet *--require*, or an unusable folder when it wraps the whole job.

*126*
	The command cannot be run.

*127*
	The command was not found.

Any other trouble is one warning for each node, and the job runs on.

# EXAMPLES

The two ways to record an MPI job:

```
perfd-run -- mpirun -np 4 ./app
mpirun -np 4 perfd-run -- ./app
```

Files and allocations too, during steps 100 to 110:

```
perfd-run --with io,heap --capture step:100-110 -- ./app
```

# SEE ALSO

*perfd*(1), *perfd-attach*(1), *perfd-collect*(1), *perfd-list*(1), *perfd-report*(1),
*perfd_begin*(3)
