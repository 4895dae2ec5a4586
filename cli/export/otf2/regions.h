/* What OTF2 calls each kind of measured call. */
#pragma once

#include <otf2/otf2.h>

#include "cli/profile/profile.h"

/* What the MPI records inside a call become. */
enum region_action {
    ACTION_NONE,
    ACTION_COLLECTIVE,
    ACTION_WINDOW_CREATE,
    ACTION_WINDOW_FREE,
    ACTION_FENCE,
    ACTION_LOCK,
    ACTION_UNLOCK,
    ACTION_FLUSH,
    ACTION_PUT,
    ACTION_GET,
    ACTION_ATOMIC,
};

struct region {
    uint32_t name;
    OTF2_Paradigm paradigm;
    OTF2_RegionRole role;
    enum region_action action;
    uint8_t operation; /* An OTF2_CollectiveOp, or for ACTION_ATOMIC an OTF2_RmaAtomicType. */
};

struct region region_of_call(const struct profile *profile, uint32_t name);
struct region region_of_gpu_work(const struct gpu_work *work);
