/* From registers and a copy of the stack to a stack's id. */
#include "daemon/sources/sample/sampler.h"

/* With no perf events to report them, mappings are read again this often, and if one is missing. */
#define MAPPINGS_AGE_MAX_NS NS_PER_S
#define MAPPINGS_AGE_MIN_NS (20 * NS_PER_MS)

static bool refresh_mappings(struct process *process, uint64_t age_ns)
{
    struct recorder *recorder = process->recorder;
    uint64_t now_ns = recorder->counter_time.ns;

    if (now_ns - process->mapped_ns < age_ns)
        return false;
    process->mapped_ns = now_ns;
    return address_space_read(&process->space, recorder->binaries, process->pid) == 0;
}

static bool has_unmapped_frame(const struct unwind_result *unwound)
{
    return !unwound->frames[unwound->count - 1].binary;
}

uint32_t sampler_unwind(struct sampler *sampler, struct thread *thread,
                        const struct unwind_input *input, uint64_t cost_ns)
{
    struct process *process = thread->process;
    struct unwind_result *unwound = &sampler->unwound;

    if (!process->followed)
        refresh_mappings(process, MAPPINGS_AGE_MAX_NS);
    jit_unwind(sampler->jit, sampler->unwinder, process, input, unwound);
    if ((process->followed ? has_unmapped_frame(unwound) : unwound->cut) &&
        refresh_mappings(process, MAPPINGS_AGE_MIN_NS))
        jit_unwind(sampler->jit, sampler->unwinder, process, input, unwound);
    jit_finish_stack(sampler->jit, process, unwound);
    sampler->recorder->node->sampling_cost_ns += cost_ns;
    return dictionary_stack(&sampler->recorder->dictionary, unwound);
}
