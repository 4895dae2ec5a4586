/* The arithmetic by which PAPI derives a preset from native events. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/*
 * Takes the fields of PAPI_event_info_t, and finds what each event is multiplied by. Returns false
 * for what is not such a sum, like a rate, since that cannot be added up over regions.
 */
bool formula_find_factors(const char *derived, const char *postfix, size_t count, double *factors);
