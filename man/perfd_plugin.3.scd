perfd_plugin(3) "perfd"

# NAME

perfd_plugin, perfd_plugin_host - add counters to a recording from a shared library

# SYNOPSIS

```
#include <perfd_plugin.h>

struct perfd_plugin {
    uint32_t version;
    uint32_t kind;
    uint32_t interval_ms;
    const char *(*start)(const struct perfd_plugin_host *host,
                         const char *arguments);
    void (*read)(double *values);
    void (*stop)(void);
};

struct perfd_plugin_host {
    int (*add_counter)(const char *name, const char *unit,
                       enum perfd_plugin_meaning meaning);
    uint64_t (*now_ns)(void);
    void (*report)(int counter, uint64_t time_ns, double value);
};
```

Build with *cc -shared -fPIC $(pkg-config --cflags perfd)*.

# DESCRIPTION

A plugin defines the constant *perfd_plugin*, and links nothing of perfd's. *perfd-run*(1) loads it
with *--plugin* _FILE_[:_ARGS_], and its values are in the view *counters*.

_version_ is *PERFD_PLUGIN_VERSION*; perfd runs no plugin that was built for another.

*start*() gets _ARGS_, and adds the counters. It returns null, or the reason why the plugin cannot
work, after which nothing else is called. *read*() stores each counter's value at its index, or NAN
if there is none. *stop*(), which may be null, is called when the job has ended on this node.

## Kinds

The first _kind_ runs inside the job, so a crash in it ends the job. The others run once on each
node, in a process of their own.

*PERFD_PLUGIN_REGIONS*
	*read*() is called by the thread that enters or leaves a region, and by several at once. It
	takes only running totals, has no *report*(), and is never stopped.

*PERFD_PLUGIN_POLLED*
	*read*() is called at the start, after each _interval_ms_ (1000 if that is 0), and at the end.

*PERFD_PLUGIN_PUSHED*
	The plugin calls *report*() when it likes.

*PERFD_PLUGIN_DEFERRED*
	It calls *report*() from *stop*(), with the times that it has kept.

## The host

*add_counter*() works only during *start*(). It returns the counter's index, from 0, or -1 if it is
refused. The strings are copied, and the unit may be null. The _meaning_ is one of:

*PERFD_PLUGIN_LEVEL*
	A value holds until the next, as a temperature does.

*PERFD_PLUGIN_RUNNING*
	A total that only grows; perfd takes the differences.

*PERFD_PLUGIN_AMOUNT*
	What has been added since the value before.

*now_ns*() reads CLOCK_MONOTONIC. *report*() takes a value with such a time, from any thread but no
signal handler, until *stop*() returns. One counter's values must come in order of time.

# ERRORS

A plugin beside the job that crashes or hangs is turned off, and the view *sources* says why. The job
runs on, and the values so far are kept.

# EXAMPLES

```
#include <perfd_plugin.h>
#include <stdlib.h>

static const char *start(const struct perfd_plugin_host *host,
                         const char *arguments)
{
    host->add_counter("load", "tasks", PERFD_PLUGIN_LEVEL);
    return NULL;
}

static void read_values(double *values)
{
    getloadavg(&values[0], 1);
}

const struct perfd_plugin perfd_plugin = {
    .version = PERFD_PLUGIN_VERSION,
    .kind = PERFD_PLUGIN_POLLED,
    .start = start,
    .read = read_values,
};
```

# SEE ALSO

*perfd-report*(1), *perfd-run*(1), *perfd_counter_id*(3)
