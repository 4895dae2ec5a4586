/* Has NVIDIA's driver load the cuda module into the job, and tells beforehand if it can work. */
#pragma once

#include "cli/launch/libraries.h"

/* Fails if the module is not installed, or another tool has its place. */
int cuda_check_module(const struct libraries *libraries, struct error *error);

/* Loads the driver and CUPTI, but starts neither. On success too, `finding` has a sentence. */
int cuda_probe(struct error *finding);

void cuda_export(const struct libraries *libraries);
