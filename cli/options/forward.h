/* A job's options as one text, from which a perfd-run on another node arrives at the same. */
#pragma once

#include "cli/options/setting.h"

/* Paths become absolute, and a secret is replaced by the path of the config file that has it. */
char *forward_pack(const setting_list *settings, const char *repetition);

/*
 * Fills in all but the operands. Unless it `sends`, it leaves out where to, and so reads no file.
 * Finish the options even on failure.
 */
int forward_unpack(struct options *options, const char *packed, bool sends, struct error *error);
