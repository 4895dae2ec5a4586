/* Checks the ring records that concern GPUs, and passes them on. False means a damaged one. */
#pragma once

#include "daemon/sources/agent/slot.h"

bool agent_take_gpu_record(struct slot_reader *slot, const uint64_t *payload, uint32_t words);
bool agent_take_callers(struct slot_reader *slot, const uint64_t *addresses, uint32_t count,
                        uint64_t time_ns);
