/* Follows the files of a growing recording, and makes profiles of its last seconds. */
#pragma once

#include "cli/profile/profile.h"
#include "cli/top/recent.h"

/* A daemon writes at least every three seconds. */
#define FOLLOWER_QUIET_NS (10 * NS_PER_S)

struct follower;

struct file_view {
    struct span span;    /* What its totals cover. */
    uint64_t silence_ns; /* Since it last grew, if it is quiet; else 0. */
};

/* The job at one moment. It borrows its strings from the follower. */
struct moment {
    struct profile *profile;
    ARRAY(struct file_view) files; /* As in the profile. */
    bool has_totals;
    bool has_ended; /* Every file is finished. */
    bool is_whole_run;
    bool fills_window;   /* There is enough data for it. */
    uint64_t covered_ns; /* The longest of the files' spans. */
    const char *trouble; /* Why the folder cannot be listed any more, or null. */
};

enum period {
    PERIOD_FITTING, /* The window while the job runs, and then the whole run. */
    PERIOD_WINDOW,
    PERIOD_WHOLE_RUN,
};

struct follower *follower_create(const char *recording, uint64_t window_ns);
void follower_destroy(struct follower *follower);

/*
 * Reads what is new. Returns 1 if `deadline_ns` came before the last file; the next call then goes
 * on from there. Fails for a newer format, and if the first look finds no recording.
 */
int follower_look(struct follower *follower, uint64_t deadline_ns, struct error *error);

void follower_take_moment(const struct follower *follower, enum period period,
                          struct moment *moment);
void moment_finish(struct moment *moment);
