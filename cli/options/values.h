/* The kinds of value that several options take. An error quotes the text. */
#pragma once

#include "cli/options/options.h"

/* "on" or "off", in any of the usual spellings. */
int option_parse_switch(const char *text, bool *on, struct error *error);
int option_parse_number(const char *text, uint32_t min, uint32_t max, uint32_t *number,
                        struct error *error);
/* "sample,mpi", as a mask. */
int option_parse_sources(const char *text, uint32_t *sources, struct error *error);
