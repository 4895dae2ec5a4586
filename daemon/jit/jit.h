/* Code that a job generates as it runs: its frames in samples, and its names from perf maps. */
#pragma once

#include "daemon/recorder.h"

struct jit;

struct jit *jit_create(struct recorder *recorder);
void jit_destroy(struct jit *jit);

/* Like unwind(), but it goes on through JIT code, whose frames it leaves as places. */
void jit_unwind(struct jit *jit, struct unwinder *unwinder, struct process *process,
                const struct unwind_input *input, struct unwind_result *result);

/* Call it once for each sample, when its stack is final. It leaves out Python's interpreter. */
void jit_finish_stack(struct jit *jit, struct process *process, struct unwind_result *stack);

/* Names what has come into the maps. */
void jit_snapshot(struct jit *jit);
void jit_end_program(struct jit *jit, struct process *process);
