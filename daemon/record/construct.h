/* Spells the name of an OpenMP construct. */
#pragma once

#include "daemon/record/ledger.h"
#include "daemon/symbols/namer.h"

/*
 * Names a site whose unit is its construct, from as much of its place as is known so far.
 * `function` may be null.
 */
void construct_name_site(const struct ledger *ledger, Perfd__V1__Site *site, const char *function);

/* The same, with the namer's answer. A construct in inlined code gets its own function and line. */
void construct_place_site(const struct ledger *ledger, Perfd__V1__Site *site,
                          const struct code_name *name);
