/* The constructs that have been seen, by their address. Site 0 is none, and has NAME_NULL. */
#pragma once

#include "agent/openmp/core.h"

#define SITE_BITS 14

/* Takes no lock. Returns 0 for the address 0, and past the cap. */
uint32_t sites_find(enum openmp_construct construct, uintptr_t address);

uint32_t sites_name(uint32_t site);
uintptr_t sites_address(uint32_t site);
enum openmp_construct sites_construct(uint32_t site);
