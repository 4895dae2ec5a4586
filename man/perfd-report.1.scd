perfd-report(1) "perfd"

# NAME

perfd-report - print a view of a recording

# SYNOPSIS

*perfd report* [_RECORDING_] [_OPTIONS_]

# DESCRIPTION

Prints a view of _RECORDING_, by default of the newest here. That may be a folder or one of its
files, and may still be growing. Rows are summed over the job, unless *--by* splits them.

Text is cut to a screen, and says so. CSV and JSON hold every row. HTML is the whole report as one
page, which needs no network.

# OPTIONS

; man/refresh: options of report
*--view* _VIEW_
	What to show (default: summary).

*--format* _FORMAT_
	text, csv, json or html (default: text).

*-o*, *--output* _FILE_
	Write to a file.

*--by* _LIST_
	Split rows by host, rank, process, thread, region or time.

*--interval* _TIME_
	The step of *--by* time (default: 1s).

*--rank* _LIST_
	Only these ranks, such as 0,4-7.

*--region* _GLOB_
	Only matching regions, and what ran inside them.

*--since* _TIME_
	Only from this long after the job's start.

*--until* _TIME_
	Only up to this long after the job's start.

*--sort* _COLUMN_
	Order rows by a column; amounts from the largest.

*--limit* _N_
	Keep N rows; 0 keeps all (default for text: a screen).

*--group* _NAME_=_GLOB_
	Put matching names in a group, and sum it; repeats.
; end

# VIEWS

; man/refresh: views of report
*summary*
	One screen: where the time went, and what was not collected.

*findings*
	What is worth fixing, and the wall time that it costs.

*job*
	Facts about the job: its command, hosts, labels and build ids.

*sources*
	What was collected on each host, and why the rest was not.

*clocks*
	How far each host's clock is from the first rank's, and how sure that is.

*processes*
	The job's processes, and how they ended.

*ranks*
	Each rank's time inside and outside MPI.

*hotspots*
	Sampled functions, by their own CPU time.

*samples*
	Sampled call paths, as a tree.

*regions*
	Measured functions, regions and MPI calls, by name.

*tree*
	Measured call paths, as a tree.

*marks*
	Calls of perfd\_mark, in order of time.

*mpi*
	MPI functions, with their time and data.

*messages*
	Point-to-point messages between ranks.

*waits*
	Where ranks waited, and the rank and code that they waited for.

*critical-path*
	The chain of work, across ranks, that sets the job's length.

*efficiency*
	How well the job uses its ranks, by the POP metrics.

*sched*
	How long threads ran, waited for a CPU, and were blocked.

*noise*
	Who had a CPU while the job waited for it.

*gpu*
	kernels, copies and idle time of each GPU.

*gpu-paths*
	The paths that launched work on a GPU, or left it idle.

*gpu-calls*
	The host's calls of CUDA, its waits, and the cost of tracing.

*io*
	calls, bytes and time by file.

*memory*
	Heap and GPU memory by allocating path, and what was never freed.

*counters*
	Counters of the processor, the program, the node and plugins.

*stacks*
	Where each thread stands, or stood at its end.

*hang*
	Where each thread was when its node seemed to hang.
; end

# JSON AND CSV

JSON is an object with *schema_version*, *recording*, *complete*, *timeline_coverage*, *view* and
*rows*. In the summary, *views* maps the names of its views to their rows.

A column that ends in *\_s* holds seconds, and a moment counts from the job's start. A *path* is an
array of names from the root. What is unknown is null, never 0. In CSV, an array is JSON text and
null is empty. Later versions may add keys, columns and enumerated values, but remove none.

# EXIT STATUS

0 on success, 1 on failure, and 2 on wrong usage. A damaged recording is no failure as long as some
totals can be read: the report says what it lacks, and *complete* is false.

# EXAMPLES

```
perfd report
perfd report --view waits
perfd report --view mpi --by rank --format csv
perfd report --format html -o report.html
```

# SEE ALSO

*perfd*(1), *perfd-diff*(1), *perfd-export*(1), *perfd-run*(1), *perfd-top*(1)
