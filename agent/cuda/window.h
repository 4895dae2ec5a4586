/* Makes cudaProfilerStart and cudaProfilerStop resume and pause the recording. */
#pragma once

#include "agent/cuda/library.h"

/* Follows a shared runtime, which needs no CUPTI. */
void window_watch_runtime(void);

/* Takes CUPTI's one subscription, if the calls cannot be followed without it. */
CUptiResult window_subscribe_if_needed(void);
void window_unsubscribe(void);

/* For each call that CUPTI has recorded: tells the user of one that was not followed. */
void window_notice_call(CUpti_CallbackDomain domain, CUpti_CallbackId id);
