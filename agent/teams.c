/* What the agent's core offers the OpenMP module. */
#include "agent/budget.h"
#include "agent/functions.h"
#include "agent/hot.h"
#include "agent/names.h"
#include "agent/process.h"

#pragma GCC visibility push(default)
#include "agent/teams.h"
#pragma GCC visibility pop

uint32_t perfd_module_openmp_name(enum openmp_construct construct, uintptr_t address)
{
    if (!process_ready())
        return NAME_NULL;
    return names_intern(&(struct name_key){
        .kind = NAME_OPENMP, .module = construct, .value = function_name(address)});
}

uint64_t perfd_module_era(void)
{
    return functions_era;
}

struct openmp_end *perfd_module_join_team(void)
{
    struct thread *thread = thread_acquire(CALLER_STACK_POINTER());

    if (!thread)
        return NULL;

    uint64_t ticks = calls_leave_team(thread);
    /* A worker may never end a call in any other way. */
    if (ticks > thread->review_ticks)
        budget_review(thread, process_ticks());
    thread_release(thread);
    return &thread->slot->team_end;
}

void perfd_module_end_team(struct openmp_end *const *workers, uint32_t count)
{
    if (!process_ready())
        return;

    uint64_t pause_state = process.segment.header->pause.state;
    uint64_t ticks = process_ticks();
    for (uint32_t i = 0; i < count; i++) {
        if (!workers[i])
            continue;
        atomic_store_explicit(&workers[i]->pause_state, pause_state, memory_order_relaxed);
        /* Pairs with the loads of the worker and the daemon. */
        atomic_store_explicit(&workers[i]->ticks, ticks, memory_order_release);
    }
}
