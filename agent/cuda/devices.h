/* Tells the daemon of each device before its first use. It is for one thread. */
#pragma once

#include "agent/cuda/layouts.h"

void devices_start(void);
void devices_remember(const device_activity *activity);

/* Returns the device as a record names it. */
uint16_t devices_use(uint32_t id);
