/* Where the records of GPU modules enter the daemon. */
#pragma once

#include "daemon/recorder.h"
#include "shared/segment/gpu.h"

/*
 * Takes a record whose times have been checked. Its name is a site by now. `text` is the name of a
 * GPU_STATE or GPU_DEVICE, which have none.
 */
void gpu_take(struct process *process, const struct gpu_record *record, const char *text);

/* No more of its records will come. Its histories must still be there. */
void gpu_end_program(struct process *process);
