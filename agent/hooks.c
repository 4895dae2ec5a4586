/* The hooks that -finstrument-functions calls. They take the place of glibc's empty ones. */
#include "agent/hot.h"

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the compiler names them.
 */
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
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
