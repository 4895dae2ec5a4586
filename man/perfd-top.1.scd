perfd-top(1) "perfd"

# NAME

perfd-top - watch a running job's ranks and hot code

# SYNOPSIS

*perfd top* [_OPTIONS_] [_RECORDING_]++
*perfd top* [_OPTIONS_] _PID_...

# DESCRIPTION

Follows a growing recording, by default the newest here, with all its nodes. The figures cover the
last seconds, or the whole run once the job has ended.

With pids, *--name* or *--slurm-job*, it attaches to processes of this node, and takes the options
of *perfd-attach*(1). That recording is kept only with *-o*. Write ./4711 for a recording whose name
is a number.

# OPTIONS

; man/refresh: options of top
*--once*
	Print one frame, with every rank; it needs no terminal.

*--window* _TIME_
	How far back the figures reach (default: 5s).

*--refresh* _TIME_
	How often to look for new data (default: 1s).

*--sort* _COLUMN_
	Sort the ranks, as by cpu, mpi, core\_wait, gpu or for.

*--filter* _TEXT_
	Show the ranks that match a text, or a list such as 0-3,8.

*--open* _RANK_
	Start with that rank's threads, hot code and regions.
; end

# KEYS

Arrows, *j*, *k*, *PgUp*, *PgDn*, *Home*, *End*
	Move.

*Enter*, *Esc*
	Open a rank, with its threads, hot code and regions; and go back.

*Tab*
	Go to the next table.

*s*, *S*, *r*
	Sort by the next column, by the one before, or in reverse.

*/*
	Filter by part of a name, host or path, or by ranks such as 0-3,8.

*w*
	Show the last seconds, or the whole run.

*m*
	Show hot code with or without the samples inside MPI.

*Space*
	Freeze the screen, or go on.

*?*, *q*
	Show help; quit. The job runs on.

# EXAMPLES

```
perfd top
perfd top $(pgrep mpirun)
perfd top --once --sort mpi
```

# SEE ALSO

*perfd*(1), *perfd-attach*(1), *perfd-report*(1), *perfd-stacks*(1)
