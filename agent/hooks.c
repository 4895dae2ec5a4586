/* The hooks that compilers call. Those of -finstrument-functions replace glibc's empty ones. */
#include "agent/hot.h"

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): compilers name them. */
AGENT_EXPORT __attribute__((aligned(64))) void __cyg_profile_func_enter(void *function,
                                                                        void *call_site)
{
    hot_enter(0, (uintptr_t)function, CALLER_STACK_POINTER(), (uintptr_t)call_site,
              CALLER_ADDRESS(), 0);
}

AGENT_EXPORT __attribute__((aligned(64))) void __cyg_profile_func_exit(void *function,
                                                                       void *call_site)
{
    hot_leave(0, (uintptr_t)function, CALLER_STACK_POINTER(), (uintptr_t)call_site,
              CALLER_ADDRESS());
}

/*
 * IBM XL's -qfunctrace passes a function's name, and not where it returns to. The file and line
 * that follow are not needed, nor is a fourth argument that older compilers lack.
 */
AGENT_EXPORT void __func_trace_enter(const char *name)
{
    hot_enter(0, KEY_TEXT | (uintptr_t)name, CALLER_STACK_POINTER(), 0, CALLER_ADDRESS(), 0);
}

/* With the two addresses equal, the function's frame may be gone, as after a jump to the hook. */
AGENT_EXPORT void __func_trace_exit(const char *name)
{
    hot_leave(0, KEY_TEXT | (uintptr_t)name, CALLER_STACK_POINTER(), CALLER_ADDRESS(),
              CALLER_ADDRESS());
}

/* To leave a function that is not open closes those that the exception has unwound. */
AGENT_EXPORT void __func_trace_catch(void)
{
    calls_leave(KEY_TEXT, CALLER_STACK_POINTER(), 0, CALLER_ADDRESS());
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
