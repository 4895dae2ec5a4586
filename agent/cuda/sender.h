/* Sends records to the daemon, and counts those that are lost. It is for one thread at a time. */
#pragma once

#include "agent/gpu.h"

/* Waits for room while the daemon lives. */
void sender_send(const struct gpu_record *record);

void sender_count_lost(uint64_t records);
void sender_report_lost(bool is_last);

/* These may be called from any thread. `reason` may be null. */
void sender_tell_state(enum gpu_state state, const char *reason);
/* The job is ending, and a daemon that has stopped reading must not keep it. */
void sender_hurry(void);
/* Changes for as long as the sender is at work or rightly waits. */
uint64_t sender_progress(void);
