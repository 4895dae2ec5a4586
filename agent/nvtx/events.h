/*
 * What NVTX's calls do, whichever form they were made in. A domain is a number, and 0 is the
 * default one. A name is a region's id.
 */
#pragma once

#include <stdint.h>

/* The same text gives the same domain. */
uintptr_t events_domain(const char *text);
/* Null for the default domain, and for a number that is none. */
const char *events_domain_text(uintptr_t domain);

/* Both return the range's level in its domain and thread, from 0; or -1 if there is none to pop. */
int events_push(uintptr_t domain, uint32_t name);
int events_pop(uintptr_t domain);

void events_mark(uintptr_t domain, const char *text);
void events_name_thread(uint32_t id, const char *text);
