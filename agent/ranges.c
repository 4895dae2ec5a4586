/* What the agent's core offers modules whose regions need not nest. */
#include "agent/hot.h"
#include "agent/names.h"
#include "agent/process.h"
#include "agent/spans.h"

#pragma GCC visibility push(default)
#include "agent/ranges.h"
#pragma GCC visibility pop

AGENT_NOINLINE static void settle(uintptr_t stack_pointer)
{
    struct thread *thread = thread_acquire(stack_pointer);

    if (thread) {
        spans_settle(thread);
        thread_release(thread);
    }
}

void perfd_module_range_enter(uint32_t name)
{
    if (UNLIKELY(spans_unsettled))
        settle(CALLER_STACK_POINTER());
    hot_enter(KEY_REGION, KEY_REGION | KEY_RANGE | name, CALLER_STACK_POINTER(), CALLER_ADDRESS(),
              0, 0);
}

void perfd_module_range_leave(uint32_t name)
{
    hot_leave(KEY_REGION, KEY_REGION | KEY_RANGE | name, CALLER_STACK_POINTER(), CALLER_ADDRESS(),
              0);
}

uint64_t perfd_module_span_start(uint32_t name)
{
    struct call call = {.stack_pointer = CALLER_STACK_POINTER(), .call_site = CALLER_ADDRESS()};

    if (!process_records_regions())
        return 0;

    struct thread *thread = thread_acquire(call.stack_pointer);
    bool is_valid = names_kind(name) == NAME_REGION || name == NAME_OTHER;
    uint64_t ticket = spans_start(is_valid ? thread : NULL, is_valid ? name : NAME_NULL, &call);
    if (thread)
        thread_release(thread);
    return ticket;
}

bool perfd_module_span_stop(uint64_t ticket)
{
    if (!process_records_regions())
        return false;

    struct thread *thread = thread_acquire(CALLER_STACK_POINTER());
    bool ran = spans_stop(thread, ticket);
    if (thread)
        thread_release(thread);
    return ran;
}

const char *perfd_module_region_text(uint32_t name)
{
    return process_ready() && names_kind(name) == NAME_REGION ? names_text(name) : NULL;
}

AGENT_RARE void perfd_module_name_thread(int32_t tid, const char *text)
{
    if (process_ready())
        names_intern(&(struct name_key){.kind = NAME_THREAD, .value = (uint32_t)tid, .text = text});
}
