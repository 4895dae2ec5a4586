perfd-diff(1) "perfd"

# NAME

perfd-diff - show what changed between two recordings

# SYNOPSIS

*perfd diff* _OLD_ _NEW_ [_OPTIONS_]

# DESCRIPTION

Shows what differs between the two jobs, and what changed by region, hotspot and MPI call. The runs
may have other rank counts, hosts and binaries. Rows are paired by name, and their times are means
over the ranks. Text shows the changes that are beyond the noise; CSV and JSON have all.

*--fail-if-slower* judges the wall time, or with *--region* each matching region on its slowest
rank. The time must have grown both by the clock and without the waits for a CPU, so a busy machine
rarely fails the check, but may hide a regression.

# OPTIONS

; man/refresh: options of diff
*--fail-if-slower* _PERCENT_
	Exit 3 if the wall time, or that of *--region*, grew by more.

*--region* _GLOB_
	Only matching regions, and what ran inside them.

*--min-change* _TIME_
	Ignore smaller changes (default: 10ms; for rows, also 1% of the run).

*--format* _FORMAT_
	text, csv or json (default: text).

*-o*, *--output* _FILE_
	Write to a file.

*--limit* _N_
	Keep N changes; 0 keeps all (default for text: 8 of each kind).
; end

# EXIT STATUS

*0*
	Both runs ended well, and the new one is not slower than allowed.

*1*
	A run is unreadable, failed or is incomplete; or no region that matches is in both.

*2*
	Wrong usage.

*3*
	A regression.

# EXAMPLES

```
perfd diff old.perfd new.perfd
perfd diff old.perfd new.perfd --fail-if-slower 10 --region 'MPI_*'
```

# SEE ALSO

*perfd*(1), *perfd-report*(1)
