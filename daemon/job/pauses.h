/* When a process is not being recorded: by its own wish, or outside the window of the options. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "daemon/options.h"
#include "proto/perfd.pb-c.h"

struct process;

struct pause_span {
    uint64_t start_ns;
    uint64_t end_ns; /* UINT64_MAX while it lasts. */
};

typedef ARRAY(struct pause_span) pause_span_list;

struct pauses {
    bool by_program;
    bool window_has_ended;
    pause_span_list recent; /* Those that a waiting sample, or a series' next reading, may meet. */
    Perfd__V1__Pause *row;  /* Of the one that lasts; null past the cap. */
};

void pauses_init(struct process *process, const struct process *parent);
void pauses_finish(struct process *process);

bool pauses_window_is_closed(const struct daemon_options *options, uint64_t time_ns);
/* When the window next opens or closes, or UINT64_MAX. */
uint64_t pauses_next_window_edge_ns(const struct daemon_options *options, uint64_t now_ns);

/* Does nothing if the process is already in that state. */
void pauses_set(struct process *process, bool paused, uint64_t time_ns);
/* Applies the window to a process that has no agent to report its pauses. */
void pauses_follow_window(struct process *process, uint64_t now_ns);

/* Takes the first part that lies in no recent pause off a span. Returns false if there is none. */
bool pauses_take_recorded(const struct process *process, struct pause_span *rest,
                          struct pause_span *part);
bool pauses_cover(const struct process *process, uint64_t time_ns);
void pauses_forget(struct process *process, uint64_t horizon_ns);

/* For spans that are in order. The first returns the index of the first that ends after the time.
 */
size_t pause_spans_find(const pause_span_list *pauses, uint64_t time_ns);
bool pause_spans_cover(const pause_span_list *pauses, uint64_t time_ns);
