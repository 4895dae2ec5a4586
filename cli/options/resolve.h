/* Decides what the settings add up to. */
#pragma once

#include "cli/options/setting.h"

/*
 * Fills the options from the defaults and the settings. Where two settings disagree the stronger
 * origin wins, and two of the same origin are an error.
 */
int options_resolve(struct options *options, const setting_list *settings, struct error *error);
