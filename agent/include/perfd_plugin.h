/*
 * A counter plugin for perfd: a shared library that defines `perfd_plugin`, and links nothing of
 * perfd's. Build it with `cc -shared -fPIC $(pkg-config --cflags perfd)`, and record with
 * `perfd-run --plugin FILE[:ARGUMENTS]`.
 */
#ifndef PERFD_PLUGIN_H
#define PERFD_PLUGIN_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* perfd runs no plugin that was built for another version. */
#define PERFD_PLUGIN_VERSION 1

/* The first kind runs inside the job. The others run once per node, in a process of their own. */
enum perfd_plugin_kind {
    PERFD_PLUGIN_REGIONS = 1,  /* read() is called by the thread that enters or leaves a region. */
    PERFD_PLUGIN_POLLED = 2,   /* read() is called at the start, at intervals, and at the end. */
    PERFD_PLUGIN_PUSHED = 3,   /* The plugin calls report() when it likes. */
    PERFD_PLUGIN_DEFERRED = 4, /* It calls report() from stop(), with the times that it has kept. */
};

/* What a counter's values mean. */
enum perfd_plugin_meaning {
    PERFD_PLUGIN_LEVEL = 1,   /* Such as a temperature. It holds until the next value. */
    PERFD_PLUGIN_RUNNING = 2, /* A total that only grows; perfd takes the differences. */
    PERFD_PLUGIN_AMOUNT = 3,  /* What has been added since the value before. */
};

/* What perfd offers a plugin. It lasts as long as the plugin does. */
struct perfd_plugin_host {
    /*
     * Only during start(). Returns the counter's index, counting from 0, or -1 if it is refused.
     * The strings are copied, and the unit may be null. PERFD_PLUGIN_REGIONS takes only
     * PERFD_PLUGIN_RUNNING.
     */
    int (*add_counter)(const char *name, const char *unit, enum perfd_plugin_meaning meaning);

    /* The clock that report() takes its times on: CLOCK_MONOTONIC, in nanoseconds. */
    uint64_t (*now_ns)(void);

    /*
     * From any thread, until stop() returns, but not from a signal handler. One counter's values
     * must come in order of time. It is null for PERFD_PLUGIN_REGIONS.
     */
    void (*report)(int counter, uint64_t time_ns, double value);
};

/* What a plugin offers perfd. */
struct perfd_plugin {
    uint32_t version;     /* PERFD_PLUGIN_VERSION. It is the first field in every version. */
    uint32_t kind;        /* A perfd_plugin_kind. */
    uint32_t interval_ms; /* For PERFD_PLUGIN_POLLED; 0 means 1000. */

    /*
     * Adds the counters. `arguments` is what follows the colon of --plugin, and lasts. Returns
     * null, or for the user the reason why the plugin cannot work, after which nothing else is
     * called.
     */
    const char *(*start)(const struct perfd_plugin_host *host, const char *arguments);

    /*
     * The first two kinds need it. Stores each counter's value at its index, or NAN for none.
     * With PERFD_PLUGIN_REGIONS several threads may call it at once, and each gets its own values.
     */
    void (*read)(double *values);

    /*
     * Called when the job has ended on this node; never for PERFD_PLUGIN_REGIONS. It may be null,
     * except for PERFD_PLUGIN_DEFERRED.
     */
    void (*stop)(void);
};

/* Every plugin defines this, with a constant initializer. */
extern __attribute__((visibility("default"))) const struct perfd_plugin perfd_plugin;

#ifdef __cplusplus
}
#endif

#endif
