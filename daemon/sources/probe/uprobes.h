/* The BPF program, and the uprobes that run it. Nothing is pinned, so all goes with the daemon. */
#pragma once

#include "daemon/sources/probe/plan.h"

/* The kernel's own ENOTSUPP: it cannot step over an instruction. */
#define UPROBE_UNFIT 524

struct uprobes;

/* What keeps one process's probes in place. All zeros is an empty one. */
struct uprobe_links {
    number_list fds;
};

/* Finds out whether this user may place them here, without loading anything. */
int uprobes_check(struct error *reason);

struct uprobes *uprobes_create(const struct daemon_options *options, struct error *reason);
void uprobes_destroy(struct uprobes *uprobes);

/*
 * Probes one process and all its threads, whether it has mapped the file or will do so. `refuse` is
 * told of each point that fails. One that fails for good is taken off the list.
 */
void uprobes_place(struct uprobes *uprobes, struct process *process, const char *path,
                   probe_point_list *points, struct uprobe_links *links,
                   void (*refuse)(struct process *, const struct probe_point *, int code));
/* Does not wait for the kernel, which takes tens of milliseconds for each link. */
void uprobes_remove(struct uprobe_links *links);

int uprobes_stacks_fd(const struct uprobes *uprobes);
int uprobes_totals_fd(const struct uprobes *uprobes);
uint64_t uprobes_lost_count(const struct uprobes *uprobes);
