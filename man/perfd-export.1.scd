perfd-export(1) "perfd"

# NAME

perfd-export - write a recording in another tool's format

# SYNOPSIS

*perfd export* [_RECORDING_] *--format* _FORMAT_ *-o* _PATH_ [_OPTIONS_]

# DESCRIPTION

Writes _RECORDING_, by default the newest here, and says what it wrote and what the recording lacks.
Its memory does not grow with the length of the run.

With *-o -*, a format that is one file goes to standard output, unless it is binary and that is a
terminal.

# OPTIONS

; man/refresh: options of export
*--format* _FORMAT_
	One of those below.

*-o*, *--output* _PATH_
	The file or folder, or - for standard output.

*--rank* _LIST_
	Only these ranks, such as 0,4-7.

*--since* _TIME_
	Only from this long after the job's start.

*--until* _TIME_
	Only up to this long after the job's start.
; end

# FORMATS

; man/refresh: formats of export
*perfetto*
	The timeline as Perfetto's protobuf, for ui.perfetto.dev.

*otf2*
	A folder with an OTF2 trace, for Vampir and Scalasca.

*pprof*
	Sampled stacks by rank, thread and region, for *go tool pprof*.

*folded*
	Sampled stacks as text, for flame graphs.

*gptl*
	GPTL's timing.RANK and timing.summary, in a folder.
; end

# EXAMPLES

```
perfd export --format perfetto -o job.pftrace
perfd export --format folded --rank 0 -o rank0.folded
```

# SEE ALSO

*perfd*(1), *perfd-report*(1), *gptl*(3)
