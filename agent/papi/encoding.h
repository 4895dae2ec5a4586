/* Native events by libpfm: their names, and their numbers for the kernel. */
#pragma once

#include "shared/meter/papi.h"

/* PFM_PMU_MAX would miss those of a newer library. */
#define ENCODING_PMUS_MAX 1024

void encoding_initialize(void);

/* Fills in all of the term but its factor. Returns null, or what is wrong with the name. */
const char *encoding_find(const char *event, struct counter_term *term);

/* Whether the event is one of a processor that this machine does not have. */
bool encoding_is_foreign(const char *event);

/* Whether the kernel offers the processor's counters at all. */
bool encoding_has_hardware(void);

void encoding_list(counter_visitor *visit, void *context);
