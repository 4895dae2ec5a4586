/* The agent's core, as this module sees it: it may fail to load in an old container. */
#pragma once

#include "agent/module.h"
#include "agent/ranges.h"
#include "agent/system.h"
#include "agent/teams.h"
#include "shared/segment/layout.h"

#pragma weak perfd_module_end_team
#pragma weak perfd_module_era
#pragma weak perfd_module_fact
#pragma weak perfd_module_join_team
#pragma weak perfd_module_note
#pragma weak perfd_module_openmp_name
#pragma weak perfd_module_range_enter
#pragma weak perfd_module_range_leave

static inline bool core_is_loaded(void)
{
    return perfd_module_era;
}

/* These two pass over NAME_NULL, which stands for a construct that is not recorded. */
static inline void core_enter(uint32_t name)
{
    if (LIKELY(name))
        perfd_module_range_enter(name);
}

static inline void core_leave(uint32_t name)
{
    if (LIKELY(name))
        perfd_module_range_leave(name);
}

static inline void core_note(const char *text)
{
    perfd_module_note("openmp", text);
}
