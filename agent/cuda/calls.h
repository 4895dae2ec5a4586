/* The functions of the runtime and the driver: their names, and which are not worth a record. */
#pragma once

#include "agent/cuda/library.h"

/* Has CUPTI leave out the trivial calls, if it can. Enabling their kind again undoes it. */
void calls_silence_chatter(void);

/* Returns a NAME_GPU, or 0 for a trivial call. It is for one thread. */
uint32_t calls_name(CUpti_CallbackDomain domain, CUpti_CallbackId id);
